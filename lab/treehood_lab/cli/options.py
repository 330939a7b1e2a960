"""The flags that commands share, declared once.

A command is a function `command` with the annotations of `cli.flags`. A parameter annotated with a
group here stands for all of that group's flags, and arrives as an instance of the group:

    def command(
        file: File,
        folds: Annotated[int, Option(help="...")] = 10,
        *,
        reading: Reading,    # Format's flags, and --target, --task, --weights, --categorical, ...
        learning: Learning,  # --learner, the settings, --set, --config, --seed, --n-jobs
    ) -> None:
        data = reading.examples(file, learning.tasks)   # .X, .y, .weights, .task, .alike(test)
        model = learning.build(data.task)

To hand over to a Python function, use `reading.keywords()` (those of `inputs.examples.examples`),
and `learning.name`, `.settings()`, `.seed` and `.n_jobs`. A command's own parameter takes the place
of a group's flag of the same name. Every command gets `--plugin`, and runs with errors, warnings
and `treehood.Progress` events shown by `cli.console`. It may return an exit status.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import treehood
from treehood_lab.cli.flags import Argument, Option
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, examples

File = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="CSV, TSV, xlsx, Parquet, ARFF or a folder; - for standard input; or a name, as iris.",
    ),
]

_FILE = "Reading the file"
_COLUMNS = "Columns"
_ANY = "Any learner"
_TREES = "Trees and forests"
_KNN = "Nearest neighbours"

Text = str | None
Texts = list[str] | None
Markup = Annotated[Literal["text", "markdown"], Option(help="How to print it.")]


def _flag(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, panel=panel)


Model = Annotated[str, Argument(metavar="MODEL", help="A file that fit -o wrote.")]
Output = Annotated[
    Text, _flag("Options", "FILE", "Write here, and do not print.", "-o", "--output")
]
NumericSplit = Annotated[
    Text, _flag(_TREES, "NAME", "A split shape for numbers: threshold (the default), range, ...")
]
CategoricalSplit = Annotated[
    Text, _flag(_TREES, "NAME", "A split shape for categories: auto, multiway, subset, ...")
]


def names(texts: Sequence[str] | None) -> list[str]:
    """The names in repeated flags with commas. Double quotes protect a comma, as in CSV.

    >>> names(["a, b", '"c,d"'])
    ['a', 'b', 'c,d']
    """
    lines = (" ".join(text.splitlines()) for text in texts or ())
    rows = [next(csv.reader([line], skipinitialspace=True), []) for line in lines]
    return [name.strip() for row in rows for name in row if name.strip()]


@dataclass
class Group:
    """Flags that go together. A field that is None was not given."""

    def given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}


@dataclass
class Format(Group):
    """How a file is laid out."""

    ignore: Annotated[Texts, _flag(_COLUMNS, "A,B", "Columns to leave out.")] = None
    missing: Annotated[
        Texts, _flag(_FILE, "A,B", "What marks a gap, in place of ?, NA, n/a and the like.")
    ] = None
    header: Annotated[
        bool | None, _flag(_FILE, None, "Without a header, columns are x0, x1, ...")
    ] = None
    header_rows: Annotated[
        int | None, _flag(_FILE, "N", "Rows of the header. The first gives the names.")
    ] = None
    skip: Annotated[int | None, _flag(_FILE, "N", "Lines above the table.")] = None
    delimiter: Annotated[Text, _flag(_FILE, "CHAR", "One character, tab or space.")] = None
    quotes: Annotated[
        bool | None, _flag(_FILE, None, "Whether quotes enclose cells, or are plain characters.")
    ] = None
    decimal: Annotated[Text, _flag(_FILE, "CHAR", "The decimal mark: point or comma.")] = None
    dates: Annotated[Text, _flag(_FILE, "FORMAT", "How dates are written, as %d/%m/%Y.")] = None
    encoding: Annotated[Text, _flag(_FILE, "NAME", "If not UTF-8, UTF-16 or cp1252.")] = None
    sheet: Annotated[Text, _flag(_FILE, "NAME", "A workbook's sheet.")] = None
    reader: Annotated[Text, _flag(_FILE, "NAME", "The format, by its reader.")] = None

    def keywords(self) -> dict[str, Any]:
        """What was given, as the keywords of a Python function."""
        return {
            key: names(value) if isinstance(value, list) else value
            for key, value in self.given().items()
        }

    def configured(self, config: dict[str, Any]) -> Self:
        """These flags, and a configuration file's values for those that were not given."""
        unset = {field.name for field in fields(self)} - self.given().keys()
        values = {key: _from_config(key, config[key]) for key in unset & config.keys()}
        return replace(self, **values)


