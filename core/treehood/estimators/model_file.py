"""Model files: strict JSON with a format version. Loading one runs and imports nothing it names."""

import json
import math
import os
import re
import shutil
from collections.abc import Mapping
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from treehood.arrays import Array
from treehood.errors import ModelFileError, SettingError
from treehood.saved import Saved
from treehood.tables import Schema

FORMAT, VERSION = "treehood model", 1

ESTIMATORS = {
    "TreeClassifier": "treehood.estimators.tree",
    "TreeRegressor": "treehood.estimators.tree",
    "KNNClassifier": "treehood.estimators.knn",
    "KNNRegressor": "treehood.estimators.knn",
    "ForestClassifier": "treehood_ensembles.forest",
    "ForestRegressor": "treehood_ensembles.forest",
    "OptimalTreeClassifier": "treehood_optimal.estimator",
    "DensityTree": "treehood_density.estimator",
    "MajorityClassifier": "treehood.estimators.baselines",
    "Memorizer": "treehood.estimators.baselines",
}
"""The only classes that a file can ask for, and their modules in this package."""

_LABEL_TYPES = re.compile(
    r"str|bytes|object|bool|u?int(8|16|32|64)|float(16|32|64)|datetime64\[\w+]"
)
_MAX_NESTING = 8


def write(
    path: str | PathLike[str],
    estimator: str,
    settings: Mapping[str, Any],
    schema: Schema,
    classes: Array | None,
    state: Mapping[str, Any],
) -> None:
    """Write beside the target and then rename, so that a failure leaves the old file whole."""
    content = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": estimator,
        "settings": {name: _setting_to_json(value) for name, value in settings.items()},
        "schema": schema.to_json(),
        "classes": None if classes is None else _classes_to_json(classes),
        "state": state,
    }
    parts = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in content.items())
    text = "{\n" + ",\n".join(parts) + "\n}\n"
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{target.name[:100]}.{os.urandom(6).hex()}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "it is not a regular file")
        try:
            with draft.open("x", encoding="ascii") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ModelFileError(
            f"Cannot save to {path}: {error.strerror}. Choose another path."
        ) from None


def load(path: str | PathLike[str]) -> Any:
    """The model that `save` wrote."""
    try:
        with Path(path).open("rb") as file:
            start = file.read(4096)
            if b"{" not in start:  # so that a large table, given by mistake, is not read whole
                raise ValueError("it does not start with {")
            data = json.loads(start + file.read(), parse_constant=_not_strict)
    except OSError as error:
        raise ModelFileError(f"Cannot open the model {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ModelFileError(
            f"{path} is not a treehood model, or is cut short or damaged: {why}. "
            "A model is the JSON file that `treehood fit -o` or `save` writes."
        ) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ModelFileError(f"{path} is JSON, but not a treehood model. `save` writes one.")
    if type(data.get("version")) is int and data["version"] > VERSION:
        raise ModelFileError(
            f"{path} has format version {data['version']}, and this treehood reads up to "
            f"{VERSION}. Upgrade treehood to open it."
        )
    try:
        return _model(Saved(data))
    except ModelFileError as error:
        raise ModelFileError(f"{path} is damaged: {error} Save the model again.") from None
    except SettingError as error:
        raise ModelFileError(f"{path} cannot be opened. {error}") from None


def _model(saved: Saved) -> Any:
    saved.require(saved.get("version", int) == VERSION, "version", "is not a format version")
    name = saved.one_of("estimator", ESTIMATORS)
    model = getattr(import_module(ESTIMATORS[name]), name)()
    settings = saved.part("settings")
    for setting in model.get_params():
        settings.require(setting in settings.data, setting, "is missing")
    model.set_params(**{k: _setting_from_json(v, settings, k) for k, v in settings.data.items()})
    model._settings = model.get_params()
    model._remember(Schema.from_json(saved.get("schema", dict)))
    if model.task == "classification":
        model.classes_ = _classes_from_json(saved.part("classes"))
    model._restore(saved.part("state"))
    return model


def _not_strict(constant: str) -> NoReturn:
    raise ValueError(f"it holds {constant}")


def _setting_to_json(value: Any) -> Any:
    """A mapping becomes pairs, because its keys may be numbers. What has no JSON form is null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {"pairs": [_setting_to_json(pair) for pair in value.items()]}
    if isinstance(value, list | tuple | set | range):
        return [_setting_to_json(item) for item in value]
    is_finite = isinstance(value, float) and math.isfinite(value)
    return value if is_finite or isinstance(value, str | int) else None


def _setting_from_json(value: Any, settings: Saved, name: str, nesting: int = 0) -> Any:
    settings.require(nesting < _MAX_NESTING, name, "is nested too deeply")
    if isinstance(value, list):
        return tuple(_setting_from_json(item, settings, name, nesting + 1) for item in value)
    if not isinstance(value, dict):
        return value
    pairs = _setting_from_json(value.get("pairs"), settings, name, nesting + 1)
    try:
        return dict(pairs)
    except (TypeError, ValueError):
        settings.refuse(name, "is not a list of pairs")


def _classes_to_json(classes: Array) -> dict[str, Any]:
    kind = classes.dtype.kind
    name = {"U": "str", "T": "str", "S": "bytes"}.get(kind, classes.dtype.name)
    if kind == "S":
        labels = [label.decode("latin-1") for label in classes.tolist()]
    else:
        labels = (classes.astype(np.int64) if kind == "M" else classes).tolist()
    plain = all(isinstance(label, str | int | float) for label in labels)
    if not (plain and _LABEL_TYPES.fullmatch(name)):
        raise ModelFileError(f"Labels of type {name} cannot be saved. Fit on text or numbers.")
    return {"type": name, "labels": labels}


def _classes_from_json(saved: Saved) -> Array:
    name, labels = saved.get("type", str), saved.get("labels", list)
    saved.require(_LABEL_TYPES.fullmatch(name), "type", "is not a type of label")
    plain = labels and set(map(type, labels)) <= {str, int, float, bool}
    saved.require(plain and len(set(labels)) == len(labels), "labels", "are not distinct labels")
    if name in ("str", "bytes"):  # NumPy pads every text to the longest
        longest = max(len(str(label)) for label in labels)
        saved.require(longest * len(labels) < 2**28, "labels", "are too long")
    try:
        with np.errstate(all="raise"):
            given = [text.encode("latin-1") for text in labels] if name == "bytes" else labels
            classes = np.array(given, name)
        faithful = _classes_to_json(classes)["labels"] == labels
    except (TypeError, ValueError, ArithmeticError, AttributeError):
        faithful = False
    saved.require(faithful and math.inf not in labels, "labels", f"are not all of type {name}")
    return classes
