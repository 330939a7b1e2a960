"""python _replica_work.py WORK FILE: time one piece of work, in whichever treehood is installed."""

import hashlib
import json
import sys
import time
import warnings

import treehood
import treehood_lab

ROUNDS = 5
PATIENCE = 6.0
"""Seconds after which no further round starts."""


def prepare(work, path):
    """The work, and a function that describes its result."""
    table = treehood.read_table(path)
    X, y = table.split_target(table.names[-1])

    def describe_tree(model):
        answers = model.predict_proba(X).round(9).tobytes()
        return f"{model.n_leaves_} leaves", hashlib.sha256(answers).hexdigest()

    def describe_study(study):
        return f"error {study.score:.3f}", None

    if work == "evaluate":
        return lambda: treehood_lab.evaluate(table, "tree"), describe_study
    if work == "tune":
        return lambda: treehood_lab.tune(table, "tree", vary="max_depth=1..8"), describe_study
    return lambda: treehood.learner(work).fit(X, y), describe_tree


def main(work, path):
    run, describe = prepare(work, path)
    times = []
    while len(times) < ROUNDS and sum(times) < PATIENCE:
        start = time.process_time()
        result = run()
        times.append(time.process_time() - start)
    summary, answers = describe(result)
    print(json.dumps({"seconds": min(times), "summary": summary, "answers": answers}))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
