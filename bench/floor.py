"""The floor of an import, and the equal shares of a table that it and the peers read."""

from itertools import pairwise

from harness import PROGRAMS, Bench, Contender
from support.servers import Server


def shares(server: Server, table: str, count: int) -> list[str]:
    """Queries for equal shares of a table: by key, or on PostgreSQL by pages, which is faster."""
    everything = f"select * from {table}"
    if count == 1:
        return [everything]
    if server.scheme == "postgresql" and not table.startswith("blobs"):  # those lie out of line
        pages = int(server.sql(f"select pg_relation_size('{table}') / 8192"))
        key, cuts = "ctid", [f"'({pages * i // count},0)'" for i in range(1, count)]
    else:
        rows = int(server.sql(f"select count(*) from {table}"))
        nth = f"select id from {table} order by id limit 1 offset "
        found = (server.sql(nth + str(rows * i // count)).strip() for i in range(1, count))
        key, cuts = "id", [each if each.isdigit() else f"'{each}'" for each in found]
    between = [f"{key} >= {low} and {key} < {high}" for low, high in pairwise(cuts)]
    conditions = [f"{key} < {cuts[0]}", *between, f"{key} >= {cuts[-1]}"]
    return [f"{everything} where {condition}" for condition in conditions]


def floor(bench: Bench, server: Server, table: str, connections: int) -> Contender:
    login = [server.url, server.user, server.password]
    return Contender("floor", [PROGRAMS / "discard", *login, *shares(server, table, connections)])
