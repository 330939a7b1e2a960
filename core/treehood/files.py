"""Writing a file whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def replacing(path: str | os.PathLike[str], *, binary: bool = False) -> Iterator[IO[Any]]:
    """An open file that takes the place of `path`, if the `with` block ends well.

    Parameters
    ----------
    path : str or path
        `~` is the home folder. A link is followed, and an old file's permissions are kept. A pipe
        or a device cannot be replaced, so it is written to.
    binary : bool, default False
        Whether bytes are written, or UTF-8 text.
    """
    target = Path(os.path.expanduser(path))
    how: dict[str, Any] = {"mode": "wb"}
    if not binary:
        how = {"mode": "w", "encoding": "utf-8", "newline": ""}
    if target.exists() and not target.is_file():
        with target.open(**how) as stream:
            yield stream
        return
    target = Path(os.path.realpath(target))
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.tmp")
    draft.touch(exist_ok=False)
    try:
        with draft.open(**how) as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
