"""Why a tree or a forest gave its answer: each column's Shapley value.

The entry points of the group `treehood.shapley` offer these, so they are imported on first use.
"""
