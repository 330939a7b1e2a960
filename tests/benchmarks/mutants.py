"""The grader's power: plant one small change at a time in a component, and mark it as homework.

A mutant that passes is then fitted beside the original on tables that the grader never sees. If
any answer differs, the grader has missed it.
"""

import ast
import copy
import inspect
import signal
import sys
import warnings
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import attrs
import numpy as np

import treehood
from tests.benchmarks.harness import Row
from tests.environment import ROOT
from treehood_lab.testing.contract import Contract, prepare
from treehood_lab.testing.key import make_key

SOLUTION = ROOT / "docs" / "examples" / "assignment" / "solution.py"
SWAPS = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.Pow: ast.Mult,
    ast.FloorDiv: ast.Mult, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.And: ast.Or,
    ast.Or: ast.And, ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq,
}  # fmt: skip
NAMES = {
    "rows": "weight", "weight": "rows", "sum": "mean", "nansum": "sum", "max": "min", "min": "max",
    "maximum": "minimum", "minimum": "maximum", "log2": "log", "log": "log2", "abs": "positive",
    "validation_mistakes": "mistakes", "any": "all", "all": "any", "argmax": "argmin",
    "argmin": "argmax", "distances": "rank",
}  # fmt: skip
PARAMETERS = {
    "weights": {"a": 2.0, "b": 0.4}, "p": 1.5, "power": 2, "bandwidth": 0.3, "rows": 7, "depth": 3,
    "alpha": 0.02, "gain": 0.1, "fraction": 0.2, "error": 0.2, "whole_tree": True, "every": True,
    "corrected": False, "leaves": 5, "one_se": True, "raising": False, "neutral": True,
}  # fmt: skip
"""The values that half of the unseen tables are fitted at."""


def changes(node):
    """The nodes that could stand in this one's place, each with one slip."""

    def with_(**fields):
        other = copy.copy(node)
        vars(other).update(fields)
        return other

    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign) and type(node.op) in SWAPS:
        yield with_(op=SWAPS[type(node.op)]())
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        yield with_(ops=[SWAPS[type(node.ops[0])](), *node.ops[1:]])
    elif isinstance(node, ast.UnaryOp):
        yield node.operand  # which also turns axis=-1 into axis=1
    elif isinstance(node, ast.Constant) and type(node.value) in (bool, int, float):
        yield with_(value=not node.value if isinstance(node.value, bool) else node.value + 1)
    elif isinstance(node, ast.Attribute) and node.attr in NAMES:
        yield with_(attr=NAMES[node.attr])


def places(tree, name):
    """Where to mutate: the function's body, and those of the functions in its file that it uses."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    used = [name]
    for function in used:  # which grows
        words = {n.id for n in ast.walk(functions[function]) if isinstance(n, ast.Name)}
        used += sorted(words & functions.keys() - set(used))
        for line in functions[function].body:
            if not isinstance(line, ast.Raise):
                yield from ast.walk(line)


class Replace(ast.NodeTransformer):
    def __init__(self, number, new):
        self.number, self.new = number, new

    def visit(self, node):
        return self.new if getattr(node, "number", -1) == self.number else self.generic_visit(node)


def build(tree, file, name):
    module = ModuleType("mutant")
    exec(compile(ast.fix_missing_locations(tree), file, "exec"), vars(module))
    return vars(module)[name]


def mutants(component):
    """The original as a solution, and for each slip its description and a function to build it."""
    file, name = inspect.getsourcefile(component.function), component.function.__name__
    tree, found = ast.parse(Path(file).read_text("utf-8")), []
    for number, node in enumerate(list(places(tree, name))):
        node.number = number
        for new in changes(node):
            what = f"line {node.lineno}: {ast.unparse(node)} -> {ast.unparse(new)}"
            replace = Replace(number, new)
            found.append((what, lambda r=replace: build(r.visit(copy.deepcopy(tree)), file, name)))
    return build(tree, file, name), found


@contextmanager
def time_limit(seconds):
    """An endless loop is caught, as the command's timeout would catch it."""

    def stop(*_):
        raise KeyboardInterrupt("endless")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def is_caught(make, key):
    """Marking stops at the first fault, to save time."""
    try:
        with time_limit(60):
            contract = Contract(*prepare(make(), key), forgives_slow=True)
            return any(map(contract.fault, contract))
    except KeyboardInterrupt as stop:
        if not stop.args:
            raise
        return True
    except Exception:  # its file cannot be loaded
        return True


