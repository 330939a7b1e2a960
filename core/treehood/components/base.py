"""The record that a decorator makes of a function: named, frozen and still callable."""

import inspect
import pickle
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache, update_wrapper
from importlib import import_module
from types import MappingProxyType
from typing import Any, ClassVar, Concatenate, Literal, NamedTuple, ParamSpec, Self, TypeVar, cast

import attrs
import numpy as np

from treehood.errors import PluginError, SettingError, TreehoodError, describe, last_line, suggest

Function = Callable[..., Any]
Claim = bool | Callable[..., bool]
"""A declared property: a constant, or a function of the parameters that it names."""

Task = Literal["classification", "regression", "any"]

REQUIRED = inspect.Parameter.empty


def _plain(value: Any) -> Any:
    """NumPy values as Python's own, so that a parameter can be written as a literal."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return value


def _frozen(params: Mapping[str, Any]) -> Mapping[str, Any]:
    return MappingProxyType(_plain(params))


def to_tuple(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(names)  # attrs takes milliseconds to read the signature of `tuple` itself


@lru_cache(maxsize=1024)
def _signature(function: Function) -> tuple[inspect.Parameter, ...]:
    try:
        return tuple(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # written in C, so assume that it takes the leading inputs
        return (inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL),)


def _can_take_input(argument: inspect.Parameter) -> bool:
    """After the `*`, or with a value of its own, the name means what the plugin's author meant."""
    has_value = argument.default is not REQUIRED and argument.default is not None
    return argument.kind is not argument.KEYWORD_ONLY and not has_value


