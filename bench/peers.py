"""Other tools' imports and exports, each set up as its documentation advises for speed.

peers.py import TOOL FORMAT CODEC URL FOLDER RELATION QUERY...
peers.py export TOOL FORMAT URL FOLDER TABLE
peers.py read TOOL URL TABLE QUERY...
peers.py merge OLD NEW FOLDER [URL]

Modules are imported where they are used, because start-up is part of the time.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


def file_system(folder: str) -> tuple[Any, str]:
    from pyarrow import fs

    if not folder.startswith("s3a://"):
        os.makedirs(folder, exist_ok=True)
        return fs.LocalFileSystem(), folder
    store = fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1")
    return store, folder.removeprefix("s3a://")


def write(batches: Any, kind: str, codec: str, folder: str, number: int) -> None:
    """Writes a pyarrow RecordBatchReader."""
    import pyarrow

    # ADBC gives a numeric as a string in an opaque type, which the writers do not take.
    plain = pyarrow.schema(
        (f.name, getattr(f.type, "storage_type", f.type)) for f in batches.schema
    )
    store, path = file_system(folder)
    with store.open_output_stream(f"{path}/part{number}") as file:
        if kind == "parquet":
            from pyarrow import parquet

            writer = parquet.ParquetWriter(file, plain, compression=codec or "snappy")
        elif kind == "orc":
            from pyarrow import orc

            writer = orc.ORCWriter(file, compression=codec or "zlib")
        else:
            from pyarrow import csv

            writer = csv.CSVWriter(
                file, plain, write_options=csv.WriteOptions(include_header=False)
            )
        with writer:
            for batch in batches:
                writer.write(pyarrow.table(batch.cast(plain)))


def adbc(url: str) -> Any:
    if url.startswith("sqlite://"):
        from adbc_driver_sqlite import dbapi as sqlite

        return sqlite.connect(url.removeprefix("sqlite://"))
    from adbc_driver_postgresql import dbapi

    return dbapi.connect(url)


def load_extension(connection: Any, name: str) -> None:
    package = find_spec(f"duckdb_extension_{name}")
    assert package is not None and package.origin is not None
    connection.execute(f"load '{next(Path(package.origin).parent.rglob('*.duckdb_extension'))}'")


def duckdb_with(url: str, kind: str) -> Any:
    """A DuckDB connection in which the database, if any, is `db`."""
    import duckdb

    settings: Any = {"autoinstall_known_extensions": False, "preserve_insertion_order": False}
    connection = duckdb.connect(config=settings)
    if kind == "avro":
        load_extension(connection, "avro")
    if url:
        parts = urlsplit(url)
        scanner = parts.scheme.replace("postgresql", "postgres")
        login = f"host={parts.hostname} port={parts.port} database={parts.path[1:]}"
        login += f" user={parts.username} password={parts.password}"
        place = {"postgres": url, "mysql": login, "sqlite": parts.path}[scanner]
        load_extension(connection, f"{scanner}_scanner")
        connection.execute(f"attach '{place}' as db (type {scanner})")
    return connection


def import_table(
    tool: str, kind: str, codec: str, url: str, folder: str, relation: str, *queries: str
) -> None:
    def with_adbc(number: int) -> None:
        with adbc(url) as connection, connection.cursor() as cursor:
            cursor.execute(queries[number])
            write(cursor.fetch_record_batch(), kind, codec, folder, number)

    if tool == "ADBC":
        with ThreadPoolExecutor(len(queries)) as pool:
            list(pool.map(with_adbc, range(len(queries))))
    elif tool == "ConnectorX":
        import connectorx

        rows = connectorx.read_sql(url, list(queries), return_type="arrow_stream", batch_size=65536)
        write(rows, kind, codec, folder, 0)
    else:
        connection = duckdb_with(url, kind)
        if len(queries) == 1 and url.startswith("postgresql"):
            connection.execute("set pg_use_ctid_scan = false")  # so one connection
        layout = "csv, header false" if kind == "text" else kind
        layout += f", compression {codec}" * bool(codec)
        connection.execute(
            f"copy (from db.{relation}) to '{folder}' (format {layout}, per_thread_output true)"
        )


def read_table(tool: str, url: str, table: str, *queries: str) -> None:
    """Into Arrow's memory. Prints the number of rows."""

    def with_adbc(query: str) -> Any:
        with adbc(url) as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetch_arrow_table()

    if tool == "ADBC":
        with ThreadPoolExecutor(len(queries)) as pool:
            parts = list(pool.map(with_adbc, queries))
    elif tool == "ConnectorX":
        import connectorx

        parts = [connectorx.read_sql(url, list(queries), return_type="arrow")]
    else:
        parts = [duckdb_with(url, "").sql(f"from db.{table}").to_arrow_table()]
    print(sum(part.num_rows for part in parts))


def export_table(tool: str, kind: str, url: str, folder: str, table: str) -> None:
    if tool == "ADBC":
        from pyarrow import dataset

        store, path = file_system(folder)
        batches = dataset.dataset(path, format=kind, filesystem=store).scanner().to_reader()
        with adbc(url) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(table, batches, mode="append")
            connection.commit()
        return
    files = f"'{folder}/part*'"
    if kind == "text":
        source = (
            f"copy db.{table} from {files} (header false, nullstr 'null', delim '\t', quote '')"
        )
    else:
        source = f"insert into db.{table} from read_{kind}({files})"
    duckdb_with(url, kind).execute(source)


def merge(old: str, new: str, folder: str, url: str = "") -> None:
    """`new` is a query."""
    rows = f"with new as ({new}) from '{old}/*.parquet' anti join new using (id) union all from new"
    duckdb_with(url, "parquet").execute(
        f"copy ({rows}) to '{folder}' (format parquet, per_thread_output true)"
    )


if __name__ == "__main__":
    jobs: dict[str, Any] = {"import": import_table, "export": export_table}
    jobs |= {"read": read_table, "merge": merge}
    jobs[sys.argv[1]](*sys.argv[2:])