@dataclass
class Reading(Format):
    """How a file is laid out, and what its columns are."""

    target: Annotated[
        Text,
        _flag(_COLUMNS, "COLUMN", "What to predict, or A,B. Default: the last that could be one."),
    ] = None
    task: Annotated[
        Text, _flag(_COLUMNS, "TASK", "classification or regression. Default: inferred.", "--task")
    ] = None
    weights: Annotated[Text, _flag(_COLUMNS, "COLUMN", "Each row's weight.")] = None
    categorical: Annotated[Texts, _flag(_COLUMNS, "A,B", "Columns to read as categories.")] = None
    numeric: Annotated[Texts, _flag(_COLUMNS, "A,B", "Columns to read as numbers.")] = None

    def examples(
        self, source: str, tasks: Sequence[str] = ("classification", "regression")
    ) -> Examples:
        """Read a file, for a learner that does those tasks."""
        return examples(source, tasks=tasks, **self.keywords())


@dataclass
class Learning(Group):
    """A learner and its settings."""

    learner: Annotated[
        Text, _flag(_ANY, "NAME", "tree (the default), knn, forest, id3, ... See treehood plugins.")
    ] = None
    config: Annotated[Text, _flag(_ANY, "FILE", "Settings in TOML. Flags win over it.")] = None
    set: Annotated[Texts, _flag(_ANY, "KEY=VALUE", "Any setting, by name. Repeatable.")] = None
    class_weight: Annotated[Text, _flag(_ANY, "WEIGHTS", "balanced, or yes=5,no=1.")] = None
    costs: Annotated[
        Texts,
        _flag(
            _ANY,
            "ACTUAL:SAID=COST",
            "What a mistake costs, as bad:good=5; any other costs 1. Repeatable.",
            "--cost",
        ),
    ] = None
    label_ties: Annotated[Texts, _flag(_ANY, "NAME", "Tie-breakers for labels, in turn.")] = None
    identifiers: Annotated[
        Text, _flag(_ANY, "drop|keep", "Columns that only name or number the rows. Default: drop.")
    ] = None
    seed: Annotated[int | None, _flag(_ANY, "N", "For all that is random. Default: 0.")] = None
    n_jobs: Annotated[int | None, _flag(_ANY, "N", "Threads. Default: every core.")] = None

    criterion: Annotated[Text, _flag(_TREES, "NAME", "How splits are scored.")] = None
    stopping: Annotated[Texts, _flag(_TREES, "NAME", "A stopping rule. Repeatable.")] = None
    pruning: Annotated[Texts, _flag(_TREES, "NAME", "A pruner. Repeatable.")] = None
    max_depth: Annotated[int | None, _flag(_TREES, "N", "The most splits on a path.")] = None
    max_leaves: Annotated[int | None, _flag(_TREES, "N", "The most leaves (tuned_tree).")] = None
    oblique: Annotated[bool | None, _flag(_TREES, None, "Try oblique splits (tuned_tree).")] = None
    min_samples_leaf: Annotated[
        Text,
        _flag(
            _TREES,
            "N|SHARE",
            "The fewest rows in a leaf.",
        ),
    ] = None
    numeric_split: NumericSplit = None
    categorical_split: CategoricalSplit = None
    gaps: Annotated[Text, _flag(_TREES, "NAME", "Where rows with a missing value go.")] = None
    leaf: Annotated[Text, _flag(_TREES, "NAME", "What a leaf answers.")] = None
    constraints: Annotated[Texts, _flag(_TREES, "NAME", "A constraint. Repeatable.")] = None
    split_ties: Annotated[Texts, _flag(_TREES, "NAME", "Tie-breakers for columns, in turn.")] = None
    validation_fraction: Annotated[
        float | None, _flag(_TREES, "SHARE", "Rows held out for a pruner that needs some.")
    ] = None
    side_columns: Annotated[
        Texts, _flag(_TREES, "A,B", "Columns for the criterion, never split on.")
    ] = None
    bins: Annotated[
        int | None, _flag(_TREES, "N", "For large tables: cut each column in so many bins, as 255.")
    ] = None
    n_trees: Annotated[int | None, _flag(_TREES, "N", "A forest's trees.")] = None
    max_features: Annotated[
        Text, _flag(_TREES, "N", "Columns that a forest tries: a number, a share or sqrt.")
    ] = None
    bootstrap: Annotated[bool | None, _flag(_TREES, None, "Whether a forest resamples.")] = None
    time_limit: Annotated[
        float | None, _flag(_TREES, "SECONDS", "When optimal_tree settles for the best so far.")
    ] = None

    k: Annotated[int | None, _flag(_KNN, "N", "How many neighbours vote.", "-k", "--k")] = None
    distance: Annotated[Text, _flag(_KNN, "NAME", "euclidean, gower, ...")] = None
    index: Annotated[Text, _flag(_KNN, "NAME", "auto, kd_tree, every_pair, ...")] = None
    vote: Annotated[Text, _flag(_KNN, "NAME", "majority, inverse_distance, ...")] = None
    scale: Annotated[Text, _flag(_KNN, "HOW", "auto, standard, range, length or none.")] = None
    distance_ties: Annotated[
        Text, _flag(_KNN, "WHICH", "Who votes at the k-th distance: all or first.")
    ] = None

    def __post_init__(self) -> None:
        if self.seed is None:
            self.seed = self.from_file.get("seed")
        if self.n_jobs is None:
            self.n_jobs = self.from_file.get("n_jobs", -1)
        if self.seed is not None and not (isinstance(self.seed, int) and self.seed >= 0):
            raise treehood.SettingError(
                f"The seed is {self.seed!r}; give a whole number of 0 or more."
            )

    @cached_property
    def from_file(self) -> dict[str, Any]:
        """What `--config` holds."""
        found = {} if self.config is None else learners.read_toml(self.config)
        return {key.replace("-", "_"): value for key, value in found.items()}

    @property
    def name(self) -> str:
        """The learner's name."""
        return str(self.learner or self._assignments().get("learner") or self._configured_name)

    @property
    def tasks(self) -> tuple[str, ...]:
        """The tasks that the learner does."""
        return learners.tasks_of(self.name)

    def settings(self) -> dict[str, Any]:
        """The learner's settings: the configuration file's, then flags, then `--set`."""
        not_settings = {"learner", "config", "set", "seed", "n_jobs"}
        not_settings.update(field.name for field in fields(Reading))
        flags = {key: _setting(key, value) for key, value in self.given().items()}
        chosen = {k: v for k, v in (self.from_file | flags).items() if k not in not_settings}
        return chosen | {k: v for k, v in self._assignments().items() if k != "learner"}

    def build(self, task: str | None = None) -> Any:
        """The unfitted estimator."""
        return learners.build(self.name, task, self.settings(), seed=self.seed, n_jobs=self.n_jobs)

    @property
    def _configured_name(self) -> Any:
        return self.from_file.get("learner", "tree")

    def _assignments(self) -> dict[str, Any]:
        pairs = (_pair(text, "--set", "max_depth=3") for text in self.set or ())
        return {key.replace("-", "_"): value for key, value in pairs}


