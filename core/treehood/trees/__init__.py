"""The tree engine: the tree itself, split shapes, growing, the pruning driver and its text."""
