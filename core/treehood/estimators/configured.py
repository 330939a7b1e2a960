"""Reading a model's settings: each is checked, and a plugin's name is looked up."""

from collections.abc import Callable, Collection
from numbers import Integral
from typing import Any, ClassVar, TypeVar

import numpy as np

from treehood import registry
from treehood.arrays import once
from treehood.components.base import Component
from treehood.components.leaf import Leaf
from treehood.errors import SettingError, suggest
from treehood.estimators.estimator import Estimator

C = TypeVar("C", bound=Component)


class Configured(Estimator):
    """The part of a `Model` that turns settings into values and plugins, and notes which."""

    answers_by: ClassVar[str | None] = None
    """How the views may explain it: as a "tree", the mean of a "forest", or by "neighbors"."""

    _settings: dict[str, Any]
    """The settings that it was fitted with, components by their exact names."""
    _plugins: dict[str, Any]
    """By setting, the components that it calls to predict. A pickle carries them along."""

    def make_rng(self) -> np.random.Generator:
        """A new generator, from the setting `random_state`."""
        seed: Any = getattr(self, "random_state", 0)
        try:
            is_legacy = isinstance(seed, np.random.RandomState)
            return np.random.default_rng(seed.randint(2**31) if is_legacy else seed)
        except (TypeError, ValueError):
            message = f"random_state is {seed!r}; give a whole number of 0 or more."
            raise SettingError(message) from None

    def _randomness(self) -> Callable[[], np.random.Generator]:
        """The fit's generator, which is made only if something draws from it."""
        return once(self.make_rng)

    def _component(self, record: type[C], setting: str, value: object = None) -> C:
        """The component of a setting (or `value` in its stead), noted for the model file."""
        found = registry.resolve(
            record, getattr(self, setting) if value is None else value, setting, self.task
        )
        self._settings[setting] = registry.exact_name(found)
        is_row_leaf = isinstance(found, Leaf) and found.answer is not None
        if self.answers_by == "neighbors" or is_row_leaf:
            self._plugins[setting] = found if value is None else getattr(self, setting)
        return found

    def _components(self, record: type[C], setting: str) -> tuple[C, ...]:
        found = registry.resolve_all(record, getattr(self, setting), setting, self.task)
        self._settings[setting] = [registry.exact_name(component) for component in found]
        if self.answers_by == "neighbors":
            self._plugins[setting] = found
        return found

    def _option(self, setting: str, options: Collection[str | None]) -> Any:
        value = getattr(self, setting)
        if not (value is None or isinstance(value, str)) or value not in options:
            raise SettingError(f"{setting} is {value!r}. {suggest(str(value), map(str, options))}")
        return value

    def _count(self, setting: str, minimum: int, otherwise: str = "") -> int:
        value = getattr(self, setting)
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
            wanted = f"a whole number of {minimum} or more{otherwise}"
            raise SettingError(f"{setting} is {value!r}; give {wanted}.")
        return int(value)
