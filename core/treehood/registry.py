"""Components by name: those that are installed, and those that the user has registered."""

import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from treehood import discovery, specs
from treehood.components.backend import Backend
from treehood.components.base import Component
from treehood.components.model_class import as_component
from treehood.discovery import Problem
from treehood.errors import PluginError, SettingError, suggest, warn
from treehood.hookspecs import KINDS

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

C = TypeVar("C", bound=Component)
R = TypeVar("R", bound=Component | type)

BUILT_IN = "treehood"
LOCAL = "local"

_OUR_NAMES = {
    ("criterion", "squared_error"): "variance",
    ("criterion", "friedman_mse"): "a variant of variance",
    ("criterion", "log_loss"): "entropy",
    ("vote", "distance"): "inverse_distance",
    ("vote", "uniform"): "majority",
}
"""By kind, and scikit-learn's name for a plugin."""


class Registry:
    """All known components. An installed plugin is loaded once, when it may first be needed."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: list[EntryPoint] | None = None
        self._installed: list[Component] = []
        self._backends: list[Backend] = []
        self._has_all_backends = False
        self._local: dict[tuple[str, str], Component] = {}
        self._broken: list[Problem] = []
        self._found: dict[tuple[str, str], Component] = {}

    def register(self, component: Component) -> None:
        component = attrs.evolve(component, provider=LOCAL)
        with self._lock:
            names = _names(component)
            hidden = [c for name in names for c in self._offers(component.kind, name)]
            self._local[component.kind, component.name] = component
            self._found.clear()
        hidden = [c for c in hidden if c.provider != LOCAL and c.function != component.function]
        if hidden:
            warn(
                f"Your {component.noun} {component.name!r} now runs in place of the installed "
                f'one, which is still there as "{hidden[0].provider}/{hidden[0].name}".'
            )

    def find(self, kind: str, text: str) -> Component:
        known = self._found.get((kind, text))
        if known is not None:
            return known
        spec = specs.parse_name(text)
        with self._lock:
            is_settled = self._discover(kind)
            found = self._choose(kind, spec)
            if spec.args or spec.kwargs:
                found = found.with_params(*spec.args, **spec.kwargs)
            if len(self._found) > 1000:
                self._found.clear()
            if is_settled:
                self._found[kind, text] = found
        return found

    def everything(self, kind: str | None = None) -> list[Component]:
        with self._lock:
            self._discover(kind)
            return [c for c in (*self._local.values(), *self._installed) if kind in (None, c.kind)]

    def backends(self) -> list[Backend]:
        if not self._has_all_backends:
            with self._lock:
                self._has_all_backends = self._discover("backend")
        return self._backends

    def problems(self) -> list[Problem]:
        offers: dict[tuple[str, str], list[Component]] = {}
        for offer in self.everything():
            for name in _names(offer) if offer.provider != LOCAL else ():
                offers.setdefault((offer.kind, name), []).append(offer)
        clashes = [
            Problem(str(offer.provider), name, _clash(name, rivals))
            for (_, name), rivals in offers.items()
            for offer in rivals
            if len(rivals) > 1 and offer.provider != BUILT_IN
        ]
        return self._broken + clashes

    def _discover(self, kind: str | None) -> bool:
        """Load what may offer that kind. False if some must wait, being in mid-import."""
        if self._waiting is None:
            self._waiting = discovery.installed()
        wanted = [entry for entry in self._waiting if discovery.may_offer(entry, kind)]
        for entry in wanted:
            if entry in self._waiting and not discovery.is_importing(entry):
                self._waiting.remove(entry)  # first, since loading may look a name up in turn
                loaded = discovery.load(entry)
                if isinstance(loaded, Problem):
                    self._broken.append(loaded)
                else:
                    self._add(loaded, is_built_in=discovery.find_provider(entry) == BUILT_IN)
                self._found.clear()
        return not any(entry in self._waiting for entry in wanted)

    def _add(self, offers: list[Component | Backend], is_built_in: bool) -> None:
        for offer in offers:
            if isinstance(offer, Backend):
                # Another package's is asked first, so that it can take a built-in's place.
                self._backends.insert(len(self._backends) if is_built_in else 0, offer)
            elif offer not in self._installed:
                self._installed.append(offer)

    def _offers(self, kind: str, name: str) -> list[Component]:
        self._discover(kind)
        both = [*reversed(self._local.values()), *self._installed]
        return [offer for offer in both if offer.kind == kind and name in _names(offer)]

    def _choose(self, kind: str, spec: specs.Spec) -> Component:
        offers = self._offers(kind, spec.name)
        if spec.provider is not None:
            offers = [offer for offer in offers if _same(offer.provider, spec.provider)]
        if not offers and kind == "learner" and self._offers("model", spec.name):
            model: Any = self._choose("model", spec)  # a model's class is a learner by its own name
            return model.as_recipe()  # type: ignore[no-any-return]
        if not offers:
            raise self._unknown(kind, spec)
        for provider in (LOCAL, BUILT_IN):
            for offer in offers:
                if offer.provider == provider:
                    return offer
        if len(offers) > 1:
            raise PluginError(_clash(spec.name, offers))
        return offers[0]

    def _unknown(self, kind: str, spec: specs.Spec) -> SettingError:
        everything = self.everything()
        known = sorted({name for c in everything if c.kind == kind for name in _names(c)})
        noun = KINDS[kind].noun
        if spec.provider is None:
            message = f"There is no {noun} {spec.name[:80]!r}. "
            others = [c.noun for c in everything if spec.name in _names(c)]
            if others:
                message += f"That is the name of a {others[0]}. "
            ours = _OUR_NAMES.get((kind, spec.name))
            if ours:
                message += f"That is scikit-learn's name for {ours}. "
        elif spec.provider == LOCAL:
            message = (
                f"The {noun} {spec.name!r} came from your own code. Load it again with "
                "--plugin FILE, or with treehood.register in Python. "
            )
        else:
            message = (
                f"No {noun} {spec.name[:80]!r} comes from {spec.provider[:80]!r} here. "
                "Install the package of that name, or a version of it that has one. "
            )
        message += suggest(spec.name, known)
        for problem in self._broken:
            message += (
                f"\nThe plugin {problem.name!r} of the package {problem.provider} is broken: "
            )
            message += problem.message
        return SettingError(message)


def _names(component: Component) -> tuple[str, ...]:
    return (component.name, *component.aliases)


def _same(provider: str | None, written: str) -> bool:
    """Package names are equal whatever their case, and whichever of - _ . they use."""
    alike = str.maketrans("_.", "--")
    return str(provider).lower().translate(alike) == written.lower().translate(alike)


def _clash(name: str, rivals: list[Component]) -> str:
    providers = sorted(str(rival.provider) for rival in rivals)
    exact = " or ".join(f'"{provider}/{name}"' for provider in providers)
    kept = " The bare name means the built-in." if BUILT_IN in providers else ""
    return (
        f"The {rivals[0].noun} {name!r} comes from {' and '.join(providers)}.{kept} Write {exact}."
    )


_registry = Registry()


def register(component: R) -> R:
    """Make a plugin known by name in this process, over any installed one of that name.

    Parameters
    ----------
    component : Component or class
        A function under one of treehood's decorators, or a class under `@treehood.model()`. It is
        returned, so that `register` can be a decorator too.
    """
    record = as_component(component)
    if not isinstance(record, Component):
        raise PluginError(
            f"register takes a component, not {component!r}. Decorate the function first, "
            "with @treehood.impurity() or another of treehood's decorators."
        )
    _registry.register(record)
    return component


def plugins(kind: str | None = None) -> list[Component]:
    """The plugins that are built in, installed or registered, by kind and then name.

    Parameters
    ----------
    kind : str, optional
        One of `KINDS`, such as "criterion". By default, all.
    """
    found = _registry.everything(None if kind is None else _record(kind).kind)
    kinds = list(KINDS)
    return sorted(found, key=lambda c: (kinds.index(c.kind), c.name, str(c.provider)))


def plugin_problems() -> list[Problem]:
    """The installed plugins that are broken, and the names that clash."""
    return _registry.problems()


def ask_backends(member: str, *arguments: Any) -> Any:
    """The first result that a backend's function of that name gives, or None if all decline."""
    for backend in _registry.backends():
        result = backend.ask(member, *arguments)
        if result is not None:
            return result
    return None


