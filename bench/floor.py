"""The floor of an import, and the equal shares of a table that it and the peers read."""

from functools import cache, lru_cache
from itertools import pairwise

from harness import PROGRAMS, Table
from shapes import Database
from timing import Contender, expect


@cache
def shares(db: Database, table: str, count: int, where: str = "") -> list[str]:
    """Queries for equal shares of a table: by key, or on PostgreSQL by pages, which is faster."""
    rows_wanted = table + f" where {where}" * bool(where)
    if count == 1:
        return [f"select * from {rows_wanted}"]
    # Blobs lie outside their table's pages.
    if db.scheme == "postgresql" and not where and not table.startswith("blobs"):
        pages = int(db.sql(f"select pg_relation_size('{table}') / 8192"))
        key, cuts = "ctid", [f"'({pages * i // count},0)'" for i in range(1, count)]
    else:
        rows = int(db.sql(f"select count(*) from {rows_wanted}"))
        nth = f"select id from {rows_wanted} order by id limit 1 offset "
        found = (db.sql(nth + str(rows * i // count)).strip() for i in range(1, count))
        key, cuts = "id", [each if each.isdigit() else f"'{each}'" for each in found]
    between = [f"{key} >= {low} and {key} < {high}" for low, high in pairwise(cuts)]
    conditions = [f"{key} < {cuts[0]}", *between, f"{key} >= {cuts[-1]}"]
    return [f"select * from {rows_wanted} {'and' if where else 'where'} {c}" for c in conditions]


@lru_cache(maxsize=1)
def floor(table: Table, *queries: str) -> Contender:
    """Neighbouring rows on one table share it, and each adds a turn."""
    user, password = table.db.login[3::2] or ["", ""]
    command = [str(PROGRAMS / "discard"), table.db.url, user, password, *queries]
    return Contender("floor", command, lambda out: expect(sum(map(int, out.split())), table.rows))
