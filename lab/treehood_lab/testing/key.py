"""An answer key: what a reference answers on many inputs. It is data, with none of its code.

Work is always marked against a key, so a solution and its frozen cases find the same faults.
"""

import inspect
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import attrs
import numpy as np

import treehood
from treehood import Component
from treehood_lab.outputs import files
from treehood_lab.testing.kinds import subject_of
from treehood_lab.testing.kinds.fits import Fits
from treehood_lab.testing.seeds import Seed, seed
from treehood_lab.testing.subject import Subject

FORMAT = "treehood cases 1"
DECLARATIONS = ("needs_validation", "gaps")
"""Those that decide which inputs a component gets, so that a submission must repeat them."""


class Question(NamedTuple):
    """One input, and the reference's answers under the names that `Subject.answers` gives them."""

    seed: Seed
    input: str
    answers: Mapping[str, Any]


@attrs.frozen
class Trial:
    """The questions at one setting of the parameters."""

    changes: Mapping[str, Any]
    questions: Sequence[Question]
    in_model: Sequence[Question] = ()
    """Whole fits, which show what declarations such as `leaf_value` do."""
    needs_model: bool = False
    """Whether the reference declares any such thing."""


@attrs.frozen(kw_only=True)
class Key:
    """All that marking needs to know of a reference."""

    kind: str
    name: str
    aliases: Sequence[str]
    spec: str
    """The name, with the parameters that were set."""
    decorator: str
    provider: str | None
    """None for a solution, which sets the whole task. An installed one may do more."""
    parameters: Sequence[str]
    values: Mapping[str, Any]
    """The parameters' values, where a file can hold them."""
    declared: Mapping[str, bool]
    takes_one: bool
    """Whether it takes one case with no batch axis."""
    trials: Sequence[Trial]

    @property
    def chosen(self) -> Mapping[str, Any]:
        """The parameters that were set, which the work is then given too."""
        return treehood.parse_name(self.spec).kwargs

    def to_json(self) -> dict[str, Any]:
        """As dicts and lists, whose answers may still be NumPy's arrays."""
        trials = [attrs.asdict(trial, recurse=False) for trial in self.trials]
        return attrs.asdict(self, recurse=False) | {"trials": trials}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Key":
        treehood.plugins(data["kind"])  # refuses a kind that this version lacks
        trials = []
        for trial in data["trials"]:
            for part in "questions", "in_model":
                trial[part] = [Question(seed(*made), *rest) for made, *rest in trial[part]]
            trials.append(Trial(**trial))
        if not trials or trials[0].changes:
            raise ValueError(f"{data['name']} has no cases at its own parameters")
        return cls(**{**data, "trials": trials})


def make_key(reference: Component, companions: Sequence[Component] = (), draw: int = 0) -> Key:
    """Ask a reference every question, at its own parameters and with each of them changed.

    With a `draw`, further random questions, which depend on that number, follow the usual ones.
    """
    kind = subject_of(reference.kind)
    values = {**reference.defaults, **reference.params}
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        subject = kind(reference.require_params(), companions)
        trials = [_try(subject, {}, draw)]
        for name, value in _other_values(reference):
            try:
                changed = kind(reference.with_params(**{name: value}), companions)
            except treehood.TreehoodError:  # a value that it refuses is no part of the task
                continue
            trials.append(_try(changed, {name: value}, draw))
    return Key(
        kind=reference.kind,
        name=reference.name,
        aliases=reference.aliases,
        spec=reference.spec,
        decorator=decorator_of(reference),
        provider=reference.provider,
        parameters=list(values),
        values={name: value for name, value in values.items() if is_plain(value)},
        declared={n: bool(reference.declared(n)) for n in DECLARATIONS if hasattr(reference, n)},
        takes_one=not any(subject.outcome(q.seed).alone for q in trials[0].questions),
        trials=trials,
    )


def decorator_of(reference: Component) -> str:
    """The decorator that a submission should use."""
    if isinstance(reference, treehood.Criterion):
        return "@treehood.impurity()" if reference.is_impurity else "@treehood.criterion()"
    return reference.decorators


