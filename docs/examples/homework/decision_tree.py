"""decision_tree.py TRAIN TEST DEPTH TRAIN_OUT TEST_OUT METRICS_OUT [TREE_OUT]"""

import sys
from pathlib import Path

import treehood

train, test, depth, train_out, test_out, metrics_out, *tree_out = sys.argv[1:]
model = treehood.learner("cmu_tree", max_depth=int(depth))
model.fit(*treehood.read_table(train).split_target())

metrics = ""
for name, file, out in ("train", train, train_out), ("test", test, test_out):
    X, y = treehood.read_table(file).split_target()
    Path(out).write_text("".join(f"{label}\n" for label in model.predict(X)))
    metrics += f"error({name}): {1 - model.score(X, y):.6f}\n"
Path(metrics_out).write_text(metrics)

tree = ""
for node in model.tree_.walk():
    if node.parent:
        tree += f"{'| ' * node.depth}{node.parent.column} = {int(node.condition.operator == '>')}: "
    tree += f"[{node.counts.get(0, 0):.0f} 0/{node.counts.get(1, 0):.0f} 1]\n"
Path(tree_out[0]).write_text(tree) if tree_out else print(tree, end="")
