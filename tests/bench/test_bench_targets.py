"""The published table must not hide a miss."""

import sys

import pytest

from support.program import ROOT

sys.path.append(str(ROOT / "bench"))

import publish  # noqa: E402
import results  # noqa: E402
from results import Ratio, Row, Target, Timing  # noqa: E402


def row(wall=1.2, cpu=0.4, mib=30, peer_wall=3.0, others=()):
    ours, floor, rival = Timing(wall, cpu, mib), Timing(1, 0.1, 9), Timing(peer_wall, 1, 99)
    return Row("a row", ours, floor, "peer", rival, Target(1.25, workers=2), list(others), 1000)


@pytest.mark.parametrize(
    ("measured", "marks"),
    [
        (row(), []),
        (row(wall=1.26), ["**1.26** (1.25)"]),
        (row(peer_wall=2), ["**0.60** (0.5)"]),
        (row(peer_wall=1.9), []),  # half of that is below the floor
        (row(peer_wall=1.1), ["**1.09** (1)"]),
        (row(cpu=0.51), ["**0.51** (0.5)"]),
        (row(mib=257), ["**257** (256)"]),
        (row(others=[Ratio("x even keys", 1.2, 1.15)]), ["x even keys **1.20** (1.15)"]),
        (Row("a row", failure="it broke"), ["**failed**"]),
    ],
)
def test_stored_rows_are_marked_where_they_miss(measured, marks, tmp_path):
    results.save({"suite": {measured.what: measured}}, tmp_path / "results.json")
    line = publish.table(results.load(tmp_path / "results.json")).splitlines()[-1]
    assert [cell.strip() for cell in line.split("|") if "**" in cell] == marks