def _pair(text: str, flag: str, example: str) -> tuple[str, Any]:
    key, equals, value = text.rpartition("=") if flag == "--class-weight" else text.partition("=")
    if not (equals and key.strip()):
        raise treehood.SettingError(f"{flag} got {text!r}; write it like {flag} {example}.")
    return key.strip(), learners.literal(value)


def _setting(key: str, value: Any) -> Any:
    """A flag's text as the estimator takes it."""
    if key == "side_columns":
        return names(value)
    if key in ("stopping", "pruning", "constraints", "label_ties", "split_ties"):
        items = [item for text in value for item in learners.split_commas(text)]
        return [item for item in items if item != "none"]
    if key == "class_weight" and "=" in value and not value.startswith("{"):
        return dict(_pair(text, "--class-weight", "yes=5,no=1") for text in names([value]))
    if key == "costs":
        return _costs(value)
    is_literal = key in ("class_weight", "max_features", "min_samples_leaf", "scale")
    return learners.literal(value) if is_literal else value


def _costs(texts: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Double quotes protect a label's comma or colon.

    >>> _costs(["bad:good=5,good:bad=2", '"9:30":<=50K=3'])
    {'bad': {'good': 5}, 'good': {'bad': 2}, '9:30': {'<=50K': 3}}
    """
    costs: dict[str, dict[str, Any]] = {}
    for text in (
        item for given in texts for item in re.findall(r'(?:"[^"]*"|[^,])+', given) or [""]
    ):
        labels, _, cost = text.rpartition("=")
        pair = next(csv.reader([" ".join(labels.strip().splitlines())], delimiter=":"), [])
        if len(pair) != 2 or not all(pair):
            raise treehood.SettingError(
                f"--cost got {text!r}; write the actual label, the predicted one and the cost, "
                "like --cost bad:good=5. Put a label that has a colon or a comma in double quotes."
            )
        costs.setdefault(pair[0].strip(), {})[pair[1].strip()] = learners.literal(cost)
    return costs


def _from_config(key: str, value: Any) -> Any:
    """A configuration file's value as its flag would have given it."""
    if key in ("ignore", "missing", "categorical", "numeric"):
        items = value if isinstance(value, list) else [value]
        return ['"{}"'.format(str(item).replace('"', '""')) for item in items]
    return value if key in ("header", "header_rows", "quotes", "skip", "sheet") else str(value)
