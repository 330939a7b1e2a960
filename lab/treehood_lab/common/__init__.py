"""What the lab's commands and functions share: examples, learners, text and output files."""
