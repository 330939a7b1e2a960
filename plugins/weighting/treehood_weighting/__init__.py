"""The settings `class_weight` and `costs`, which make some classes or mistakes count for more."""
