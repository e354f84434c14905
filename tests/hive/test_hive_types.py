"""Every type in every storage format, read back by Hive, by Spark SQL and by an export."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hive_cases import EXPECTED, SHOWN, TYPES, create_all_types, hcatalog, into_hive, rows

FORMATS = ["textfile", "parquetfile", "orcfile", "avrodatafile"]


@pytest.mark.parametrize("stored", FORMATS)
def test_hive_reads_every_value_and_export_returns_it(ladle, mariadb, hive, stored):
    create_all_types(mariadb)
    ladle(*into_hive(mariadb, hive, f"--as-{stored}", "-m", 2, table="all_types"))
    types = {name: kind for name, (_, kind) in TYPES.items()}
    if stored == "avrodatafile":
        types |= {"tiny": "int", "utiny": "int", "small": "int", "moment": "string"}
    assert hive.columns("all_types") == types
    assert rows(hive, f"select {SHOWN} from all_types") == EXPECTED

    mariadb.sql("create table back like all_types")
    ladle(*hcatalog("export", mariadb, hive, table="back", hive_table="all_types"))
    checksums = mariadb.sql("checksum table all_types, back").split()
    assert checksums[1] == checksums[3]


def test_spark_sql_reads_every_value(ladle, mariadb, old_metastore, tmp_path):
    create_all_types(mariadb)
    for stored in FORMATS:
        ladle(
            *("import", "-D", f"hive.metastore.uris={old_metastore.uri}", *mariadb.login),
            *("--table", "all_types", "--hive-import", "--hive-table", f"spark_{stored}"),
            f"--as-{stored}",
        )
    queries = [f"select {SHOWN} from spark_{stored} order by id" for stored in FORMATS]
    queries.append("desc extended spark_orcfile")
    # What docs/types.md says of Spark in other zones.
    queries += [
        "set time zone 'Asia/Shanghai'",
        "set spark.sql.parquet.int96TimestampConversion=true",
    ]
    queries += ["select cast(moment as string) from spark_parquetfile where id = 0"]
    tests = Path(__file__).parent.parent
    program = [sys.executable, "-m", "hive.spark_sql", tmp_path, old_metastore.uri, *queries]
    done = subprocess.run(program, cwd=tests, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    results = json.loads(done.stdout.splitlines()[-1])
    for stored, result in zip(FORMATS, results, strict=False):
        assert [tuple(row) for row in result] == EXPECTED, stored
    assert f"{len(EXPECTED)} rows" in str(results[len(FORMATS)])
    assert results[-1] == [["2021-03-14 02:30:00.123456"]]


@pytest.mark.parametrize("stored", ["textfile", "parquet", "orc", "avro"])
def test_export_reads_what_hive_wrote(ladle, mariadb, hive, stored):
    hive.sql(
        f"create table t (id int, d decimal(9,2), at timestamp, born date, s string, l array<int>)"
        f" stored as {stored}",
        "insert into t select 1, -1.50, timestamp '1988-07-01 01:02:03.125', date '1000-01-01',"
        " '中文', array(1) union all select 2, null, null, null, null, array(2)",
    )
    mariadb.sql(
        "create table t (s text, id int, d decimal(9,2), at datetime(3), born date) charset utf8mb4"
    )
    ladle(*hcatalog("export", mariadb, hive, table="t"))
    assert mariadb.sql("select * from t order by id").splitlines() == [
        "中文\t1\t-1.50\t1988-07-01 01:02:03.125\t1000-01-01",
        "NULL\t2\tNULL\tNULL\tNULL",
    ]


@pytest.mark.parametrize(
    ("stored", "kind", "value", "fits"),
    [
        ("textfile", "datetime", "1000-01-01 00:00:00", True),
        ("orcfile", "datetime", "1000-01-01 00:00:00", True),
        ("orcfile", "date", "1000-01-01", True),
        ("parquetfile", "date", "1000-01-01", True),
        ("parquetfile", "datetime", "1000-01-01 00:00:00", False),
        ("avrodatafile", "date", "1000-01-01", False),
        ("orcfile", "date", "1582-10-10", False),
    ],
)
def test_days_before_the_gregorian_calendar(ladle, mariadb, hive, stored, kind, value, fits):
    mariadb.sql(f"create table t (v {kind}); insert into t values ('{value}')")
    load = into_hive(mariadb, hive, f"--as-{stored}", table="t")
    if not fits:
        assert "1582" in ladle.fails(*load)
        load += ["--map-column-hive", "v=string"]
    ladle(*load)
    assert hive.sql(f"select substr(cast(v as string), 1, {len(value)}) from t") == [(value,)]


SQOOP_TYPES = {
    "tinyint": ("tinyint", "int"),
    "tinyint(1)": ("boolean", "boolean"),
    "smallint unsigned": ("int", "int"),
    "int unsigned": ("bigint", "bigint"),
    "bit(1)": ("boolean", "boolean"),
    "float": ("double", "float"),
    "date": ("string", "bigint"),
    "time": ("string", "bigint"),
    "datetime(6)": ("string", "bigint"),
    "timestamp null": ("string", "bigint"),
    "year": ("int", "int"),
    "char(4)": ("string", "string"),
    "json": ("string", "string"),
    # Where Sqoop's type loses data, or Sqoop refuses.
    "tinyint unsigned": ("int", "int"),
    "bigint unsigned": ("decimal(20,0)", "decimal(20,0)"),
    "decimal(20,2)": ("decimal(20,2)", "string"),
    "varbinary(8)": ("binary", "binary"),
}


@pytest.mark.parametrize(("index", "stored"), [(0, "textfile"), (1, "parquetfile")])
def test_sqoop_types(sqoop, mariadb, hive, index, stored):
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(SQOOP_TYPES))
    mariadb.sql(
        f"create table t ({columns}); insert into t (c5, c6) values (1.2345678, '1970-01-02')"
    )
    sqoop(*into_hive(mariadb, hive, f"--as-{stored}", table="t"))
    assert list(hive.columns("t").values()) == [kinds[index] for kinds in SQOOP_TYPES.values()]
    assert hive.sql("select c5, c6 from t") == [("1.2345678", ["1970-01-02", "86400000"][index])]
