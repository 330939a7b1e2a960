"""What tree_steps.py imports of `outputs.document`."""

from treehood_lab.outputs.document import *  # noqa: F403
