"""The values that settings run through, from `max_depth=0..12` to every combination of several."""

import math
import random
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np

from treehood import SettingError
from treehood_lab.inputs.learners import literal, split_commas
from treehood_lab.studies.splits import require_count
from treehood_lab.studies.wording import show

MOST_VALUES = 10_000
"""Of one setting, and of the combinations that are tried."""

_NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?"
_RANGE = re.compile(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})(?::(x?)({_NUMBER}))?", re.ASCII)


def axes(vary: Any) -> dict[str, list[Any]]:
    """Each setting's values, from "key=values", several of those, or a mapping.

    >>> axes(["k=1..7:2, 15", "distance=gower,minkowski(p=3)"])
    {'k': [1, 3, 5, 7, 15], 'distance': ['gower', 'minkowski(p=3)']}
    >>> axes({"pruning.alpha": "0.001..0.1:x10", "max_depth": range(2)})
    {'pruning.alpha': [0.001, 0.01, 0.1], 'max_depth': [0, 1]}
    """
    if isinstance(vary, Mapping):
        pairs = list(vary.items())
    else:
        texts = vary if isinstance(vary, list | tuple) else [] if vary is None else [vary]
        pairs = [str(text).partition("=")[::2] for text in texts]
    found: dict[str, list[Any]] = {}
    for written, values in pairs:
        key = str(written).strip().replace("-", "_")
        if key in found:
            raise SettingError(f"{key} is varied twice. List its values once, with commas.")
        found[key] = _values(key, values)
    return found


def combinations(
    values: Mapping[str, list[Any]], tries: int | None = None, seed: int = 0
) -> list[dict[str, Any]]:
    """Every combination in order or, with `tries`, that many different ones drawn at random.

    >>> combinations({"a": [1, 2], "b": ["x"]})
    [{'a': 1, 'b': 'x'}, {'a': 2, 'b': 'x'}]
    """
    total = math.prod(map(len, values.values()))
    if tries is not None:
        require_count("tries", tries, 1, MOST_VALUES)
    elif total > MOST_VALUES:
        raise SettingError(
            f"The settings have {total:,} combinations, and the limit is {MOST_VALUES:,}. Give "
            "fewer values or, when tuning, draw some at random with --tries."
        )
    numbers = set(range(total)) if tries is None or tries >= total else set()
    rng = random.Random(int(seed))
    while len(numbers) < min(tries or total, total):
        numbers.add(rng.randrange(total))

    def combination(number: int) -> dict[str, Any]:
        chosen = {}
        for key in reversed(list(values)):
            number, place = divmod(number, len(values[key]))
            chosen[key] = values[key][place]
        return {key: chosen[key] for key in values}

    return [combination(number) for number in sorted(numbers)]


def _values(key: str, given: Any) -> list[Any]:
    if isinstance(given, str):
        given = (value for item in split_commas(given) for value in _expanded(key, item))
    elif isinstance(given, Mapping) or not isinstance(given, Iterable):
        given = [given]
    values = [v.item() if isinstance(v, np.generic) else v for v in islice(given, MOST_VALUES + 1)]
    if not (key and values):
        raise SettingError(
            f"There are no values to try for {key!r}. Write it like max_depth=0..12 or "
            "criterion=gini,error."
        )
    if len(values) > MOST_VALUES:
        raise SettingError(f"{key} has more than {MOST_VALUES:,} values. Give a step: 1..999:50.")
    # Two functions may share a name, and are still two values.
    return list({(show(v), id(v) * callable(v)): v for v in values}.values())


def _expanded(key: str, item: str) -> Iterable[Any]:
    match = _RANGE.fullmatch(item)
    if match is None:
        if re.match(r"[-+.\d\s]*\.\.", item):
            raise SettingError(f"Cannot read {key}={item}. Write 0..12, 1..31:2 or 1..64:x2.")
        yield literal(item)
        return
    value = Decimal(match[1])
    last = Decimal(match[2])
    step = Decimal(match[4] or 1)
    whole = not (value % 1 if abs(value) < 1e20 else 1) and step == step.to_integral_value()
    if last < value or ((value <= 0 or step <= 1) if match[3] else step <= 0):
        raise SettingError(f"{key}={item} does not rise from its first value to its last.")
    if match[4] is None and not (whole and last == last.to_integral_value()):
        raise SettingError(f"{key}={item} has fractions, so it needs a step, as in 0..0.5:0.1.")
    while value <= last:
        yield int(value) if whole else float(value)
        value = value * step if match[3] else value + step
