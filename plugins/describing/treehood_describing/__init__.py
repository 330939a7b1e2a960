"""A fitted tree in words: its conditions, its nodes and its text."""
