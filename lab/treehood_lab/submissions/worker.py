"""The program that a `Child` runs: it takes pickled calls, and replies in lines of JSON."""

import contextlib
import json
import os
import pickle
import sys
import warnings
from typing import IO, Any

import treehood

MOST_MEMORY = 4 << 30
"""Bytes. An endless loop that keeps what it makes must not take the machine with it."""


def serve(calls: IO[bytes], replies: IO[str]) -> None:
    """Call each method on the object that came first, until the parent hangs up."""
    target = pickle.load(calls)
    while True:
        method, arguments = pickle.load(calls)
        try:
            reply = {"value": method(target, *arguments)}
        except treehood.TreehoodError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply, default=_as_list), file=replies, flush=True)


def _as_list(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def main() -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    warnings.simplefilter("ignore")
    sys.dont_write_bytecode = True  # leave no __pycache__ in a student's folder
    # The pipes move aside, so that a submission's print and input do not meet them.
    calls = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    try:
        serve(calls, replies)
    except BaseException as error:
        print(json.dumps({"crashed": f"{type(error).__name__}: {error}"}), file=replies, flush=True)
    finally:
        os._exit(0)  # without waiting for any thread that the file started


if __name__ == "__main__":
    main()