@lru_cache(maxsize=1024)
def _wiring(
    function: Function, leading: tuple[str, ...], named: tuple[str, ...], offered: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What to pass to `function` by position, and what by keyword."""
    waiting = list(leading)
    positional: list[str] = []
    keywords: list[str] = []
    passed_over = False  # once an argument keeps its default, later ones must go by keyword
    for argument in _signature(function):
        is_offered = argument.name in offered and not waiting and _can_take_input(argument)
        if argument.kind is argument.VAR_POSITIONAL:
            positional += waiting
        elif argument.kind is argument.VAR_KEYWORD:
            continue
        elif argument.name in named or is_offered:
            by_name = passed_over or argument.kind is argument.KEYWORD_ONLY
            (keywords if by_name else positional).append(argument.name)
        elif waiting and argument.kind is not argument.KEYWORD_ONLY:
            positional.append(waiting.pop(0))
        elif argument.default is not REQUIRED:
            passed_over = True
        else:
            raise LookupError(argument.name)
    return tuple(positional), tuple(keywords)


@attrs.frozen(slots=False, eq=False, repr=False)
class Component:
    """A named function with its parameters, and the properties that it declares.

    The decorators make these. Each kind is a subclass, whose class variables are all that others
    need to know of the kind.

    The function names only the inputs that it needs. Its leading inputs come first, under any
    names. Any other input is named after those and before the `*`. Arguments after the `*` are its
    parameters, even where one has an input's name.
    """

    kind: ClassVar[str]
    noun: ClassVar[str] = "component"
    """The kind, in words."""
    plural: ClassVar[str]
    hook: ClassVar[str]
    settings: ClassVar[tuple[str, ...]]
    """The settings that take one. Each has a flag of the same name."""
    decorators: ClassVar[str]
    """How to make one, as the end of the sentence "Decorate it with ..."."""
    leading: ClassVar[tuple[str, ...]]
    """The inputs that come first, under any name."""
    optional: ClassVar[tuple[str, ...]] = ()
    """The inputs that a function gets by naming them, anywhere among its arguments."""
    offered: ClassVar[tuple[str, ...]] = ()
    """The inputs that it gets by naming them after the leading ones and before the `*`.

    New inputs go here, so that a published plugin's parameter of the same name stays a parameter.
    """

    function: Function
    """The function that was decorated."""
    name: str = attrs.field(default=None, kw_only=True)
    """By default, the function's own."""
    aliases: tuple[str, ...] = attrs.field(default=(), converter=to_tuple, kw_only=True)
    """Other names for it."""
    task: Task = attrs.field(default="any", kw_only=True)
    """The task that it serves, or "any"."""
    params: Mapping[str, Any] = attrs.field(factory=dict, converter=_frozen, kw_only=True)
    """The parameters that were set. The others keep their `defaults`."""
    provider: str | None = attrs.field(default=None, kw_only=True)
    """The package that supplies it, once it has come through the registry."""

    def __attrs_post_init__(self) -> None:
        vars(self)["name"] = self.name or getattr(self.function, "__name__", None)
        for name in (self.name, *self.aliases):
            if not (isinstance(name, str) and name.isidentifier()):
                raise PluginError(
                    f"A {self.noun} cannot be called {name!r}. Write it with def, or give the "
                    "decorator name=, a word of letters, digits and underscores."
                )
        if self.task not in ("classification", "regression", "any"):
            raise PluginError(
                f"{self.title} declares task={self.task!r}; "
                "write 'classification', 'regression' or 'any'."
            )
        # It takes the function's name and docstring, for help() and doctest.
        facade = update_wrapper(lambda: None, self.function, updated=())
        for field in ("__module__", "__name__", "__qualname__", "__doc__", "__wrapped__"):
            vars(self)[field] = getattr(facade, field)
        _ = self.inputs  # a wrong argument name fails where the function is written

    @property
    def title(self) -> str:
        """How messages refer to it."""
        source = f" (from {self.provider})" if self.provider not in (None, "treehood") else ""
        return f"The {self.noun} {self.name!r}{source}"

    @property
    def summary(self) -> str:
        """The first paragraph of its docstring."""
        return " ".join(inspect.cleandoc(self.__doc__ or "").split("\n\n")[0].split())

    @cached_property
    def defaults(self) -> Mapping[str, Any]:
        """Every parameter in order, with `inspect.Parameter.empty` where it has no default."""
        return MappingProxyType(
            {
                argument.name: argument.default
                for argument in _signature(self.function)
                if argument.kind is argument.KEYWORD_ONLY and argument.name not in self.optional
            }
        )

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The inputs that the function asks for."""
        positional, keywords = self._wire(self.function, self.leading, self.optional)
        return tuple(name for name in positional + keywords if name not in self.defaults)

    @cached_property
    def spec(self) -> str:
        """The `"name(arguments)"` string that stands for it."""
        given = ", ".join(f"{k}={self.params[k]!r}" for k in self.defaults if k in self.params)
        return f"{self.name}({given})" if given else self.name

    def with_params(self, /, *values: Any, **named: Any) -> Self:
        """A copy with parameters set. Positional ones bind in the order declared."""
        known = list(self.defaults)
        if len(values) > len(known):
            takes = f"at most {len(known)} ({', '.join(known)})" if known else "none"
            raise SettingError(
                f"{self.title} was given {len(values)} parameters; it takes {takes}."
            )
        given = dict(zip(known, values, strict=False))
        for name in named:
            if name in given:
                raise SettingError(f"{self.title} was given {name} twice.")
            if name not in known:
                raise SettingError(
                    f"{self.title} has no parameter {name!r}. {suggest(name, known)} "
                    "(Parameters are the arguments after the * in a function's signature.)"
                )
        given |= named
        for argument in _signature(self.function):
            value = _plain(given.get(argument.name, False))
            if argument.annotation in (bool, "bool") and value not in (True, False):
                raise SettingError(  # or "no" would be taken for true
                    f"{self.title} was given {argument.name}={value!r}; write True or False."
                )
        return attrs.evolve(self, params={**self.params, **given})

    def declared(self, name: str) -> Any:
        """The value of a declared property, at these parameters."""
        claim = getattr(self, name)
        return self.run(claim) if callable(claim) else claim

    def apply(self, **inputs: Any) -> Any:
        """Call the function with those of the named inputs that it asks for."""
        return self._bound(inputs)

    def run(self, function: Function, /, *leading: Any, **inputs: Any) -> Any:
        """Call a function that it declares, with the inputs and parameters that that one names."""
        first = {f"input {place + 1}": value for place, value in enumerate(leading)}
        call = self.bind(function, tuple(first), tuple(inputs))
        with self.guard():
            return call(first | inputs)

    def bind(
        self,
        function: Function | None = None,
        leading: tuple[str, ...] = (),
        optional: tuple[str, ...] = (),
    ) -> Callable[[Mapping[str, Any]], Any]:
        """The function, or one that it declares, as a function of a mapping of inputs."""
        if function is None:
            return self._bound
        positional, keywords = self._wire(function, leading, optional)
        values = self._values
        kept = {name: values[name] for name in self.offered if name in values}

        def call(inputs: Mapping[str, Any]) -> Any:
            known = {**values, **inputs, **kept}
            try:
                return function(*[known[k] for k in positional], **{k: known[k] for k in keywords})
            except SystemExit as error:  # or the user's program would end, and seem to succeed
                raise self.failure(error) from error

        return call

    def asks(self, function: Function | None, name: str) -> bool:
        """Whether a function that it declares names that input."""
        return function is not None and any(a.name == name for a in _signature(function))

    def guard(self) -> "_Guard":
        """Run the plugin's code in this block. An exception or `sys.exit` becomes its `failure`."""
        return _Guard(self)

    def failure(self, error: BaseException) -> PluginError:
        """An exception from the plugin's code, with the plugin's name and the line."""
        source = getattr(getattr(self.function, "__code__", None), "co_filename", None)
        line = last_line(error, source)
        place = f" at {source}, line {line}" if line else ""
        hint = " Inputs are read-only: work on a copy." if "read-only" in str(error) else ""
        return PluginError(f"{self.title} failed{place}: {describe(error)}.{hint}")

    def require_params(self) -> Self:
        """Itself, unless a parameter that has no default is still unset."""
        _ = self._values
        return self

    @cached_property
    def _bound(self) -> Callable[[Mapping[str, Any]], Any]:
        return self.bind(self.function, self.leading, self.optional)

    @cached_property
    def _values(self) -> Mapping[str, Any]:
        values = {**self.defaults, **self.params}
        for name, value in values.items():
            if value is REQUIRED:
                raise SettingError(f'{self.title} needs a value: write "{self.name}({name}=...)".')
        return values

    def _wire(
        self, function: Function, leading: tuple[str, ...], optional: tuple[str, ...]
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        offered = self.offered if function is self.function else ()
        try:
            return _wiring(function, leading, (*optional, *self.defaults), offered)
        except LookupError as unknown:
            inputs = ", ".join((*leading, *optional, *offered)) or "only its parameters"
            raise PluginError(
                f"{self.title} has an argument {unknown} that nothing supplies. It can take "
                f"{inputs}. Parameters go after a *, as in def {self.name}(..., *, q=1)."
            ) from None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **{**self.params, **kwargs})

    def __repr__(self) -> str:
        return f"<{self.noun} {self.spec}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return False
        if (other.function, other.spec) != (self.function, self.spec):
            return False
        # One function may be declared twice, as a shape for numbers and as one for categories.
        return other is self or self._list_declarations() == other._list_declarations()

    def _list_declarations(self) -> list[object]:
        """The words, numbers and flags that its kind lets it declare."""
        fields = attrs.fields(type(self))[len(attrs.fields(Component)) :]
        claims = [getattr(self, field.name) for field in fields]
        return [claim for claim in claims if isinstance(claim, str | int)]

    def __hash__(self) -> int:
        return hash((self.function, self.spec))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """By name where a module holds it; whole where it was written in a script or notebook."""
        module = self.__module__
        name = self.__dict__["__qualname__"]
        home = getattr(sys.modules.get(module), name, None)
        if module != "__main__" and isinstance(home, Component) and home.function is self.function:
            return _imported, (module, name, dict(self.params), self.provider)
        import cloudpickle

        fields = attrs.asdict(self, recurse=False) | {"params": dict(self.params)}
        return _rebuilt, (type(self), cloudpickle.dumps(fields))


class _Guard(NamedTuple):
    component: Component

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, (Exception, SystemExit)) and not isinstance(error, TreehoodError):
            raise self.component.failure(error) from error


