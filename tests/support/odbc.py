"""The test databases, reached through Debian's ODBC drivers."""

from typing import Any

POSTGRES_WIDE = "PostgreSQL Unicode"
POSTGRES_NARROW = "PostgreSQL ANSI"
DRIVERS = {"postgresql": POSTGRES_WIDE, "mysql": "MariaDB Unicode", "sqlite": "SQLite3"}


def connection_string(db: Any, driver: str | None = None) -> str:
    """Without user and password."""
    start = f"Driver={{{driver or DRIVERS[db.scheme]}}}"
    if db.scheme == "sqlite":
        return f"{start};Database={db.path}"
    return f"{start};Server={db.host};Port={db.port};Database={db.database}"


def login(db: Any, driver: str | None = None) -> list[str]:
    """Ladle's arguments for the database."""
    return ["--connect", f"jdbc:odbc:{connection_string(db, driver)}", *db.login[2:]]
