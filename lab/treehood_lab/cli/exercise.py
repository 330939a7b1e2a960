"""`treehood exercise`."""

import os
from typing import Annotated, Literal

from treehood import SettingError
from treehood.text import plural
from treehood_lab.cli import console
from treehood_lab.cli.flags import Argument, Option
from treehood_lab.lessons.exercises.setting import exercise

_FOLDER = "exercises"


def command(
    kind: Annotated[str, Argument(metavar="KIND", help="tree, pruning or knn.")],
    seed: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Gives the same problems again. Default: fresh."),
    ] = None,
    count: Annotated[
        int | None,
        Option(metavar="N", min=1, help=f"Write one for each student, by default into {_FOLDER}."),
    ] = None,
    teach: Annotated[
        str | None,
        Option(
            metavar="POINT",
            help="greedy (the greedy tree is not the smallest), pruning (it helps on test rows), "
            "or k or scaling (a kNN's answer changes with it).",
        ),
    ] = None,
    ties: Annotated[bool, Option("--ties", help="Include a tie, and the rule for it.")] = False,
    numeric: Annotated[bool, Option("--numeric", help="Give a tree a column of numbers.")] = False,
    criterion: Annotated[
        str | None, Option(metavar="NAME", help="entropy (the default), gini or error.")
    ] = None,
    distance: Annotated[
        str | None, Option(metavar="NAME", help="euclidean (the default) or manhattan.")
    ] = None,
    format: Annotated[
        Literal["text", "markdown", "latex"], Option(help="How to write it.")
    ] = "text",
    answer: Annotated[
        bool, Option("--answer", help="Print the worked answer in place of the problem.")
    ] = False,
    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="FOLDER",
            help="Write the problems and their CSV tables into FOLDER/problems, and the answers "
            "into FOLDER/answers.",
        ),
    ] = None,
) -> None:
    """Make a small problem to solve by hand, with its worked answer apart.

    For example: treehood exercise tree --teach greedy --count 30 --format latex -o week3
    """
    output = _FOLDER if output is None and count else output
    if answer and output is not None:
        raise SettingError("--answer prints one answer. A folder gets them all, so leave it out.")
    found = exercise(
        kind,
        seed=seed,
        count=count or 1,
        teach=teach,
        ties=ties,
        numeric=numeric,
        criterion=criterion,
        distance=distance,
        output=output,
        format=format,
    )
    if output is not None:
        problems, answers = (os.path.join(output, name) for name in ("problems", "answers"))
        console.say(f"Wrote {plural(len(found), 'problem')} into {problems}, with tables as CSV.")
        console.say(f"The worked answers are in {answers}.")
    elif answer:
        console.say(found[0].answer.render(format))
    else:
        console.say(found[0].problem.render(format))
        console.note(
            f"For the worked answer, add --seed {found[0].seed} --answer. "
            "-o FOLDER writes both, and the table as CSV."
        )
