"""Imported files, as pyarrow and DuckDB read them."""

import datetime
import math
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.program import data_files

UTC = datetime.UTC


def load(db, *more):
    return ["import", *db.login, "--table", "t", "--as-parquetfile", "-m", "1", *more]


def read(folder):
    """The only file, which DuckDB must read as pyarrow does."""
    (path,) = data_files(folder / "t")
    table = pq.read_table(path, page_checksum_verification=True)
    other = duckdb.read_parquet(str(path)).to_arrow_table().cast(table.schema)
    assert other.equals(table) or repr(other.to_pylist()) == repr(table.to_pylist())
    return table, pq.ParquetFile(path).metadata


def assert_columns(ladle, db, folder, cases):
    """Each case is an SQL type, Arrow's type, and the least and greatest value in both forms."""
    layout = ", ".join(f"c{i} {case[0]}" for i, case in enumerate(cases))
    rows = [["null"] * len(cases), *([f"{case[2][i]}" for case in cases] for i in (0, 1))]
    db.sql(f"create table t ({layout})")
    db.sql("insert into t values " + ", ".join(f"({', '.join(row)})" for row in rows))
    ladle(*load(db))
    table, metadata = read(folder)
    for i, (name, kind, _, values) in enumerate(cases):
        assert (table.schema[i].type, table[i].to_pylist()) == (kind, [None, *values]), name
        bounds = metadata.row_group(0).column(i).statistics
        assert bounds.null_count == 1 and bounds.min <= values[0] and bounds.max >= values[1], name
        assert [bounds.min, bounds.max] == values or len(values[0]) > 64, name


def number(name, kind, least, greatest):
    return name, kind, [least, greatest], [least, greatest]


def quoted(name, kind, least, greatest):
    return name, kind, [f"'{least}'", f"'{greatest}'"], [least, greatest]


def nines(precision, scale):
    most = Decimal(f"{'9' * precision}e-{scale}")
    kind = pa.decimal128(precision, scale)
    return quoted(f"decimal({precision},{scale})", kind, most.copy_negate(), most)


def test_native_types_of_postgres(ladle, postgres, tmp_path):
    first, last = datetime.datetime.min, datetime.datetime.max
    zoned = first.replace(year=2, tzinfo=UTC), last.replace(year=9998, tzinfo=UTC)
    cases = [
        number("boolean", pa.bool_(), False, True),
        number("smallint", pa.int16(), -(2**15), 2**15 - 1),
        number("int", pa.int32(), -(2**31), 2**31 - 1),
        number("bigint", pa.int64(), -(2**63), 2**63 - 1),
        quoted("real", pa.float32(), -1.5, math.inf),
        quoted("float8", pa.float64(), 5e-324, 1.7976931348623157e308),
        *(nines(precision, precision // 2) for precision in range(1, 39)),
        quoted("numeric", pa.string(), "-0.10", "1" + "0" * 50),
        quoted("date", pa.date32(), first.date(), last.date()),
        quoted("time", pa.time64("us"), first.time(), last.time()),
        quoted("timestamp", pa.timestamp("us"), first, last),
        quoted("timestamptz", pa.timestamp("us", "UTC"), *zoned),
        quoted("text", pa.string(), "", "茶壶 🫖"),
        ("bytea", pa.binary(), ["'\\x00'", "'\\xff80'"], [b"\0", b"\xff\x80"]),
    ]
    assert_columns(ladle, postgres, tmp_path, cases)


def test_native_types_of_mysql(ladle, mariadb, tmp_path):
    long = "9" * 35 + "." + "9" * 30
    cases = [
        number("tinyint", pa.int8(), -128, 127),
        number("int unsigned", pa.int64(), 0, 2**32 - 1),
        number("bigint unsigned", pa.uint64(), 1, 2**64 - 1),
        quoted("decimal(65,30)", pa.string(), "-" + long, long),
    ]
    assert_columns(ladle, mariadb, tmp_path, cases)


def test_sqoop_decimals_of_any_size(sqoop, postgres, tmp_path):
    values = ["-1.28", "-" + "9" * 40 + ".99", "0.50"]
    postgres.sql("create table t (a numeric(5,2), b numeric(42,2), c numeric)")
    postgres.sql(f"insert into t values ({', '.join(values)})")
    default = "-Dsqoop.avro.logical_types.decimal.default"
    properties = [f"{default}.precision=20", f"{default}.scale=2"]
    sqoop(*load(postgres, "-Dsqoop.parquet.logical_types.decimal.enable=true", *properties))
    (row,) = pq.read_table(tmp_path / "t").to_pylist()
    assert list(row.values()) == [Decimal(value) for value in values]


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        (None, "SNAPPY"),
        ("zstd", "ZSTD"),
        ("gzip", "GZIP"),
        ("lz4", "LZ4"),
        ("none", "UNCOMPRESSED"),
    ],
)
def test_codecs(ladle, sqlite, tmp_path, name, stored):
    sqlite.sql("create table t (a text, b int); insert into t values ('one', null), (null, null)")
    ladle(*load(sqlite, *(["--compression-codec", name] if name else [])))
    table, metadata = read(tmp_path)
    assert table.to_pydict() == {"a": ["one", None], "b": [None, None]}
    assert metadata.row_group(0).column(0).compression.removesuffix("_RAW") == stored