def tables(component):
    """Tables with ties, and in turn weights, gaps and numeric targets."""
    for seed in range(12):
        rng, n = np.random.default_rng(1000 + seed), 25 + 12 * seed
        X = {"a": rng.normal(size=n).round(1), "b": rng.integers(0, 5, n) * 1.0}
        y = (X["a"] > 0) + (X["b"] > 2) * 1 + (rng.random(n) < 0.25)
        if component.kind != "distance" or component.declared("categories"):
            X["c"] = rng.choice(list("pqrstuvwxyzab")[: 3 + seed], n)
        if seed % 4 == 3:
            X["a"][rng.random(n) < 0.15] = np.nan
        weights = rng.integers(1, 4, n) if seed % 2 else None
        is_regression = component.task == "regression" or (
            component.task == "any" and seed % 3 == 2
        )
        y = y + rng.random(n).round(2) if is_regression else y
        yield X, y, weights, "regression" if is_regression else "classification"


def models(component, task):
    """The unfitted learners that can use a component, each with a name."""
    if component.kind == "learner":
        yield from (
            [("itself", treehood.learner(component, task))] if task in component.tasks else []
        )
        return
    settings = component.settings
    if component.kind == "split_shape":
        settings = [settings[component.columns == "category"]]
    for learner in "tree", "knn":
        for setting in treehood.learner(learner, task).get_params().keys() & set(settings):
            yield (learner, setting), treehood.learner(learner, task, **{setting: component})


def behaviour(component):
    """What models answer with it: their trees and scores, or their neighbours and votes."""
    names = PARAMETERS.keys() & component.defaults
    other = component.with_params(**{name: PARAMETERS[name] for name in names})
    for place, (X, y, weights, task) in enumerate(tables(component)):
        for name, model in models(other if place >= 6 else component, task):
            try:
                model.fit(X, y, weights)
                found = [model.predict(X), model.tree_.score if hasattr(model, "tree_") else 0]
                found += [] if task == "regression" else [model.predict_proba(X)]
                if component.kind == "distance":  # a vote could turn on a distance's last digit
                    found = [model.kneighbors(X)[0]]
            except treehood.TreehoodError:
                found = None
            yield (name, place), found


def behaves_alike(mutant, answers):
    """On every fit that the original can make."""
    for name, found in behaviour(mutant):
        wanted = answers[name]
        for one, other in zip(found or [None] * 3, wanted or (), strict=False):
            if np.shape(one) != np.shape(other) or not np.allclose(one, other, 1e-6, 1e-9):
                return False
    return True


def mark(component, most=None):
    """How many mutants were caught or behave alike, and those that were missed."""
    original, found = mutants(component)
    if not found:
        return Counter(), []
    if most is not None:
        found = [found[n] for n in np.random.default_rng(0).permutation(len(found))[:most]]
    original, _ = prepare(original, None)
    key, tally, missed, answers = make_key(original), Counter(), [], None
    assert not is_caught(lambda: attrs.evolve(original), key), f"{component} fails against itself"
    for what, make in found:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            if is_caught(make, key):
                tally["caught"] += 1
                continue
            answers = answers or dict(behaviour(original))
            if behaves_alike(prepare(make(), key)[0], answers):
                tally["alike"] += 1
            else:
                missed.append(f"{component.kind}:{component.name}, {what}")
    return tally, missed


def formulas():
    """The built-ins that homework could ask for. The other kinds only hand over to an engine."""
    others = ("model", "reader", "exporter", "index")
    return [c for c in treehood.plugins() if c.provider == "treehood" and c.kind not in others]


def run(names=(), most=None):
    groups = {"the example solution": treehood.components_in(SOLUTION)}
    for component in formulas():
        groups.setdefault(f"the built-in {component.plural}", []).append(component)
    for title, components in groups.items():
        tally, missed = Counter(), []
        for component in components:
            if not names or {component.kind, component.name} & set(names):
                more, more_missed = mark(component, most)
                tally, missed = tally + more, missed + more_missed
        if differing := tally["caught"] + len(missed):
            note = f"{tally['caught']} caught, {tally['alike']} behave alike. {'; '.join(missed)}"
            yield Row(
                f"Mutants of {title}",
                "those that differ",
                tally["caught"] / differing,
                1,
                note=note,
            )


if __name__ == "__main__":  # python -m tests.benchmarks.mutants [KIND | NAME ...] [MOST OF EACH]
    most = int(sys.argv.pop()) if sys.argv[-1].isdigit() else None
    for row in run(sys.argv[1:], most):
        print(row.work, row.note.replace("; ", "\n  "), sep=": ", flush=True)
