"""The command `treehood`. Each command is the function `command` in a module of its name.

Only the module of the command that runs is imported. `cli.options` shows how to write one.
"""

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

COMMANDS = {
    "fit": "Learn a model from a table, print it and measure its error.",
    "predict": "Answer new rows with a saved model, as CSV.",
    "neighbors": "Pair each row with the rows most like it, as CSV.",
    "inspect": "Describe a table's columns, and score each against the target.",
    "trace": "Show every step of a fit, as a worked solution.",
    "exercise": "Make a small problem to solve by hand, with its worked answer.",
    "show": "Print or draw a saved model.",
    "explain": "Say why a model answers a row as it does.",
    "report": "Write a page about a model.",
    "evaluate": "Measure a learner on rows that it has not seen.",
    "curve": "Training against held-out error, as one setting varies.",
    "compare": "Compare learners or plugins on shared splits, with a significance test.",
    "tune": "Search for the best settings, and save that model.",
    "plugins": "List the criteria, distances, learners and other plugins.",
    "check": "Test plugins against their contracts, or against a solution.",
    "new-plugin": "Write a plugin package that is ready to install.",
}


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Run a command line, and exit with its status."""
    # Loading modules makes many objects and no garbage, and what is left at the end needs no sweep.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:] if args is None else args)
    gc.freeze()
    sys.exit(status)


def run(args: Sequence[str]) -> int:
    """Run a command line. The status is 1 after a mistake, and 2 after one in the flags."""
    try:
        from treehood_lab.cli import app

        status = app.run(list(args), COMMANDS)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