def save_keys(keys: Sequence[Key], path: files.PathLike) -> None:
    """Write frozen cases, as strict JSON."""
    data = {"format": FORMAT, "treehood": version("treehood"), "parts": [k.to_json() for k in keys]}
    loose = json.dumps(data, default=lambda array: array.tolist())
    data = json.loads(loose, parse_constant=_name_constant)
    with files.writing(path) as stream:
        json.dump(data, stream, allow_nan=False, separators=(",", ":"))


def load_keys(path: str) -> list[Key]:
    """Read frozen cases. Nothing in the file is run."""
    try:
        data = json.loads(Path(path).read_text("utf-8-sig"), object_hook=_read_constant)
        if data["format"] != FORMAT:
            raise ValueError(f"its format is {data['format']!r}, not {FORMAT!r}")
        keys = [Key.from_json(part) for part in data["parts"]]
        made_by = data["treehood"]
        if not keys:
            raise ValueError("it has no parts, so any work would pass")
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise treehood.SettingError(
            f"{path} is not a whole file of frozen cases ({type(error).__name__}: {error}). "
            "Get it again, or write it with treehood check solution.py --freeze cases.json."
        ) from None
    if made_by != version("treehood"):
        warnings.warn(
            f"{path} was frozen with treehood {made_by}, and this is {version('treehood')}. "
            "If correct work fails, install that version.",
            treehood.TreehoodWarning,
            stacklevel=2,
        )
    return keys


def _try(subject: Subject, changes: Mapping[str, Any], draw: int) -> Trial:
    questions = _ask(subject, draw)
    # A submission may declare what the reference does not, and the first trial will show it.
    if not questions or subject.needs_model is None or (changes and not subject.needs_model):
        return Trial(changes, questions)
    return Trial(changes, questions, _ask(Fits(subject.component), draw), subject.needs_model)


def _ask(subject: Subject, draw: int) -> list[Question]:
    """Every input on which the reference has an answer, the smallest of each draw first."""
    seeds = sorted(subject.exam_seeds(), key=lambda seed: seed.size)
    if draw:
        seeds += sorted(subject.redrawn(draw).exam_seeds(), key=lambda seed: seed.size)
    answered = [(seed, subject.answers(seed)) for seed in dict.fromkeys(seeds)]
    return [Question(seed, subject.describe(seed), found) for seed, found in answered if found]


def _other_values(reference: Component) -> Iterator[tuple[str, Any]]:
    """Other values for each parameter. Halves and quarters are exact, so ties stay ties."""
    written = {p.name: p.annotation for p in inspect.signature(reference).parameters.values()}
    for name, value in {**reference.defaults, **reference.params}.items():
        others: list[Any] = []
        if get_origin(written[name]) is Literal:
            others = list(get_args(written[name]))
        elif isinstance(value, bool):
            others = [not value]
        elif isinstance(value, int):
            others = [*sorted({value + 1, 3, 7}), *([0.5] if written[name] is float else [])]
        elif isinstance(value, float):
            others = [0.25, 0.5] if value < 1 else [1.5, 3.0]
        elif value is None and "Sequence[float]" in str(written[name]):
            others = [[0.5, 3.0, 1.0], [0.5, 3.0, 0.0]]
        elif value is None and "float" in str(written[name]):
            others = [0.25, 2.0]
        yield from ((name, other) for other in others if other != value)


def is_plain(value: Any) -> bool:
    """Whether JSON holds a parameter's value as it is."""
    if isinstance(value, list):
        return all(map(is_plain, value))
    return value is None or isinstance(value, int | float | str)


def _name_constant(word: str) -> dict[str, str]:
    """Strict JSON has no infinity or NaN, so a file holds {"float": "inf"} and the like."""
    return {"float": str(float(word))}


def _read_constant(entry: dict[str, Any]) -> Any:
    return float(entry["float"]) if entry.keys() == {"float"} else entry
