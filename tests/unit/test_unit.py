"""Runs each cmocka program, built under ASan and UBSan."""

import subprocess
from pathlib import Path

import pytest

from support.program import BUILD


@pytest.mark.parametrize("name", sorted(p.stem for p in Path(__file__).parent.glob("test_*.c")))
def test_unit(name, tmp_path):
    program = BUILD / "sanitize/tests/unit" / name
    done = subprocess.run([program], cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
