"""pomona_tree.py TRAIN [DEPTH]: the tree, in Pomona CS158's print format."""

import sys

import treehood

train, *depth = sys.argv[1:]
model = treehood.learner("pomona_tree", max_depth=int(depth[0]) if depth else None)
nodes = list(model.fit(*treehood.read_table(train).split_target()).tree_.walk())
for node, next_depth in zip(nodes, [node.depth for node in nodes[1:]] + [0], strict=True):
    text = f"predict={float(node.prediction)}" if node.is_leaf else f"({node.column}"
    print("  " * node.depth + text + ")" * (node.depth - next_depth))
