"""Model files: strict JSON with a format version. Loading one runs and imports nothing it names."""

import gzip
import inspect
import json
import os
import re
import zlib
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

import numpy as np

from treehood import registry
from treehood.components.base import Component
from treehood.components.model import as_component, is_marked
from treehood.errors import ModelFileError, PluginError, SettingError, describe
from treehood.estimators import json_forms
from treehood.estimators.base import default_settings
from treehood.files import replacing
from treehood.saved import Saved
from treehood.tables import Schema
from treehood.trees.storage import read_costs

FORMAT, VERSION = "treehood model", 2

CORE_MODELS = {
    "TreeClassifier": "treehood.estimators.tree",
    "TreeRegressor": "treehood.estimators.tree",
    "KNNClassifier": "treehood.estimators.knn",
    "KNNRegressor": "treehood.estimators.knn",
    "NearestNeighbors": "treehood.estimators.nearest",
}
"""The core's own classes and their modules. They need no search for plugins, which takes time."""

_ANSWERING = re.compile(
    r"predict\w*|decision_function|score_samples|sample|apply|\w*neighbors|sweep|ballots|task"
    r"|[gs]et_state|_[a-z]\w*[a-z]"
)
"""The members that answers depend on, or may: a private method could be any step of them."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    is_compressed = os.fsdecode(path).lower().endswith(".gz")
    content = {"format": FORMAT, "version": VERSION, **_model_to_json(model, is_compressed)}
    parts = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in content.items())
    data = ("{\n" + ",\n".join(parts) + "\n}\n").encode()
    if is_compressed:
        data = gzip.compress(data, compresslevel=6, mtime=0)  # no date, so one model is one file
    try:
        with replacing(path, binary=True) as file:
            file.write(data)
    except OSError as error:
        raise ModelFileError(
            f"Cannot save to {path}: {error.strerror}. Choose another path."
        ) from None


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. Its class must be built in, installed or registered."""
    data = _read_json(path)
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ModelFileError(f"{path} is JSON, but not a treehood model. `save` writes one.")
    version = data.get("version")
    if type(version) is int and version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, and this treehood reads up to {VERSION}. "
            "Upgrade treehood to open it."
        )
    try:
        saved = Saved(data)
        saved.require(saved.get("version", int) > 0, "version", "is not a format version")
        if version == 1:  # it held only built-ins, and all their states were of version 1
            data |= {"estimator": f"treehood/{saved.get('estimator', str)}", "state_version": 1}
        saved.get("state", dict)
        return _model_from_json(saved)
    except RecursionError:
        raise ModelFileError(f"{path} is damaged: it is nested too deeply.") from None
    except ModelFileError as error:
        raise ModelFileError(f"{path} is damaged: {error} Save the model again.") from None
    except (SettingError, PluginError) as error:
        raise ModelFileError(f"{path} cannot be opened. {error}") from None


def find_class(name: str) -> Any:
    """The class that `provider/Name` stands for."""
    provider, _, bare = name.partition("/")
    if provider == registry.BUILT_IN and bare in CORE_MODELS:
        return getattr(import_module(CORE_MODELS[bare]), bare)
    return registry.component("model", name).load()


def saved_class(model: Any) -> Any:
    """The class that a model is saved as: its own, or the nearest marked one. None if none is."""
    return next(filter(is_marked, type(model).__mro__), None)


