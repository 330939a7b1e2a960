"""From what a user names to what a command works on: examples and learners."""
