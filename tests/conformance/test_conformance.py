import tomllib
from pathlib import Path

import pytest
from trial import Trial, check

CASES = sorted((Path(__file__).parent / "cases").glob("*.toml"))
SERVERS = {"mysql": "mariadb_server", "postgresql": "postgres_server"}


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_conformance(path, sqoop, tmp_path, request):
    case = tomllib.loads(path.read_text(encoding="utf-8"))
    server = request.getfixturevalue(SERVERS[case["database"]])
    report = check(Trial([sqoop.path], server, tmp_path, case.get("tz", "UTC")), case["step"])
    assert not report, "\n".join([case["about"], *report])