def _read_json(path: str | os.PathLike[str]) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"it holds {constant}")

    try:
        with open(os.path.expanduser(path), "rb") as raw:
            file = gzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # noqa: SIM115
            start = file.read(4096)
            if b"{" not in start:  # so that a large table, given by mistake, is not read whole
                raise ValueError("it does not start with {")
            return json.loads(start + file.read(), parse_constant=refuse)
    except (ValueError, RecursionError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ModelFileError(
            f"{path} is not a treehood model, or is cut short or damaged: {why}. "
            "A model is the JSON file that `treehood fit -o` or `save` writes."
        ) from None
    except OSError as error:
        raise ModelFileError(f"Cannot open the model {path}: {error.strerror}.") from None


def _model_to_json(model: Any, packs: bool = False) -> dict[str, Any]:
    """A nested model may be unfitted, and then has only settings."""
    made = _check_class(model)
    name = _exact_name(made)
    given = vars(model).get("_settings", {})
    settings = {
        key: _setting_to_json(given[key] if key in given else getattr(model, key), name, key)
        for key in default_settings(made)
    }
    content = {"estimator": name, "state_version": made._version, "settings": settings}
    if not model.__sklearn_is_fitted__():
        return content
    model._check_savable()
    state = model.get_state()
    if not isinstance(state, Mapping):
        raise ModelFileError(f"{made.__name__}.get_state must return a dict, not {state!r:.60}.")
    is_built_in = name.startswith("treehood/")  # these read flat lists, as version 1 has them
    classes, nested = None, partial(_model_to_json, packs=packs)
    if model.task == "classification":
        classes = json_forms.array_to_json(model.classes_, "The labels", "labels")
    return content | {
        "schema": model.schema_.to_json(),
        "gap_shares": None if model._gap_shares is None else model._gap_shares.tolist(),
        "classes": classes,
        "costs": None if model.costs_ is None else model.costs_.ravel().tolist(),
        "state": json_forms.to_json(state, f"{made.__name__}'s state", nested, is_built_in, packs),
    }


def _model_from_json(saved: Saved) -> Any:
    name, version = saved.get("estimator", str), saved.get("state_version", int)
    saved.require(re.fullmatch(r"[\w.-]+/\w+", name), "estimator", "is not a model's name")
    made = find_class(name)
    saved.require(version > 0, "state_version", "is not a version")
    if version > made._version:
        raise SettingError(
            f"It holds version {version} of {name}, and the one here reads up to {made._version}. "
            f"Upgrade {name.split('/')[0]}."
        )
    settings = saved.part("settings")
    try:
        # A setting that the file lacks is newer than it, and its default is the old behaviour.
        model = made(**{key: _setting_from_json(v, key) for key, v in settings.data.items()})
        if "state" in saved.data:
            _restore_fit(model, saved, version)
    except (ModelFileError, SettingError, PluginError, RecursionError):
        raise
    except Exception as error:  # a plugin's class need not check what it is given
        raise ModelFileError(f"{name} cannot use what it holds ({describe(error)}).") from error
    return model


def _restore_fit(model: Any, saved: Saved, version: int) -> None:
    model._settings = model.get_params()
    model._remember(Schema.from_json(saved.get("schema", dict)))
    if saved.data.get("gap_shares") is not None:
        shares = model._gap_shares = saved.floats("gap_shares", len(model.schema_))
        saved.require(((shares >= 0) & (shares <= 1)).all(), "gap_shares", "are not shares")
    if model.task == "classification":
        part = saved.part("classes")
        classes = model.classes_ = json_forms.array_from_json(part, "labels")
        are_labels = len(set(classes.tolist())) == len(classes) > 0 and (classes == classes).all()
        part.require(are_labels, "labels", "are not distinct labels")
        model.costs_ = read_costs(saved, len(classes))
    state = json_forms.from_json(saved.get("state", dict), "state", _model_from_json)
    model._take_state(state, version)


def _check_class(model: Any) -> Any:
    """The class to save it as, unless it would come back with other answers."""
    own, made = type(model).__name__, saved_class(model)
    advice = (
        f"Derive {own} from treehood.Model, mark it with @treehood.model(), and register or "
        "install it. Or pickle the model."
    )
    if made is None:
        raise ModelFileError(f"A model file cannot hold a {own}. {advice}")
    for name in filter(_ANSWERING.fullmatch, dir(made)):
        theirs = inspect.getattr_static(made, name)
        is_code = name == "task" or callable(theirs) or isinstance(theirs, property)
        if is_code and inspect.getattr_static(model, name) is not theirs:
            if name == "task" and (type(model) is made or model.task == theirs):
                continue
            raise ModelFileError(
                f"This {own} has its own {name}, but would be saved as a plain {made.__name__}, "
                f"and come back with other answers. {advice}"
            )
    return made


def _exact_name(made: Any) -> str:
    """`provider/Name`."""
    name = made._saved_as
    if CORE_MODELS.get(name) == made.__module__:
        return f"treehood/{name}"
    known: list[Any] = registry.plugins("model")
    offers = [c for c in known if c.name == name and c.load() is made]
    offers.sort(key=lambda offer: offer.provider == registry.LOCAL)
    return registry.exact_name(offers[0] if offers else as_component(made))


def _setting_to_json(value: Any, model: str, setting: str) -> Any:
    """A mapping becomes pairs, because its keys may be numbers."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Component):
        return registry.exact_name(value)
    if isinstance(value, Mapping):
        return {"pairs": _setting_to_json(list(value.items()), model, setting)}
    if isinstance(value, list | tuple | set | range):
        return [_setting_to_json(item, model, setting) for item in value]
    try:
        return json_forms.to_json(value, f"The setting {setting} of {model}", _model_to_json)
    except ModelFileError:
        # No built-in needs such a setting after the fit, and no model needs its random generator.
        if model.startswith("treehood/") or setting == "random_state":
            return None
        raise


def _setting_from_json(data: Any, setting: str) -> Any:
    if isinstance(data, list):
        return tuple(_setting_from_json(item, setting) for item in data)
    if isinstance(data, dict) and "pairs" in data:
        return dict(_setting_from_json(data["pairs"], setting))
    return json_forms.from_json(data, f"settings.{setting}", _model_from_json)
