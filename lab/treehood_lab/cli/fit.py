"""`treehood fit`."""

from treehood_lab.cli import console
from treehood_lab.cli.options import File, Learning, Reading


def command(file: File, *, reading: Reading, learning: Learning) -> None:
    """Learn a model from a table, and print it."""
    data = reading.examples(file, learning.tasks)
    console.say(learning.build(data.task).fit(data.X, data.y, data.weights))
