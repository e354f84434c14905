"""Other tools' imports, each set up as its documentation advises for speed.

peers.py TOOL FORMAT URL OUT TABLE QUERY...
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


def write(batches: Any, kind: str, path: Path) -> None:
    """Writes a pyarrow RecordBatchReader."""
    import pyarrow

    # ADBC gives a numeric as a string in an opaque type, which the writers do not take.
    plain = pyarrow.schema(
        (f.name, getattr(f.type, "storage_type", f.type)) for f in batches.schema
    )
    if kind == "parquet":
        from pyarrow.parquet import ParquetWriter as Writer
    else:
        from pyarrow.csv import CSVWriter as Writer
    with Writer(path, plain) as writer:
        for batch in batches:
            writer.write(batch.cast(plain))


def with_connectorx(kind: str, url: str, out: Path, _table: str, queries: list[str]) -> None:
    import connectorx
    import pyarrow.parquet

    table = connectorx.read_sql(url, queries, return_type="arrow")
    if kind == "parquet":
        pyarrow.parquet.write_table(table, out / "part.parquet")
    else:
        write(table.to_reader(), kind, out / "part")


def with_adbc(kind: str, url: str, out: Path, _table: str, queries: list[str]) -> None:
    from adbc_driver_postgresql import dbapi

    def copy(number: int) -> None:
        with dbapi.connect(url) as connection, connection.cursor() as cursor:
            cursor.execute(queries[number])
            write(cursor.fetch_record_batch(), kind, out / f"part{number}.{kind}")

    with ThreadPoolExecutor(len(queries)) as pool:
        list(pool.map(copy, range(len(queries))))


def duckdb_attached(url: str, threads: int) -> Any:
    """A DuckDB connection in which the database is `db`."""
    import duckdb

    parts = urlsplit(url)
    scanner = "mysql" if parts.scheme == "mysql" else "postgres"
    package = find_spec(f"duckdb_extension_{scanner}_scanner")
    assert package is not None and package.origin is not None
    extension = next(Path(package.origin).parent.rglob("*.duckdb_extension"))
    connection = duckdb.connect(config={"threads": threads, "autoinstall_known_extensions": False})
    connection.execute(f"load '{extension}'; set preserve_insertion_order = false")
    login = f"host={parts.hostname} port={parts.port} user={parts.username}"
    login += f" password={parts.password} {'database' if scanner == 'mysql' else 'dbname'}"
    connection.execute(f"attach '{login}={parts.path[1:]}' as db (type {scanner})")
    return connection


def with_duckdb(kind: str, url: str, out: Path, table: str, queries: list[str]) -> None:
    layout = "format parquet" if kind == "parquet" else "format csv, header false"
    connection = duckdb_attached(url, max(2, len(queries)))
    connection.execute(f"copy db.{table} to '{out}' ({layout}, per_thread_output true)")


if __name__ == "__main__":
    tool, kind, url, folder, table, *queries = sys.argv[1:]
    Path(folder).mkdir()
    tools = {"connectorx": with_connectorx, "adbc": with_adbc, "duckdb": with_duckdb}
    tools[tool](kind, url, Path(folder), table, queries)
