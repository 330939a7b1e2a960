"""Model files: strict JSON with a format version. Loading one runs and imports nothing it names."""

import gzip
import inspect
import json
import os
import re
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

import numpy as np

import treehood
from treehood.components.base import Component
from treehood.errors import ModelFileError, PluginError, SettingError
from treehood.estimators import json_forms
from treehood.estimators.model import Model
from treehood.files import replacing
from treehood.saved import Saved
from treehood.tables.table import Schema
from treehood.trees.saved_tree import read_costs

FORMAT, VERSION = "treehood model", 2

NameOf = Callable[[Component], str]
"""Gives a component's `provider/name(arguments)`."""

_ANSWERING = re.compile(
    r"predict\w*|decision_function|score_samples|sample|apply|\w*neighbors|sweep|ballots|task"
    r"|[gs]et_state|_[a-z]\w*[a-z]"
)
"""The members that answers depend on, or may: a private method could be any step of them."""


def save(model: Any, path: str | os.PathLike[str], name_of: NameOf) -> None:
    is_compressed = os.fsdecode(path).lower().endswith(".gz")
    content = {
        "format": FORMAT,
        "version": VERSION,
        **_model_to_json(model, name_of, is_compressed),
    }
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


def _find_class(name: str) -> Any:
    """The class that `provider/Name` stands for. Those of `treehood` need no search for plugins."""
    provider, _, bare = name.partition("/")
    own = getattr(treehood, bare, None) if provider == "treehood" else None
    if isinstance(own, type) and vars(own).get("saved_as"):
        return own
    return treehood.component("model", name).load()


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


def _model_to_json(model: Any, name_of: NameOf, packs: bool = False) -> dict[str, Any]:
    """A nested model may be unfitted, and then has only settings."""
    made = _check_class(model)
    name, fit = _name_class(made, name_of), Model.__getstate__(model)
    given = fit.get("_settings", {})
    settings = {
        key: _setting_to_json(
            given[key] if key in given else getattr(model, key), name, key, name_of
        )
        for key in _list_settings(made)
    }
    content = {"estimator": name, "state_version": made.saved_as.version, "settings": settings}
    if not model.__sklearn_is_fitted__():
        return content
    _check_plugins(fit.get("_plugins", {}))
    state = fit["_saved"][0] if "_saved" in fit else model.get_state()
    if not isinstance(state, Mapping):
        raise ModelFileError(f"{made.__name__}.get_state must return a dict, not {state!r:.60}.")
    is_built_in = name.startswith("treehood/")  # these read flat lists, as version 1 has them
    classes, nested = None, partial(_model_to_json, name_of=name_of, packs=packs)
    if model.task == "classification":
        classes = json_forms.array_to_json(model.classes_, "The labels", "labels")
    return content | {
        "schema": model.schema_.to_json(),
        "gap_shares": None if (shares := fit.get("_gap_shares")) is None else shares.tolist(),
        "classes": classes,
        "costs": None if model.costs_ is None else model.costs_.ravel().tolist(),
        "state": json_forms.to_json(state, f"{made.__name__}'s state", nested, is_built_in, packs),
    }


def _model_from_json(saved: Saved) -> Any:
    name, version = saved.get("estimator", str), saved.get("state_version", int)
    saved.require(re.fullmatch(r"[\w.-]+/\w+", name), "estimator", "is not a model's name")
    made = _find_class(name)
    saved.require(version > 0, "state_version", "is not a version")
    if version > made.saved_as.version:
        raise SettingError(
            f"It holds version {version} of {name}, and the one here reads up to "
            f"{made.saved_as.version}. Upgrade {name.split('/')[0]}."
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
        raise ModelFileError(f"{name} cannot use what it holds ({error!r:.200}).") from error
    return model


def _restore_fit(model: Any, saved: Saved, version: int) -> None:
    """Hand the model all that its pickle would hold."""
    schema = Schema.from_json(saved.get("schema", dict))
    fit = {"schema_": schema, "_settings": model.get_params(), "_learned": frozenset()}
    if saved.data.get("gap_shares") is not None:
        shares = fit["_gap_shares"] = saved.floats("gap_shares", len(schema))
        saved.require(((shares >= 0) & (shares <= 1)).all(), "gap_shares", "are not shares")
    if model.task == "classification":
        part = saved.part("classes")
        classes = fit["classes_"] = json_forms.array_from_json(part, "labels")
        are_labels = len(set(classes.tolist())) == len(classes) > 0 and (classes == classes).all()
        part.require(are_labels, "labels", "are not distinct labels")
        fit["costs_"] = read_costs(saved, len(classes))
    state = json_forms.from_json(saved.get("state", dict), "state", _model_from_json)
    Model.__setstate__(model, vars(model) | fit | {"_saved": (state, version)})


def _list_settings(made: type) -> list[str]:
    arguments = inspect.signature(made).parameters.values()
    return [one.name for one in arguments if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]


def _check_plugins(plugins: Mapping[str, Any]) -> None:
    """Refuse those that a model calls to predict, if only a pickle can hold them."""
    for setting, given in plugins.items():
        for plugin in given if isinstance(given, tuple) else [given]:
            if not isinstance(plugin, Component):
                raise ModelFileError(
                    f"The {setting} {getattr(plugin, '__name__', 'function')!r} is a bare "
                    f"function, and a model file holds only names. Decorate it with "
                    f"@treehood.{setting}(), pass it to treehood.register or install it as a "
                    "plugin, and fit again. Or pickle the model."
                )
            try:
                treehood.parse_name(plugin.spec)
            except SettingError as error:
                raise ModelFileError(
                    f"{plugin.title} has parameters that a model file cannot hold, so pickle "
                    f"the model instead. {error}"
                ) from None


def _check_class(model: Any) -> Any:
    """The class to save it as, unless it would come back with other answers."""
    own, record = type(model).__name__, getattr(model, "saved_as", None)
    advice = (
        f"Derive {own} from treehood.Model, mark it with @treehood.model(), and register or "
        "install it. Or pickle the model."
    )
    if record is None:
        raise ModelFileError(f"A model file cannot hold a {own}. {advice}")
    made = record.load()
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


def _name_class(made: Any, name_of: NameOf) -> str:
    """`provider/Name`."""
    name = made.saved_as.name
    if name in treehood.__all__ and getattr(treehood, name) is made:
        return f"treehood/{name}"
    known: list[Any] = treehood.plugins("model")
    offers = [c for c in known if c.name == name and c.load() is made]
    return name_of(min(offers, key=lambda offer: offer.provider == "local", default=made.saved_as))


def _setting_to_json(value: Any, model: str, setting: str, name_of: NameOf) -> Any:
    """A mapping becomes pairs, because its keys may be numbers."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Component):
        return name_of(value)
    if isinstance(value, Mapping):
        return {"pairs": _setting_to_json(list(value.items()), model, setting, name_of)}
    if isinstance(value, list | tuple | set | range):
        return [_setting_to_json(item, model, setting, name_of) for item in value]
    try:
        return json_forms.to_json(
            value, f"The setting {setting} of {model}", partial(_model_to_json, name_of=name_of)
        )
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
