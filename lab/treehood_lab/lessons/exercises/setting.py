"""Setting exercises: checking the options, and drawing until each student has a problem."""

import secrets
from collections.abc import Collection
from numbers import Integral

import numpy as np

from treehood import Progress, SettingError, report
from treehood.text import listing
from treehood_lab.lessons.exercises import neighbors, pruning, sheets, trees
from treehood_lab.lessons.exercises.sheets import Draft, Exercise, Handout, Wishes
from treehood_lab.lessons.exercises.themes import THEMES
from treehood_lab.outputs import document
from treehood_lab.outputs.files import PathLike

MAX_COUNT = 1000
_MOST_TRIES = 5000
_KINDS = {
    "tree": ("Growing a decision tree", trees.draft, ["greedy"]),
    "pruning": ("Pruning a decision tree", pruning.draft, ["pruning"]),
    "knn": ("Nearest neighbours", neighbors.draft, ["k", "scaling"]),
}


def exercise(
    kind: str,
    *,
    seed: int | None = None,
    count: int = 1,
    teach: str | None = None,
    ties: bool = False,
    numeric: bool = False,
    criterion: str | None = None,
    distance: str | None = None,
    output: PathLike | None = None,
    format: str = "text",
) -> list[Exercise]:
    """`count` different problems of a kind ("tree", "pruning" or "knn"), to be solved by hand.

    Parameters
    ----------
    kind : {"tree", "pruning", "knn"}
        What the student is to do: grow a tree, prune one, or answer by neighbours.
    seed : int, optional
        Gives the same problems again. By default a fresh one is drawn, and stated in the answers.
    count : int, default 1
        How many problems to make.
    teach : {"greedy", "pruning", "k", "scaling"}, optional
        A point that each problem must make: the greedy tree is not the smallest; pruning helps on
        test rows; a kNN's answer changes with k, or with the scale.
    ties : bool, default False
        Include a tie, and the rule for it.
    numeric : bool, default False
        Give a tree a column of numbers.
    criterion : {"entropy", "gini", "error"}, optional
        By default entropy.
    distance : {"euclidean", "manhattan"}, optional
        By default Euclidean.
    output : path, optional
        A folder to save the problems and the answers in.
    format : {"text", "markdown", "latex"}, default "text"
        How to write them there.

    Returns
    -------
    list of Exercise

    Examples
    --------
    >>> [task] = exercise("knn", seed=1, teach="k")
    >>> task.name, len(task.rows()), "k = 5" in str(task.answer)
    ('knn-01', 7, True)
    """
    wishes = _check_wishes(kind, teach, ties, numeric, criterion, distance)
    sheets.check_format(format)
    seed = secrets.randbelow(10**9) if seed is None else seed
    if not (isinstance(seed, Integral) and seed >= 0):
        raise SettingError(f"seed is {seed!r}; give a whole number of 0 or more.")
    if not (isinstance(count, Integral) and 1 <= count <= MAX_COUNT):
        raise SettingError(f"count is {count!r}; give a whole number from 1 to {MAX_COUNT:,}.")
    options = {"seed": seed, "teach": teach, "criterion": criterion, "distance": distance}
    flags = [f"--{name} {value}" for name, value in options.items() if value is not None]
    flags += [flag for flag, is_set in (("--ties", ties), ("--numeric", numeric)) if is_set]
    command = " ".join(["treehood exercise", kind, *flags])

    found = []
    taken: set[str] = set()
    for number in range(1, count + 1):
        draft = _draw(kind, wishes, np.random.default_rng([seed, number]), taken)
        title = f"{_KINDS[kind][0]}: problem {number}"
        # Only the answer has the seed, with which a student could print the answer.
        counted = f" --count {number}" if number > 1 else ""
        origin = document.sentences(f"Made by: {command}{counted}")
        problem = Handout([document.heading(title, 1), *draft.problem])
        answer = Handout([document.heading(f"{title}, answered", 1), origin, *draft.answer])
        found.append(Exercise(f"{kind}-{number:02}", seed, problem, answer, draft.tables))
        report(Progress("Setting exercises", number, count))
    if output is not None:
        sheets.save_all(found, output, format)
    return found


def _draw(kind: str, wishes: Wishes, rng: np.random.Generator, taken: set[str]) -> Draft:
    """A problem whose rows, in whatever order, are not among those `taken`. It joins them."""
    theme = THEMES[rng.integers(len(THEMES))]
    for _ in range(_MOST_TRIES):
        draft = _KINDS[kind][1](theme, rng, wishes)
        if draft is None:
            continue
        table = draft.tables["training"]
        rows = str(sorted(sheets.list_rows(dict(sorted(table.items())))))
        if rows not in taken:
            taken.add(rows)
            return draft
    raise SettingError("No problem was found with all those options. Leave one of them out.")


def _check_wishes(
    kind: str,
    teach: str | None,
    ties: bool,
    numeric: bool,
    criterion: str | None,
    distance: str | None,
) -> Wishes:
    _check_choice("The kind of exercise", kind, _KINDS)
    is_knn = kind == "knn"
    unused = (
        {"--numeric": numeric, "--criterion": criterion} if is_knn else {"--distance": distance}
    )
    for flag, value in unused.items():
        if value:
            raise SettingError(f"A {kind} exercise has no use for {flag}, so leave it out.")
    if teach is not None:
        _check_choice(f"What a {kind} exercise can teach", teach, _KINDS[kind][2])
    criterion = criterion or "entropy"
    distance = distance or "euclidean"
    _check_choice("An exercise's criterion", criterion, trees.IMPURITIES)
    _check_choice("An exercise's distance", distance, neighbors.FORMULAS)
    if teach == "greedy" and criterion == "error" and not ties:
        raise SettingError(
            "Where greedy search by error goes astray, columns nearly always tie. Add --ties, or "
            "choose another criterion."
        )
    return Wishes(teach=teach, ties=ties, numeric=numeric, criterion=criterion, distance=distance)


def _check_choice(what: str, given: str, choices: Collection[str]) -> None:
    if given not in choices:
        *first, last = choices
        known = f"{listing(first)} or {last!r}" if first else repr(last)
        raise SettingError(f"{what} is {known}, not {given!r}.")
