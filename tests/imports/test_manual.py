"""The manual's commands run as they stand, or where they name a server, pass `ladle check`."""

import re
import shlex
import subprocess
import textwrap

import pytest

from support.program import BUILD, ROOT
from support.sqlite import SQLite

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page):
    """Those in code blocks that are complete; a word in capitals or ... stands for the user's."""
    text = page.read_text()
    blocks = re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)
    blocks += map(
        textwrap.dedent, re.findall(r"\n\n((?:    .*\n)+)", re.sub(r"(?s)```.*?```", "", text))
    )
    pattern = r"^(?:build/)?ladle (?:[^'\\\n]|\\\n|\\.|'[^']*')*"
    found = [command for block in blocks for command in re.findall(pattern, block, re.M)]
    return [c for c in found if "--connect jdbc:" in c and "..." not in c]


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.stem)
def test_the_manuals_commands(ladle, page):
    SQLite(ladle.folder / "shop.db").sql((ROOT / "examples/shop.sql").read_text())
    for command in commands(page):
        arguments = command.removeprefix("build/").removeprefix("ladle ")
        if "jdbc:sqlite:shop.db" not in command and not arguments.startswith("check"):
            arguments = "check " + arguments
        script = f"{shlex.quote(str(BUILD / 'ladle'))} {arguments}"
        done = subprocess.run(
            ["sh", "-c", script], cwd=ladle.folder, env=ladle.env, capture_output=True, text=True
        )
        assert done.returncode == 0, command + done.stdout + done.stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.stem)
def test_the_manuals_links(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
