"""The databases behind each of Debian's ODBC drivers."""

from types import SimpleNamespace

import pytest

from support import odbc

ROUTES = {
    "postgres-wide": ("postgres", odbc.POSTGRES_WIDE),
    "postgres-narrow": ("postgres", odbc.POSTGRES_NARROW),
    "mariadb": ("mariadb", None),
    "sqlite": ("sqlite", None),
}


@pytest.fixture(params=["postgres-wide", "mariadb", "sqlite"])
def route(request):
    """A database, and the login to it through one of the ODBC drivers."""
    fixture, driver = ROUTES[request.param]
    db = request.getfixturevalue(fixture)
    return SimpleNamespace(db=db, sql=db.sql, scheme=db.scheme, login=odbc.login(db, driver))
