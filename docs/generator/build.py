"""Build the manual as a site, in build/site. Any broken link or reference fails the build.

The pages are first copied into build/pages with the layout of the repository, so that a relative
link works both on the site and in plain Markdown.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import click

from treehood_lab.cli import COMMANDS
from treehood_lab.cli.app import Application

ROOT = Path(__file__).parents[2]
PAGES = ROOT / "build" / "pages"
LINKED_FILES = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "core/treehood/trees/grow.py",
    "lab/treehood_lab/datasets/CREDITS.md",
]
"""What the pages link to outside docs/."""

LANGUAGES = {".py": "python", ".toml": "toml", ".sh": "sh", "": "sh"}


def copy_pages():
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES / "docs", ignore=shutil.ignore_patterns(".*", "__pyc*"))
    for name in LINKED_FILES:
        if (ROOT / name).exists():
            (PAGES / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, PAGES / name)


def add_section(page, heading, language, text):
    with page.open("a", encoding="utf-8") as file:
        file.write(f"\n## {heading}\n\n```{language}\n{text.strip()}\n```\n")


def add_commands():
    application = Application(COMMANDS)
    root = click.Context(application, info_name="treehood", terminal_width=96)
    for name in COMMANDS:
        command = application.get_command(root, name)
        text = command.get_help(click.Context(command, root, info_name=name))
        add_section(PAGES / "docs/reference/commands.md", name, "text", text)


def add_sources_of_examples():
    """A site has no folders to browse, so each example's page shows its files."""
    for page in PAGES.glob("docs/examples/*/README.md"):
        for path in sorted(page.parent.rglob("*")):
            if path.is_file() and path.suffix in LANGUAGES:
                name = path.relative_to(page.parent).as_posix()
                add_section(page, f"`{name}`", LANGUAGES[path.suffix], path.read_text("utf-8"))


if __name__ == "__main__":
    copy_pages()
    add_commands()
    add_sources_of_examples()
    # Zensical's cache would not see a changed docstring.
    arguments = [sys.executable, "-m", "zensical", "build", "--strict", "--clean"]
    sys.exit(subprocess.run(arguments, cwd=ROOT).returncode)
