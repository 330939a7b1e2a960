"""From a learner's name and settings, as text or in TOML, to an unfitted estimator."""

import ast
import inspect
import warnings
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import treehood

_WORDS = {"true": True, "false": False, "none": None, "inf": float("inf")}


def literal(text: str) -> Any:
    """A value typed at a command line: a Python literal, or else the text itself.

    >>> literal("3"), literal("[1, 2]"), literal("true"), literal("minkowski(p=3)")
    (3, [1, 2], True, 'minkowski(p=3)')
    """
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def split_commas(text: str) -> list[str]:
    """The items of a list with commas. Those inside brackets or quotes do not count.

    >>> split_commas("gini, tsallis(q=2, base=3)")
    ['gini', 'tsallis(q=2, base=3)']
    """
    items = [""]
    depth = 0
    quote = ""
    for character in text:
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"":
            quote = character
        elif character == "," and not depth:
            items.append("")
            continue
        else:
            depth += (character in "([{") - (character in ")]}")
        items[-1] += character
    return [item.strip() for item in items if item.strip()]


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    """A TOML file's contents, or a `SettingError` that says what is wrong with it."""
    import tomllib

    try:
        return tomllib.loads(Path(path).expanduser().read_text("utf-8-sig"))
    except OSError as error:
        raise treehood.SettingError(f"{path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise treehood.SettingError(
            f'{path} is not TOML: {error}. Write one setting a line, such as criterion = "gini", '
            "with text in quotes."
        ) from None


def tasks_of(learner: Any) -> tuple[str, ...]:
    """The tasks that a learner does, whether it is a name, a recipe or an estimator."""
    if isinstance(learner, str):
        learner = treehood.component("learner", learner)
    if isinstance(learner, treehood.Recipe):
        return learner.tasks
    if hasattr(learner, "task"):
        return (learner.task,)
    is_regressor = type(learner).__name__.endswith("Regressor")
    with suppress(AttributeError):  # scikit-learn's say so themselves, even inside a pipeline
        is_regressor |= learner.__sklearn_tags__().estimator_type == "regressor"
    return ("regression" if is_regressor else "classification",)


def settings_of(model: Any) -> dict[str, Any]:
    """An estimator's settings, or none if it does not tell them."""
    return dict(model.get_params(deep=False)) if hasattr(model, "get_params") else {}


def defaults_of(model: Any) -> dict[str, Any]:
    """The settings that an estimator of its class has when given none."""
    return {name: one.default for name, one in inspect.signature(type(model)).parameters.items()}


def build(
    learner: Any,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Any:
    """A new, unfitted estimator from a name, a recipe or another estimator.

    `seed` and `n_jobs` go only to a learner that takes them, and yield to `settings`.
    """
    settings = dict(settings or {})
    if isinstance(learner, str | treehood.Recipe):
        model = treehood.learner(learner, task, **settings)
    elif hasattr(learner, "fit") and hasattr(learner, "get_params"):
        model = type(learner)(**(settings_of(learner) | settings))
    else:
        raise treehood.SettingError(f"learner is {learner!r}; give a name or an estimator.")
    if task is not None:
        check_methods(model, task)
    takes = settings_of(model).keys() - settings.keys()
    wishes = {"random_state": seed, "n_jobs": n_jobs}
    granted = {key: value for key, value in wishes.items() if key in takes and value is not None}
    return model.set_params(**granted) if granted else model


def check_methods(model: Any, task: str) -> None:
    """Refuse a model that lacks the method by which its task is answered."""
    method = "score_samples" if task == "density" else "predict"
    if not hasattr(model, method):
        gives = "log density" if task == "density" else "answer"
        raise treehood.PluginError(
            f"{type(model).__name__} has no {method}(X), which {task} needs: it gives each row's "
            f"{gives}."
        )
