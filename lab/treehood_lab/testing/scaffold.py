"""`new_plugin`: a package that installs and passes as it stands."""

import keyword
import os
import pkgutil
import re
import shutil
import tempfile
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from string import Template

import treehood
from treehood_lab.catalogue import kind_of

_IN_TEMPLATES = {"np", "treehood", "treehood_lab", "case", "datasets", "model", "X", "y"}
_IN_TEMPLATES |= {"io", "itertools", "json", "KDTree", "float", "len", "list", "min", "range"}


def new_plugin(name: str, kind: str = "criterion", *, folder: str | os.PathLike[str] = ".") -> Path:
    """Write a plugin package into a new folder called `name`, inside `folder`, and give its path.

    Parameters
    ----------
    name : str
        The folder's name. The component gets it too, with underscores for hyphens, and the
        distribution is called `treehood-name`.
    kind : str, default "criterion"
        One of `treehood.KINDS`.
    folder : path, default "."
        Where to make the new folder.
    """
    kind = kind_of(kind)
    component = component_of(name)
    module = f"treehood_{component.lower()}"
    _refuse_taken(component, module, kind)
    home = Path(folder).expanduser() / name
    if home.exists() or home.is_symlink():
        raise treehood.SettingError(f"{home} is there already. Choose another name, or move it.")
    if not home.parent.is_dir():
        raise treehood.SettingError(f"There is no folder {home.parent}. Make it first.")
    words = {"name": component, "module": module, "package": module.replace("_", "-")}
    record = treehood.KINDS[kind]
    words |= {"kind": kind, "noun": record.noun, "hook": record.hook}
    words["command"] = first_command(kind, component)
    source, test, _ = _parts(kind)
    texts = {
        "pyproject.toml": _template("pyproject"),
        "README.md": _template("readme"),
        f"src/{module}/__init__.py": source + _template("hook"),
        f"tests/test_{component}.py": _template("test") + test,
    }
    draft = Path(tempfile.mkdtemp(prefix=".new-plugin-", dir=home.parent))
    try:
        for path, text in texts.items():
            (draft / name / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / name / path).write_text(Template(text).substitute(words), "utf-8")
        (draft / name).rename(home)
    finally:
        shutil.rmtree(draft)
    return home


def first_command(kind: str, component: str) -> str:
    """A command that puts a new component to use."""
    return Template(_parts(kind)[2].strip()).substitute(name=component)


def component_of(name: str) -> str:
    """The component's name, from the package's."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*", name) or len(name) > 60:
        raise treehood.SettingError(
            f"A plugin cannot be called {name[:80]!r}. Give up to 60 letters and digits, with "
            "single - or _ between words, as in my_criterion. --folder says where it goes."
        )
    return re.sub("^treehood_", "", name.replace("-", "_"))


def _refuse_taken(component: str, module: str, kind: str) -> None:
    built_in = [c for c in treehood.plugins() if c.provider == "treehood"]
    if not component.isidentifier() or keyword.iskeyword(component) or component in _IN_TEMPLATES:
        why = "Python, or the package's own code, cannot take that name"
    elif module in _find_own_modules():
        why = "a module of treehood has that name"
    elif any(c.kind == kind and component in (c.name, *c.aliases) for c in built_in):
        why = "a built-in has that name, and would keep it"
    else:
        return
    raise treehood.SettingError(
        f"A plugin cannot be called {component!r}: {why}. Try my_{component}."
    )


def _find_own_modules() -> set[str]:
    """treehood's packages as installed, and those that its entry points' names stand for."""
    modules = set()
    own = distribution("treehood")
    for entry in own.entry_points:
        modules.add(entry.module.partition(".")[0])
        modules.add(f"treehood_{entry.name.partition('.')[0]}")
    for path in own.files or ():
        modules.add(path.parts[0])
        if path.suffix == ".pth":  # an editable install lists the folders that hold its packages
            folders = path.read_text().splitlines()
            modules.update(module.name for module in pkgutil.iter_modules(folders))
    return modules


def _parts(kind: str) -> list[str]:
    """A kind's template holds the source, the body of a test and a command to try."""
    return re.split("(?m)^# (?:test|try)\n", _template(kind))


def _template(name: str) -> str:
    return files(__package__).joinpath("templates", f"{name}.txt").read_text("utf-8")
