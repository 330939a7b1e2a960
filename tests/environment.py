"""A Python environment of a test's own, for real installs. It sees this one's packages too."""

import os
import site
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]


class Environment:
    def __init__(self, folder):
        self.home, self.cwd = folder / "venv", folder / "work"
        self.cwd.mkdir()
        venv.create(self.home, symlinks=True)
        (self.packages,) = self.home.glob("lib/*/site-packages")
        borrowed = (f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
        (self.packages / "borrowed.pth").write_text("".join(borrowed))
        script = self.home / "bin" / "treehood"
        script.write_text(f'#!/bin/sh\nexec "{self.home}/bin/python" -m treehood_lab "$@"\n')
        script.chmod(0o755)
        self.variables = os.environ | {
            "PATH": f"{self.home / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as the value of build_isolation
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_ROOT_USER_ACTION": "ignore",
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONUNBUFFERED": "1",
            "COLUMNS": "100",
        }

    def run(self, line, status=0):
        """All that a shell line prints. It must end with that status, unless that is None."""
        done = subprocess.run(
            ["bash", "-c", line],
            cwd=self.cwd,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        sys.stdout.write(f"$ {line}\n{done.stdout}")
        assert status in (None, done.returncode)
        self.status = done.returncode
        return done.stdout

    def python(self, source):
        (self.cwd / "script.py").write_text(source)
        return self.run("python script.py")

    def install(self, *sources):
        self.run("python -m pip install -q --no-deps " + " ".join(f"'{s}'" for s in sources))

    def package(self, name, source):
        """Write a plugin package of one module, and give its folder."""
        folder = self.cwd / f"{name}-source"
        folder.mkdir()
        (folder / f"{name}.py").write_text(source)
        (folder / "pyproject.toml").write_text(
            '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
            f'[project]\nname = "{name}"\nversion = "1"\n'
            f'[project.entry-points.treehood]\n{name} = "{name}"\n'
            f'[tool.hatch.build.targets.wheel]\ninclude = ["{name}.py"]\n'
        )
        return folder
