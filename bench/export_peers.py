"""Other tools' loads of a Parquet file into a table that exists.

export_peers.py TOOL URL FILE TABLE
"""

import sys

from peers import duckdb_attached


def with_duckdb(url: str, path: str, table: str) -> None:
    duckdb_attached(url, 2).execute(f"insert into db.{table} select * from '{path}'")


def with_adbc(url: str, path: str, table: str) -> None:
    import pyarrow
    import pyarrow.parquet
    from adbc_driver_postgresql import dbapi

    source = pyarrow.parquet.ParquetFile(path)
    batches = pyarrow.RecordBatchReader.from_batches(source.schema_arrow, source.iter_batches())
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest(table, batches, mode="append")
        connection.commit()


if __name__ == "__main__":
    tool, *arguments = sys.argv[1:]
    {"duckdb": with_duckdb, "adbc": with_adbc}[tool](*arguments)
