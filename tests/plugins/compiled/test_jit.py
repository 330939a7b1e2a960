"""Kernels run whatever the state of numba's cache."""

import os
import subprocess
import sys

import numpy as np
import pytest

import treehood
from treehood_compiled import accelerator
from treehood_compiled.jit import kernel

PROGRAM = """
import resource, signal, sys
from treehood_compiled import accelerator
from treehood_compiled.accelerator import is_compiling
from treehood_compiled.jit import kernel

@kernel()
def double(x):
    return 2 * x

@kernel()
def twice_plus_one(x):
    return double(x) + 1

if sys.argv[1:] == ["full"]:
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
accelerator.expect(accelerator.WORTH_COMPILING)
print(twice_plus_one(20), is_compiling())
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(*arguments, **variables):
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, str(tmp_path / "program.py"), *arguments]
        return subprocess.check_output(command, env=variables, text=True)

    return run


@pytest.mark.slow
@pytest.mark.parametrize(("files", "size"), [("*.nbi", 0), ("*.nbc", 100)])
def test_a_damaged_cache_is_written_again(run, tmp_path, files, size):
    assert run() == "41 True\n"
    damaged = list(tmp_path.rglob(files))
    assert len(damaged) == 2
    for path in damaged:
        os.truncate(path, size)
    assert run() == "41 True\n"
    assert all(path.stat().st_size > size for path in damaged)


@pytest.mark.slow
def test_a_full_disk_only_loses_the_cache(run, tmp_path):
    assert run("full") == "41 True\n"
    assert not list(tmp_path.rglob("*.nbc"))


def test_with_numba_switched_off_kernels_are_interpreted(run):
    assert run(NUMBA_DISABLE_JIT="1") == "41 False\n"


@kernel()
def count_then_fail(calls):
    calls[0] += 1
    raise ValueError("from the loop")


@pytest.mark.slow
def test_a_kernel_that_raises_is_not_run_again():
    calls = np.zeros(1, np.int64)
    with accelerator.forced(True), pytest.raises(ValueError, match="from the loop"):
        count_then_fail(calls)
    assert calls[0] == 1


@pytest.mark.parametrize(
    ("labels", "is_deep"), [(np.arange(400) % 2, True), (np.arange(400) // 200, False)]
)
def test_a_deep_tree_counts_for_more_work_than_its_table_suggests(labels, is_deep, monkeypatch):
    monkeypatch.setattr(accelerator, "_steps", 0.0)
    monkeypatch.setattr(accelerator, "_is_warm", lambda: True)
    treehood.TreeClassifier().fit(np.arange(400.0)[:, None], labels)
    by_size = 400 * 2 * accelerator.WORTH_COMPILING / accelerator.WORTH_ACCELERATING
    assert (
        accelerator._steps > 10 * by_size
        if is_deep
        else accelerator._steps == pytest.approx(by_size)
    )


def test_a_middling_fit_loads_the_loops_but_does_not_wait_to_compile_them(tmp_path, monkeypatch):
    def takes_over():
        monkeypatch.setattr(accelerator, "_steps", 0.0)
        accelerator._is_warm.cache_clear()
        is_worth_it = accelerator.is_worth_routing(n_nodes=1023, n_rows=2_500_000)
        accelerator._is_warm.cache_clear()
        return is_worth_it

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert not takes_over()
    index = tmp_path / "presorted_0" / "entries._rank-1.py{}{}.nbi".format(*sys.version_info)
    index.parent.mkdir()
    index.touch()
    assert takes_over()
    os.utime(index, (0, 0))  # older than its source, so numba would compile again
    assert not takes_over()
