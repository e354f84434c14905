"""The floor of an import, and the equal shares of a table that it and the peers read."""

from itertools import pairwise

from harness import PROGRAMS, Bench, Contender
from support.servers import Server


def shares(server: Server, table: str, count: int) -> list[str]:
    """Queries for equal shares of a table: by key, or on PostgreSQL by pages, which is faster."""
    if server.scheme == "mysql":
        size, condition = f"select max(id) from {table}", "id >= {} and id < {}"
    else:
        size = f"select pg_relation_size('{table}') / 8192"
        condition = "ctid >= '({},0)' and ctid < '({},0)'"
    if count == 1:
        return [f"select * from {table}"]
    end = int(server.sql(size)) + 1
    cuts = [end * i // count for i in range(count + 1)]
    return [f"select * from {table} where {condition.format(*pair)}" for pair in pairwise(cuts)]


def floor(bench: Bench, server: Server, table: str, connections: int) -> Contender:
    login = [server.url, server.user, server.password]
    return Contender("floor", [PROGRAMS / "discard", *login, *shares(server, table, connections)])
