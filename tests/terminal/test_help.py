"""Help fits a terminal and its tool."""

import re
import subprocess

import pytest

from support.program import BUILD

TOOLS = re.findall(r"^  (\S+) ", subprocess.getoutput(f"'{BUILD}/ladle' help"), re.M)


def test_the_ways_to_ask(ladle):
    assert "import" in TOOLS
    assert ladle("help").stdout == ladle("--help").stdout == ladle("-h").stdout
    assert "--split-by COLUMN" in ladle("help", "import").stdout
    assert ladle("help", "import").stdout == ladle("import", "--help").stdout
    assert ladle("help", "import").stdout == ladle("import", "-h").stdout
    assert ladle("--version").stdout.startswith("Ladle ")


@pytest.mark.parametrize("tool", TOOLS)
def test_help_fits_80_columns_and_ends_in_examples_that_ladle_takes(ladle, tool):
    text = ladle("help", tool).stdout
    assert max(map(len, text.splitlines())) <= 80
    examples = re.split(r"\nExamples?:\n", text)[1]
    assert examples.startswith(f"  ladle {tool}")
    script = f'set -e; ladle() {{ "$0" check "$@"; }}\n{examples}'
    done = subprocess.run(
        ["sh", "-c", script, ladle.path], cwd=ladle.folder, env=ladle.env, capture_output=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "tool, option",
    [("verify", "--incremental"), ("verify", "--dry-run"), ("import-all-tables", "--hive-table")],
)
def test_help_leaves_out_what_the_tool_refuses(ladle, tool, option):
    assert option in ladle("help", "import").stdout
    assert option not in ladle("help", tool).stdout


def test_a_link_to_a_tool_that_ladle_lacks_says_so(ladle, tmp_path):
    for name in "sqoop-metastore", "ladle-0.1":
        (tmp_path / name).symlink_to(ladle.path)
    ladle.path = tmp_path / "sqoop-metastore"
    assert "--meta-connect" in ladle.fails("--shutdown")
    ladle.path = tmp_path / "ladle-0.1"
    assert ladle("version").stdout.startswith("Ladle ")
