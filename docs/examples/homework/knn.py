"""knn.py TRAIN VAL TEST VAL_TYPE METRIC MIN_K MAX_K TRAIN_OUT VAL_OUT TEST_OUT METRICS_OUT"""

import sys
from pathlib import Path

import numpy as np

import treehood

*files, val_type, metric, min_k, max_k, train_out, val_out, test_out, metrics_out = sys.argv[1:]
train, val, test = (np.asarray(treehood.read_table(file), float) for file in files)
both = np.vstack([train, val])
ks = range(int(min_k), int(max_k) + 1)


def predict(known, asked):
    """`[k, row]`, from one search."""
    model = treehood.learner("cmu_knn", k=1, distance=["euclidean", "manhattan"][int(metric)])
    model.fit(known[:, :-1], known[:, -1].astype(int))
    return np.array([labels for labels, _ in model.sweep(asked[:, :-1], ks)])


def errors(labels, rows):
    return (labels != rows[:, -1]).mean(axis=-1)


def write(path, labels):
    np.savetxt(path, labels, "%d", delimiter=",")


if val_type == "0":
    parts = {"training": (train, predict(train, train)), "validation": (val, predict(train, val))}
    finals = {" (train)": train, " (train + validation)": both}
    write(train_out, parts["training"][1])
else:
    folds = np.array_split(np.arange(len(both)), 10)
    held = np.hstack([predict(np.delete(both, fold, 0), both[fold]) for fold in folds])
    parts = {"cross-validation": (both, held)}
    finals = {"": both}

lines = []
for name, (rows, labels) in parts.items():
    rates = errors(labels, rows)
    lines += [f"k={k} {name} error rate: {rate}\n" for k, rate in zip(ks, rates, strict=True)]
write(val_out, labels)
answers = {name: predict(known, test)[rates.argmin()] for name, known in finals.items()}
write(test_out, next(iter(answers.values())))
lines += [f"test error rate{name}: {errors(best, test)}\n" for name, best in answers.items()]
Path(metrics_out).write_text("".join(lines))
