"""Model files: strict JSON with a format version. Loading one runs and imports nothing it names."""

import gzip
import inspect
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import IO, Any, NoReturn

import numpy as np

from treehood import registry
from treehood.components.base import Component
from treehood.errors import ModelFileError, PluginError, SettingError
from treehood.estimators import json_forms
from treehood.estimators.estimator import default_settings
from treehood.estimators.learner import Learner
from treehood.estimators.old_defaults import pin_arguments, pin_settings
from treehood.estimators.snapshot import FORMAT_VERSION, Snapshot
from treehood.files import replacing
from treehood.saved import Saved
from treehood.specs import parse_name
from treehood.tables.several import Targets
from treehood.tables.table import Schema
from treehood.trees.saved_tree import read_costs

FORMAT = "treehood model"

MOST_UNPACKED = 256 << 20
MOST_EXPANSION = 100
"""A compressed file is refused if it unpacks to more bytes than `MOST_UNPACKED`, and to more than
so many times its own size. A real model packs to about a fifth."""

_SAFE_TO_OVERRIDE = ("fit", "score", "save", "export", "get_facts", "get_params", "set_params")
"""What a subclass may replace, and still answer as its parent would."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    is_compressed = os.fsdecode(path).lower().endswith(".gz")
    content = {"format": FORMAT, "version": FORMAT_VERSION, **_model_to_json(model, is_compressed)}
    parts = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in content.items())
    data = ("{\n" + ",\n".join(parts) + "\n}\n").encode()
    if is_compressed:
        # A higher level takes thrice as long for little. With no date, one model is one file.
        data = gzip.compress(data, compresslevel=4, mtime=0)
    try:
        with replacing(path, binary=True) as file:
            file.write(data)
    except OSError as error:
        raise ModelFileError(
            f"Cannot save to {path}: {error.strerror}. Choose another path."
        ) from None


def load(path: str | os.PathLike[str]) -> Learner:
    """The model that `save` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path
        A model file of this or an earlier release, compressed or not. The model's class must be
        built in, installed or registered.

    Raises
    ------
    ModelFileError
        If the file is damaged or too new, or a plugin that the model needs is not there.
    """
    data = _read_json(path)
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ModelFileError(f"{path} is JSON, but not a treehood model. `save` writes one.")
    version = data.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, and this treehood reads up to {FORMAT_VERSION}. "
            "Upgrade treehood to open it."
        )
    try:
        saved = Saved(data)
        saved.require(saved.get("version", int) > 0, "version", "is not a format version")
        if version == 1:  # it held only built-ins, and all their states were of version 1
            data |= {"estimator": f"treehood/{saved.get('estimator', str)}", "state_version": 1}
        saved.get("state", dict)
        model: Learner = _model_from_json(saved, is_old=saved.get("version", int) < FORMAT_VERSION)
        return model
    except RecursionError:
        raise ModelFileError(f"{path} is damaged: it is nested too deeply.") from None
    except ModelFileError as error:
        raise ModelFileError(f"{path} is damaged: {error} Save the model again.") from None
    except (SettingError, PluginError) as error:
        raise ModelFileError(f"{path} cannot be opened. {error}") from None


def _read_json(path: str | os.PathLike[str]) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"it holds {constant}")

    try:
        with open(os.path.expanduser(path), "rb") as raw:
            file = gzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # noqa: SIM115
            start = file.read(4096)
            if b"{" not in start:  # so that a large table, given by mistake, is not read whole
                raise ValueError("it does not start with {")
            rest = file.read() if file is raw else _unpack(file, path)
            return json.loads(start + rest, parse_constant=refuse)
    except ModelFileError:
        raise
    except (ValueError, RecursionError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ModelFileError(
            f"{path} is not a treehood model, or is cut short or damaged: {why}. "
            "A model is the JSON file that `treehood fit -o` or `save` writes."
        ) from None
    except OSError as error:
        raise ModelFileError(f"Cannot open the model {path}: {error.strerror}.") from None


def _unpack(file: IO[bytes] | gzip.GzipFile, path: str | os.PathLike[str]) -> bytes:
    limit = max(MOST_UNPACKED, MOST_EXPANSION * os.fstat(file.fileno()).st_size)
    start = file.tell()
    file.seek(limit)  # this unpacks a block at a time, and keeps none
    if file.read(1):
        raise ModelFileError(
            f"{path} unpacks to over {limit >> 20:,} MB, more than {MOST_EXPANSION} times its "
            "size, which is unlike a model. If you trust it, gunzip it and load the result."
        )
    file.seek(start)
    return file.read()


def _model_to_json(model: Any, packs: bool = False) -> dict[str, Any]:
    """A nested model may be unfitted, and then has only settings."""
    made = _check_class(model)
    name = _name_class(made)
    snapshot: Snapshot | None = model._capture() if model.__sklearn_is_fitted__() else None
    settings = {}
    for key in default_settings(made):
        is_noted = snapshot is not None and key in snapshot.settings
        value = snapshot.settings[key] if snapshot and is_noted else getattr(model, key)
        settings[key] = _setting_to_json(value, name, key)
    content = {"estimator": name, "state_version": made.saved_as.version, "settings": settings}
    if snapshot is None:
        return content

    _check_plugins(snapshot.plugins)
    state = snapshot.state
    if not isinstance(state, Mapping):
        raise ModelFileError(f"{made.__name__}.get_state must return a dict, not {state!r:.60}.")
    is_built_in = name.startswith("treehood/")  # these read flat lists, as version 1 has them
    nested = partial(_model_to_json, packs=packs)
    classes = None
    if snapshot.classes is not None:
        classes = json_forms.array_to_json(snapshot.classes, "The labels", "labels")
    if snapshot.targets is not None:
        content["targets"] = _targets_to_json(snapshot.targets)
    return content | {
        "schema": snapshot.schema.to_json(),
        "gap_shares": None if snapshot.gap_shares is None else snapshot.gap_shares.tolist(),
        "classes": classes,
        "costs": None if snapshot.costs is None else snapshot.costs.ravel().tolist(),
        "state": json_forms.to_json(state, f"{made.__name__}'s state", nested, is_built_in, packs),
    }


def _model_from_json(saved: Saved, is_old: bool) -> Any:
    """`is_old` says that a release with other defaults wrote it."""
    name = saved.get("estimator", str)
    version = saved.get("state_version", int)
    saved.require(re.fullmatch(r"[\w.-]+/\w+", name), "estimator", "is not a model's name")
    made = registry.component("model", name).load()
    saved.require(version > 0, "state_version", "is not a version")
    if version > made.saved_as.version:
        raise SettingError(
            f"It holds version {version} of {name}, and the one here reads up to "
            f"{made.saved_as.version}. Upgrade {name.split('/')[0]}."
        )
    nested = partial(_model_from_json, is_old=is_old)
    stored = saved.part("settings").data
    try:
        settings = {key: _setting_from_json(value, key, nested) for key, value in stored.items()}
        if is_old and name.startswith("treehood/"):
            settings = pin_settings(settings, default_settings(made))
        elif is_old:
            settings = pin_arguments(settings)
        model = made(**settings)
        if "state" in saved.data:
            model._restore(_read_snapshot(saved, model, nested))
    except (ModelFileError, SettingError, PluginError, RecursionError):
        raise
    except Exception as error:  # a plugin's class need not check what it is given
        raise ModelFileError(f"{name} cannot use what it holds ({error!r:.200}).") from error
    return model


def _read_snapshot(saved: Saved, model: Any, nested: Callable[[Saved], Any]) -> Snapshot:
    schema = Schema.from_json(saved.get("schema", dict))
    shares = None
    if saved.data.get("gap_shares") is not None:
        shares = saved.floats("gap_shares", len(schema))
        saved.require(((shares >= 0) & (shares <= 1)).all(), "gap_shares", "are not shares")
    classes = None
    targets = None
    if "targets" in saved.data:
        saved.require(model.takes_several_targets, "targets", "do not suit the model")
        targets = _read_targets(saved.part("targets"), model.task)
    elif model.task == "classification":
        classes = _read_classes(saved.part("classes"))
    return Snapshot(
        settings=model.get_params(),
        schema=schema,
        classes=classes,
        targets=targets,
        costs=None if classes is None else read_costs(saved, len(classes)),
        gap_shares=shares,
        state=json_forms.from_json(saved.get("state", dict), "state", nested),
        state_version=saved.get("state_version", int),
    )


def _targets_to_json(targets: Targets) -> dict[str, Any]:
    classes = [
        json_forms.array_to_json(own, "The labels", "labels") for own in targets.classes or ()
    ]
    return {"names": list(targets.names), "classes": classes}


def _read_targets(saved: Saved, task: str) -> Targets:
    names = saved.get("names", list)
    distinct = {name for name in names if isinstance(name, str)}
    saved.require(len(distinct) == len(names) > 0, "names", "are not different names")
    if task != "classification":
        return Targets(tuple(names))
    classes = tuple(_read_classes(part) for part in saved.parts("classes"))
    saved.require(len(classes) == len(names), "classes", "are not one list for each target")
    return Targets(tuple(names), classes)


def _read_classes(saved: Saved) -> np.ndarray:
    classes = json_forms.array_from_json(saved, "labels")
    are_labels = len(set(classes.tolist())) == len(classes) > 0 and (classes == classes).all()
    saved.require(are_labels, "labels", "are not distinct labels")
    return classes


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
                parse_name(plugin.spec)
            except SettingError as error:
                raise ModelFileError(
                    f"{plugin.title} has parameters that a model file cannot hold, so pickle "
                    f"the model instead. {error}"
                ) from None


def _check_class(model: Any) -> Any:
    """The class to save it as, unless it would come back with other answers."""
    own = type(model).__name__
    record = getattr(model, "saved_as", None)
    advice = (
        f"Derive {own} from treehood.Model, mark it with @treehood.model(), and register or "
        "install it. Or pickle the model."
    )
    if record is None:
        raise ModelFileError(f"A model file cannot hold a {own}. {advice}")
    made = record.load()
    replaced = _find_replaced(model, made)
    if replaced is not None:
        raise ModelFileError(
            f"This {own} has its own {replaced}, but would be saved as a plain {made.__name__}, "
            f"and come back with other answers. {advice}"
        )
    return made


def _find_replaced(model: Any, parent: Any) -> str | None:
    """A member of the parent that the model has replaced, and that its answers may depend on."""
    if type(model) is not parent and model.task != parent.task:
        return "task"
    for name in dir(parent):
        theirs = inspect.getattr_static(parent, name)
        is_code = callable(theirs) or isinstance(theirs, property)
        if name.startswith("__") or name in _SAFE_TO_OVERRIDE or not is_code:
            continue
        if inspect.getattr_static(model, name) is not theirs:
            return name
    return None


def _name_class(made: Any) -> str:
    """`provider/Name`."""
    known: list[Any] = registry.plugins("model")
    offers = [c for c in known if c.name == made.saved_as.name and c.load() is made]
    offer = min(offers, key=lambda offer: offer.provider == "local", default=made.saved_as)
    return registry.exact_name(offer)


def _setting_to_json(value: Any, model: str, setting: str) -> Any:
    """A mapping becomes pairs, because its keys may be numbers."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Component):
        return registry.exact_name(value)
    if isinstance(value, Mapping):
        return {"pairs": _setting_to_json(list(value.items()), model, setting)}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_setting_to_json(item, model, setting) for item in value]
    if setting == "random_state" and not isinstance(value, int):
        return None  # a generator has moved on since the fit, and no model needs it afterwards
    return json_forms.to_json(value, f"The setting {setting} of {model}", _model_to_json)


def _setting_from_json(data: Any, setting: str, nested: Callable[[Saved], Any]) -> Any:
    if isinstance(data, list):
        return tuple(_setting_from_json(item, setting, nested) for item in data)
    if isinstance(data, dict) and "pairs" in data:
        return dict(_setting_from_json(data["pairs"], setting, nested))
    return json_forms.from_json(data, f"settings.{setting}", nested)
