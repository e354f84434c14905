"""Exporting into a test's database."""

import json

import pytest


class Exporter:
    """Runs `ladle export` from the folder `in` into the table `t`, unless told otherwise."""

    def __init__(self, ladle, db):
        self.ladle, self.db = ladle, db

    def write(self, content, name="in/a"):
        path = self.ladle.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def arguments(self, *more):
        table = [] if "--table" in more or "--call" in more else ["--table", "t"]
        folder = [] if "--export-dir" in more else ["--export-dir", "in"]
        login = [] if "--connect" in more else self.db.login
        return ["export", *login, *table, *folder, "--report", "report.json", *more]

    def __call__(self, *more, **options):
        """Must succeed; returns standard error."""
        return self.ladle(*self.arguments(*more), **options).stderr

    def fails(self, *more):
        return self.ladle.fails(*self.arguments(*more))

    @property
    def report(self):
        return json.loads((self.ladle.folder / "report.json").read_text())

    @property
    def counts(self):
        return tuple(self.report[key] for key in ("inserted", "updated", "unmatched"))

    def rows(self, query="select * from t order by 1"):
        """Each row as its values with | between them."""
        return self.db.sql(query).replace("\t", "|").split("\n")[:-1]

    def count(self, table="t"):
        return int(self.db.sql(f"select count(*) from {table}"))


@pytest.fixture
def export(ladle, db):
    return Exporter(ladle, db)