def component(kind: str, name: str) -> Any:
    """The plugin of that name, which can then be called as its function can.

    Parameters
    ----------
    kind : str
        One of `KINDS`, such as "criterion" or "distance".
    name : str
        Such as "gini", "minkowski(p=3)" or, to say whose it is, "my-package/gini".
    """
    return _registry.find(_record(kind).kind, name)


def resolve(record: type[C], value: object, setting: str, task: str | None = None) -> C:
    """The component that a setting names or holds, ready to be called for that task."""
    found = _registry.find(record.kind, value) if isinstance(value, str) else value
    if isinstance(found, record):
        if task is not None and found.task not in (task, "any"):
            fitting = [c.name for c in plugins(record.kind) if c.task in (task, "any")]
            raise SettingError(
                f"{found.title} is for {found.task}, but this is {task}. "
                f"Choose from {', '.join(fitting)}."
            )
        return found.require_params()
    if isinstance(found, Component):
        raise SettingError(f"{setting} was given the {found.noun} {found.name!r}: the wrong kind.")
    if callable(found):
        raise SettingError(
            f"{setting} was given a bare function. Decorate it with {record.decorators}."
        )
    known = suggest("", [c.name for c in plugins(record.kind)])
    raise SettingError(f"{setting} is {value!r}; give a name or a component. {known}")


def resolve_all(
    record: type[C], values: object, setting: str, task: str | None = None
) -> tuple[C, ...]:
    """The components of a setting that takes none, one or several."""
    if values is None:
        return ()
    several = isinstance(values, Iterable) and not isinstance(values, str)
    items: Any = values if several else [values]
    return tuple(resolve(record, value, setting, task) for value in items)


def exact_name(component: Component) -> str:
    """`provider/name(arguments)`, as a model file has it."""
    provider = component.provider
    if provider is None:
        known = _registry.everything(component.kind)
        offers = (c.provider for c in known if c.function is component.function)
        provider = min(offers, key=lambda name: name == LOCAL, default=LOCAL)
    return f"{provider}/{component.spec}"


def _record(kind: str) -> type[Component]:
    if kind not in KINDS:
        raise SettingError(f"There is no kind {kind!r}. {suggest(kind, KINDS)}")
    return KINDS[kind]