def test_a_codec_that_parquet_lacks(ladle, sqlite):
    sqlite.sql("create table t (a int)")
    assert "bzip2" in ladle.fails(*load(sqlite, "--compression-codec", "bzip2"))


def test_an_empty_table_has_its_schema(ladle, sqlite, tmp_path):
    sqlite.sql("create table t (a text)")
    ladle(*load(sqlite))
    assert read(tmp_path)[0].to_pydict() == {"a": []}


def test_statistics_hide_no_row(ladle, postgres, tmp_path):
    postgres.sql(
        "create table t (odd float8, zero float8, long text);"
        "insert into t values (1, 0, repeat('茶', 30)), ('NaN', 0, repeat('茶', 31))"
    )
    ladle(*load(postgres))
    odd, zero, long = map(read(tmp_path)[1].row_group(0).column, range(3))
    assert not odd.statistics.has_min_max
    assert repr((zero.statistics.min, zero.statistics.max)) == "(-0.0, 0.0)"
    assert long.statistics.min == "茶" * 21 and long.statistics.max > "茶" * 31


def test_dictionaries_fall_back_and_files_are_as_small_as_pyarrows(ladle, postgres, tmp_path):
    postgres.sql(
        "create table t as select n, n % 7 as few, case when n % 1000 = 0 then n end as rare,"
        " case when n < 50000 then 'same' else md5(n::text) end as turning, n % 3 = 0 as flag,"
        " n / 5000 as runs from generate_series(0, 1099999) n"
    )
    ladle(*load(postgres))
    table, metadata = read(tmp_path)
    check = (
        "select count(distinct n), count(*) filter ((few, rare, turning, flag, runs) is distinct"
    )
    check += " from (n % 7, if(n % 1000 = 0, n, null), if(n < 50000, 'same', md5(n::text)),"
    check += " n % 3 = 0, n // 5000)) from t"
    assert duckdb.from_arrow(table).query("t", check).fetchall() == [(1_100_000, 0)]
    assert metadata.num_row_groups > 1
    used = [set(metadata.row_group(0).column(i).encodings) - {"RLE"} for i in (0, 1, 3)]
    assert used == [{"PLAIN"}, {"PLAIN_DICTIONARY"}, {"PLAIN", "PLAIN_DICTIONARY"}]
    pq.write_table(table, tmp_path / "peer")
    assert data_files(tmp_path / "t")[0].stat().st_size <= 1.1 * (tmp_path / "peer").stat().st_size


@pytest.mark.parametrize(("columns", "size", "rows"), [(1, 100_000, 2000), (1500, 30, 4000)])
def test_memory_is_bounded(ladle, sqlite, tmp_path, columns, size, rows):
    values = ", ".join(f"randomblob({size}) as c{i}" for i in range(columns))
    counter = f"with recursive n(i) as (select 1 union all select i + 1 from n where i < {rows})"
    sqlite.sql(f"create view t as {counter} select {values} from n")
    assert ladle.peak_mib(*load(sqlite)) < 128
    (path,) = data_files(tmp_path / "t")
    assert pq.read_table(path, columns=["c0"]).num_rows == rows
    assert path.stat().st_size > columns * size * rows
    path.unlink()


def test_added_rows_must_fit_the_files_that_are_there(ladle, postgres, tmp_path):
    (tmp_path / "t").mkdir()
    layout = pa.schema([pa.field("at", pa.timestamp("ms"))])
    pq.write_table(pa.table({"at": [0]}, layout), tmp_path / "t/part-m-00000.parquet")
    postgres.sql("create table t (at timestamp); insert into t values ('2024-01-01 00:00:00.001')")
    ladle(*load(postgres, "--append"))
    assert pq.read_table(tmp_path / "t/part-m-00001.parquet").schema == layout
    postgres.sql("insert into t values ('2024-01-01 00:00:00.0001')")
    assert "millisecond" in ladle.fails(*load(postgres, "--append"))
