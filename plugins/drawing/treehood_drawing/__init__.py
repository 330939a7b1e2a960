"""Pictures of trees, and the colours of classes.

The entry points of the group `treehood.drawing` offer these, so nothing is imported until it draws.
"""
