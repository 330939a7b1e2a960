"""Training against held-out score, as one setting varies."""

from typing import Any

import attrs

from treehood_lab.studies.result import Result, Row, number, printable, show, size, table


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Curve(Result):
    """For each of the `values` of a `setting`, the mean scores over the folds."""

    learner: str
    data: str
    splits: str
    metric: str
    higher_is_better: bool
    setting: str
    values: list[Any]
    training: list[float]
    held_out: list[float]
    intervals: list[tuple[float, float]]
    """95%, of the held-out score."""
    leaves: list[float | None]
    """None where the model is not a tree."""
    best_index: int
    """The place of the best held-out score; the first, on a tie."""

    @property
    def best(self) -> Any:
        """The value that did best."""
        return self.values[self.best_index]

    def rows(self) -> list[Row]:
        return [
            {
                self.setting: value,
                "training": self.training[place],
                "held_out": self.held_out[place],
                "low": self.intervals[place][0],
                "high": self.intervals[place][1],
                "leaves": self.leaves[place],
                "best": place == self.best_index,
            }
            for place, value in enumerate(self.values)
        ]

    def to_dict(self) -> dict[str, Any]:
        about = "learner", "data", "splits", "metric", "higher_is_better", "setting", "best"
        return {name: getattr(self, name) for name in about} | {"points": self.rows()}

    def __str__(self) -> str:
        trees = any(leaves is not None for leaves in self.leaves)
        header = [self.setting, "training", "held out", "95% interval", *["leaves"] * trees, ""]
        rows = [
            [
                show(row[self.setting]),
                number(row["training"]),
                number(row["held_out"]),
                f"{number(row['low'])} to {number(row['high'])}",
                *[size(row["leaves"])] * trees,
                "<- best" * row["best"],
            ]
            for row in self.rows()
        ]
        title = printable(f"{self.learner} on {self.data}: {self.metric}, {self.splits}")
        return f"{title}\n\n{table(header, rows)}"
