"""From what the user typed to components, and from a reference to its counterpart."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import treehood
from treehood import Component
from treehood_lab.catalogue import kind_of
from treehood_lab.testing.key import Key, decorator_of
from treehood_lab.testing.results import Fault

Target = str | os.PathLike[str] | Component | type
Reference = Key | Component

_NAME = re.compile(r"\s*(?:(?P<kind>[\w -]+):)?(?P<spec>(?:[\w.-]+/)?(?P<name>[\w.-]*).*)", re.S)


class Listed(NamedTuple):
    """What a child process says of a component that it holds."""

    place: int
    kind: str
    name: str
    aliases: Sequence[str]
    spec: str


class Pair(NamedTuple):
    """What is to be checked. One of the two may be absent."""

    component: Component | Listed | None
    reference: Reference | None

    @property
    def heading(self) -> tuple[str, str, str]:
        """The `kind`, `name` and `part` of its result."""
        reference = self.reference
        lead = self.component or reference
        assert lead is not None
        return lead.kind, lead.spec, f"{reference.kind}:{reference.name}" if reference else ""


def is_file(target: Target) -> bool:
    if isinstance(target, str):
        return target.endswith((".py", ".ipynb", ".json"))
    if not isinstance(target, os.PathLike | Component | type):
        raise treehood.SettingError(
            f"Cannot check {target!r}. Give a name, a .py file, or a function that has one of "
            "treehood's decorators."
        )
    return isinstance(target, os.PathLike)


def named(target: Any) -> list[Component]:
    """What `[KIND:]NAME` stands for: components of any kind, a package's, or with no name all."""
    if isinstance(target, Component):
        return [target]
    if isinstance(target, type):
        return [_record_of(target)]
    parts = _NAME.fullmatch(target)
    assert parts is not None
    if Path(target[:200]).is_dir() and not re.fullmatch(r"[\w-]+", target):
        raise treehood.SettingError(f"{target} is a folder. Name the .py files in it.")
    known = treehood.plugins(parts["kind"] and kind_of(parts["kind"]))
    if not parts["spec"]:
        return known
    kinds = dict.fromkeys(c.kind for c in known if parts["name"] in _names(c))
    if kinds:
        return [treehood.component(kind, parts["spec"]) for kind in kinds]
    package = [c for c in known if is_package(c.provider, parts["spec"])]
    if package:
        return package
    if parts["kind"]:
        return [treehood.component(kind_of(parts["kind"]), parts["spec"])]
    near = difflib.get_close_matches(parts["name"][:100], {n for c in known for n in _names(c)})
    broken = [
        f"\nThe package {problem.provider} has a problem: {problem.message}"
        for problem in treehood.plugin_problems()
    ]
    raise treehood.SettingError(
        f"There is no component or package {target[:80]!r}; a file's name ends in .py or .ipynb. "
        + (f"Did you mean {' or '.join(map(repr, near))}?" if near else "See treehood plugins.")
        + "".join(broken)
    )


def reference_named(target: Any) -> Component:
    """One component. A name means the installed one, even where a student's has taken its place."""
    found = named(target)
    if len(found) != 1:
        options = " or ".join(f"{c.kind}:{c.name}" for c in found[:3])
        raise treehood.SettingError(f"The reference {target!r} could be several. Write {options}.")
    if isinstance(target, str) and found[0].provider == "local" and "local/" not in target:
        for other in treehood.plugins(found[0].kind):
            if other.provider != "local" and found[0].name in _names(other):
                return other.with_params(**found[0].params)
    return found[0]


def is_package(provider: str | None, text: str) -> bool:
    one, other = (re.sub("[_.]", "-", str(name)).lower() for name in (provider, text))
    return provider is not None and one == other


def paired(
    components: Sequence[Component | Listed], references: Sequence[Reference]
) -> Iterator[Pair]:
    """By kind and name. A reference that was given by name also takes the only one of its kind."""
    left = list(components)
    for reference in references:
        alike = [c for c in components if c.kind == reference.kind]
        matches = [c for c in alike if c.name == reference.name]
        matches = matches or [c for c in alike if set(_names(c)) & set(_names(reference))]
        is_alone = sum(r.kind == reference.kind for r in references) == 1
        if not matches and len(alike) == 1 and is_alone and reference.provider is not None:
            matches = alike
        left = [c for c in left if not any(c is match for match in matches[:1])]
        yield from [Pair(match, reference) for match in matches[:1]] or [Pair(None, reference)]
    yield from (Pair(component, None) for component in left)


def missing(reference: Reference, components: Sequence[Listed], errors: Sequence[str]) -> Fault:
    """Why nothing was paired with a reference. `errors` are those of a notebook's cells."""
    decorator = reference.decorator if isinstance(reference, Key) else decorator_of(reference)
    advice = f"Define {reference.name}, with {decorator} above it."
    alike = [c.name for c in components if c.kind == reference.kind]
    others = [treehood.KINDS[c.kind].noun for c in components if c.name == reference.name]
    near = difflib.get_close_matches(reference.name, alike, n=1, cutoff=0.8)
    if others:
        advice = f"It is there as a {others[0]}. Decorate it with {decorator}."
    elif near:
        advice = f"Is {near[0]!r} meant? The names must be the same."
    problem = f"There is no {treehood.KINDS[reference.kind].noun} {reference.name!r}."
    return Fault("\n".join([problem, *errors]), "", advice, "missing")


def in_order(pairs: Sequence[Pair]) -> list[Pair]:
    """Learners and models last, since checking one registers what it may name."""
    return sorted(pairs, key=lambda pair: pair.heading[0] in ("learner", "model"))


def _record_of(model: type) -> Component:
    """A model class as a component. It is registered, if need be, since a file must name it."""

    def find() -> Component | None:
        package = model.__module__.partition(".")[0]
        near: Any = [c for c in treehood.plugins("model") if c.__module__.startswith(package)]
        return next((c for c in near if c.load() is model), None)

    if find() is None:
        treehood.register(model)
    found = find()
    assert found is not None
    return found


def _names(component: Reference | Listed) -> tuple[str, ...]:
    return component.name, *component.aliases
