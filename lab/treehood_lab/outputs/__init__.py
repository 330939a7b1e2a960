"""What a command gives back: text, files and progress."""
