"""`plugins`: what is installed or loaded, and what is broken."""

import inspect
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import attrs

import treehood
from treehood.text import printable
from treehood_lab.outputs.document import Document, Row, TextBlock, verbatim
from treehood_lab.outputs.text import wrapped

_WIDEST = 34
"""A longer signature has a line to itself."""


@attrs.frozen(repr=False)
class Catalogue(Document):
    """Components by kind and name, and the plugins that are broken or clash."""

    components: tuple[treehood.Component, ...]
    problems: tuple[Any, ...]

    def rows(self) -> list[Row]:
        """A row for each component."""
        return [
            {
                "kind": component.kind,
                "name": component.name,
                "aliases": list(component.aliases),
                "parameters": _parameters(component),
                "summary": component.summary,
                "provider": component.provider,
            }
            for component in self.components
        ]

    def blocks(self) -> Iterator[TextBlock]:
        signatures = (len(_signature(component)) for component in self.components)
        width = max((size for size in signatures if size <= _WIDEST), default=0)
        providers = max((len(str(c.provider)) for c in self.components), default=0)
        for kind, group in groupby(self.components, lambda component: component.kind):
            lines = [heading(kind)]
            for component in group:
                signature = _signature(component)
                if len(signature) > width:
                    lines.append(f"  {signature}")
                    signature = ""
                margin = f"  {signature:<{width}}  {printable(component.provider):<{providers}}  "
                lines.append(wrapped(_summary(component), margin))
            yield verbatim("\n".join(lines))
        if self.problems:
            faults = (f"{p.name} (from {p.provider}): {p.message}" for p in self.problems)
            yield verbatim("\n".join(["Broken or clashing", *(wrapped(f, "  ") for f in faults)]))


def plugins(kind: str | None = None) -> Catalogue:
    """The components of every kind, or of one, with their parameters, summaries and providers.

    Parameters
    ----------
    kind : str, optional
        Only this kind, such as "distances".

    Returns
    -------
    Catalogue

    Examples
    --------
    >>> next(row for row in plugins("distances").rows() if row["name"] == "minkowski")["provider"]
    'treehood'
    """
    kind = None if kind is None else kind_of(kind)
    return Catalogue(tuple(treehood.plugins(kind)), tuple(treehood.plugin_problems()))


def kind_of(text: str) -> str:
    """The kind that a user means, who may write its name, its plural or a setting that takes it.

    >>> kind_of("Tie-breakers"), kind_of("pruning"), kind_of("ties")
    ('tie_breaker', 'pruner', 'tie_breaker')
    """
    word = _joined(text)
    for kind, record in treehood.KINDS.items():
        last_words = [setting.rpartition("_")[2] for setting in record.settings]
        if word in (kind, _joined(record.plural), *record.settings, *last_words):
            return kind
    treehood.plugins(word)  # refuses it, and lists the kinds
    return word


def heading(kind: str) -> str:
    """The kind's plural, and the flags that take it."""
    record = treehood.KINDS[kind]
    flags = ", ".join(f"--{setting.replace('_', '-')}" for setting in record.settings)
    return record.plural.capitalize() + (f" ({flags})" if flags else "")


def _joined(words: str) -> str:
    return words.strip().lower().replace(" ", "_").replace("-", "_")


def _parameters(component: treehood.Component) -> str:
    values = {**component.defaults, **component.params}
    return ", ".join(
        name if value is inspect.Parameter.empty else f"{name}={value!r}"
        for name, value in values.items()
    )


def _signature(component: treehood.Component) -> str:
    parameters = _parameters(component)
    return printable(f"{component.name}({parameters})" if parameters else component.name)


def _summary(component: treehood.Component) -> str:
    aliases = f" Also called {', '.join(component.aliases)}." if component.aliases else ""
    return (component.summary or "(no docstring)") + aliases
