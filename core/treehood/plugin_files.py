"""Running a Python file of plugins, as `--plugin` and `components_in` do, and leaving no trace."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType


@contextmanager
def run_file(path: Path) -> Iterator[tuple[ModuleType, set[str]]]:
    """The file's module and, after the block, its name and those of the modules found beside it.

    Python then forgets them all. So two students' `helpers.py` stay apart, and the components
    pickle whole, for other processes.
    """
    module = ModuleType(f"_treehood_file_{path.stem}")
    folder = str(path.absolute().parent)
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    names = {module.__name__}
    before = set(sys.modules)
    is_private = folder not in sys.path
    bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    sys.path.append(folder)
    try:
        # From the source, because cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
        yield module, names
    finally:
        for name in set(sys.modules) - before if is_private else ():
            spec = getattr(sys.modules[name], "__spec__", None)
            place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
            if str(place).startswith(str(Path(folder, name.partition(".")[0]))):
                names.add(name)
        sys.path.remove(folder)
        sys.dont_write_bytecode = bytecode
        for name in names:
            sys.modules.pop(name, None)