def _imported(module: str, name: str, params: dict[str, Any], provider: str | None) -> Any:
    try:
        home = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise PluginError(
            f"The plugin {name!r} cannot be imported in this process ({error}). "
            f"Install {provider or module} here too."
        ) from error
    return attrs.evolve(home, params=params, provider=provider)


def _rebuilt(kind: Callable[..., Component], fields: bytes) -> Component:
    return kind(**pickle.loads(fields))


C = TypeVar("C", bound=Component)
P = ParamSpec("P")

_SHARED_KEYWORDS = {
    "name": "name : str\n    What settings call it. By default, the function's own name.\n",
    "aliases": "aliases : list of str\n    Other names for it.\n",
    "task": (
        'task : {"classification", "regression", "any"}\n'
        "    The task that it serves. It is refused in the other one.\n"
    ),
}


def make_decorator(
    record: Callable[Concatenate[Function, P], C], name: str
) -> Callable[P, Callable[[Function], C]]:
    """The decorator of a kind. Its keywords are the record's fields, and its help the record's."""
    kind: Any = record

    def declare(_: None = None, /, **declared: Any) -> Function:
        require_brackets(_)
        return lambda function: kind(function=function, **declared)

    own = inspect.signature(declare)
    fields = _signature(kind.__init__)
    hidden = ("self", "function", "params", "provider", "is_impurity")
    shown = [own.parameters["_"], *(field for field in fields if field.name not in hidden)]
    declare.__signature__ = own.replace(parameters=shown)  # type: ignore[attr-defined]
    declare.__name__ = declare.__qualname__ = name
    declare.__doc__ = _add_shared_keywords(record.__doc__ or "", [field.name for field in shown])
    declare.__module__ = record.__module__
    return cast(Function, declare)


def _add_shared_keywords(docstring: str, keywords: list[str]) -> str:
    """List first, under Parameters, those keywords that the kind does not describe itself."""
    heading = "Parameters\n----------\n"
    summary, _, own = inspect.cleandoc(docstring).partition(heading)
    shared = [
        entry
        for name, entry in _SHARED_KEYWORDS.items()
        if name in keywords and f"\n{name} : " not in f"\n{own}"
    ]
    return f"{summary.rstrip()}\n\n{heading}{''.join(shared)}{own}"


def require_brackets(misplaced: object) -> None:
    """Without its brackets, a decorator is handed the function where it expects nothing."""
    if misplaced is not None:
        raise PluginError(
            "treehood's decorators are written with brackets, and take only keywords: "
            "@treehood.impurity(), not @treehood.impurity."
        )
