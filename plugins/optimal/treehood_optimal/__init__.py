"""Exhaustive search: the tree of lowest training error, and of fewest leaves among those."""
