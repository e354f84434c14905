"""Spark reads what Ladle writes, with and without its statistics, and Ladle what Spark writes."""

import hashlib

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest
from format_tables import ROWS, assert_exported, assert_same, create, import_as, source
from pyspark.sql.pandas.types import from_arrow_schema

from support.spark import java_zone

SHARED = [name for name in source().column_names if name != "clock"]  # Spark has no such type


def load(spark, kind, path):
    schema = from_arrow_schema(source().select(SHARED).schema, prefer_timestamp_ntz=True)
    reader = spark.read.schema(schema) if kind == "parquet" else spark.read
    return reader.format(kind).load(str(path)).select(*SHARED)


@pytest.mark.parametrize(
    ("kind", "codec"), [("avro", "snappy"), ("orc", "lzo"), ("parquet", "zstd")]
)
def test_spark_reads_every_type(ladle, spark, postgres, kind, codec):
    create(postgres)
    path = import_as(ladle, postgres, kind, "--compression-codec", codec)
    assert_same(load(spark, kind, path).toArrow(), source().select(SHARED))


def sample(name, row):
    """The first value from that row on."""
    return source()[name].slice(row).drop_null()[0].as_py()


CONDITIONS = [
    "id = 10000",
    "id >= 19999",
    f"big = {-(2**63)}",
    f"falling <= {sample('falling', 20_000)}",
    "flag",
    "single > 1e30",
    "ratio = double('NaN')",
    "ratio = 0",
    f"money >= {sample('money', 20_000)}",
    f"wider = {sample('wider', 10_000)}",
    "day < date '1000-01-01'",
    "day = date '1582-10-04'",
    f"seen >= '{max(filter(None, source()['seen'].to_pylist()[:20_000]))}'",
    "zoned = timestamp '1969-12-31 23:59:58.999999'",
    f"word = '{'z' * 70}é'",
    "word >= '4' and word < '5'",
    "signs = '😀'",
    "signs = 'Ａ'",
    f"note = '{sample('note', 20_000)}'",
    "small is null and id > 10000",
]


@pytest.mark.parametrize(("kind", "codec"), [("orc", "zlib"), ("parquet", "snappy")])
def test_a_filter_finds_the_same_rows_when_pushed_down(ladle, spark, postgres, kind, codec):
    create(postgres)
    frame = load(spark, kind, import_as(ladle, postgres, kind, "--compression-codec", codec))
    # A condition that is only computed is not pushed down. The hash covers every column's seek.
    whole = frame.selectExpr("xxhash64(*)", *CONDITIONS).toArrow()
    assert whole.num_rows == ROWS
    for condition, matches in zip(CONDITIONS, whole.columns[1:], strict=True):
        expected = whole[0].filter(matches).to_pylist()
        found = frame.where(condition).selectExpr("xxhash64(*)").toArrow()[0].to_pylist()
        assert found == expected != [], condition


@pytest.mark.parametrize(("kind", "codec"), [("orc", "zlib"), ("parquet", "snappy")])
def test_what_hardly_compresses_is_read_by_all(ladle, spark, postgres, kind, codec):
    """Ladle stores such columns as they are, and packs ORC's integers to the bit."""
    bits = [3, 11, 17, 25, 31, 39, 55, 63]
    noise = "('x' || left(md5(id::text), 16))::bit(64)::bigint"
    spread = (f"({noise} & {2**n - 1}) - {2 ** min(n + 2, 62)} as bits{n}" for n in bits)
    postgres.sql(f"""create table t as select id, {", ".join(spread)},
        case when id % 9 > 0 then md5(id::text) end as hex from generate_series(0, 89999) id""")
    texts = [hashlib.md5(b"%d" % n).hexdigest() for n in range(90_000)]
    numbers = [int(text[:16], 16) for text in texts]
    columns = {"id": list(range(90_000))}
    columns |= {f"bits{n}": [x % 2**n - 2 ** min(n + 2, 62) for x in numbers] for n in bits}
    expected = pa.table(columns | {"hex": [x if n % 9 else None for n, x in enumerate(texts)]})
    path = import_as(ladle, postgres, kind, "--compression-codec", codec)
    assert_same((pyarrow.orc if kind == "orc" else pyarrow.parquet).read_table(path), expected)
    frame = spark.read.format(kind).load(str(path))
    assert_same(frame.where("id >= 40000").toArrow(), expected.slice(40_000))
    assert_exported(ladle, postgres, kind)


@pytest.mark.parametrize("codec", ["zlib", "none"])
def test_the_orc_index_lets_spark_skip_rows(ladle, spark, postgres, codec):
    create(postgres)
    frame = load(spark, "orc", import_as(ladle, postgres, "orc", "--compression-codec", codec))
    query = frame.where("id >= 20000")
    assert_same(query.toArrow(), source().select(SHARED).slice(20_000))
    scan = query._jdf.queryExecution().executedPlan().collectLeaves().head()
    assert scan.metrics().apply("numOutputRows").value() == ROWS - 20_000


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("avro", {"compression": "zstandard"}),
        ("orc", {"compression": "zlib", "orc.encoding.strategy": "COMPRESSION"}),
        ("orc", {"compression": "lzo", "orc.write.format": "0.11", "orc.stripe.row.count": "7000"}),
    ],
)
def test_what_spark_writes_is_exported(ladle, spark, postgres, tmp_path, kind, options):
    create(postgres)
    frame = load(spark, "parquet", import_as(ladle, postgres, "parquet"))
    if kind == "orc":  # Spark would store a timestamp with no zone as a mere number
        frame = frame.withColumn("seen", frame.seen.cast("timestamp"))
    frame.write.options(**options).format(kind).save(str(tmp_path / "in"))
    assert_exported(ladle, postgres, "in", ",".join(SHARED))


CLOCKS = [
    "0001-01-02 00:00:00",
    "1500-03-01 12:00:00.5",
    "1899-06-01 00:00:00",
    "1960-07-01 01:02:03.000004",
    "1969-12-31 20:00:00.25",
    "1970-01-01 03:00:00.25",
    "2021-07-01 12:00:00",
    "2100-07-01 12:00:00",
    "9999-12-31 23:59:59.999999",
]


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Australia/Sydney", "GMT+05:30"])
def test_orc_timestamps_show_the_same_clock_in_any_zone(ladle, spark, postgres, tmp_path, zone):
    values = ", ".join(f"(timestamp '{clock}')" for clock in CLOCKS)
    postgres.sql(f"create table t (seen timestamp); insert into t values {values}")
    ours = import_as(ladle, postgres, "orc", env={"TZ": "Asia/Seoul"})
    with java_zone(spark, zone):
        shown = spark.read.orc(str(ours)).selectExpr("string(seen)").collect()
        theirs = spark.sql(f"select * from values {values} t(seen)")
        theirs.write.orc(str(tmp_path / "in"))
    assert [row[0] for row in shown] == CLOCKS
    assert_exported(ladle, postgres, "in")
