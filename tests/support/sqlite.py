"""An SQLite file with the interface of the servers."""

import sqlite3
from contextlib import closing


class SQLite:
    scheme = "sqlite"

    def __init__(self, path):
        self.path = path
        self.url = f"jdbc:sqlite:{path}"
        self.login = ["--connect", self.url]
        self.sql("pragma user_version = 1")

    def sql(self, text):
        """Runs a script, or one SELECT, whose rows come as lines of tab-separated values."""
        with closing(sqlite3.connect(self.path, isolation_level=None)) as db:
            if not text.lstrip().lower().startswith("select"):
                db.executescript(text)
                return ""
            rows = db.execute(text).fetchall()
        return "".join("\t".join("NULL" if v is None else str(v) for v in r) + "\n" for r in rows)
