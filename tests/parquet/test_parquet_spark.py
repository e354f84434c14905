"""Spark reads what Ladle writes, and Ladle what Spark writes."""

import pytest

COLUMNS = {
    "id": ("int", "id"),
    "small": ("smallint", "id - 500"),
    "money": ("decimal(9,2)", "(id % 7 - 3) * 1.25"),
    "wide": ("decimal(18,3)", "id * -999999999.001"),
    "wider": ("decimal(38,10)", "id * 100000000000000000000.0000000001"),
    "day": ("date", "if(id % 2 = 0, date '0001-01-01', date '2024-02-29')"),
    "at": ("timestamp", "timestamp '1000-01-01 01:02:03.000004' + make_ym_interval(int(id))"),
    "ratio": ("float8", "if(id = 3, double('NaN'), id / 8)"),
    "flag": ("boolean", "id % 3 = 0"),
    "word": ("text", "concat('茶 ', id)"),
    "raw": ("bytea", "unhex(hex(id % 5 + 250))"),
}
SPARK_TYPES = {"float8": "double", "text": "string", "bytea": "binary"}
LEGACY = {"spark.sql.parquet.writeLegacyFormat": "true"}
LEGACY |= {f"spark.sql.parquet.{kind}RebaseModeInWrite": "LEGACY" for kind in ("datetime", "int96")}
SETTINGS = {
    "default": ({}, {}),
    "legacy": (LEGACY, {"compression": "lz4"}),
    "second version": (
        {"spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"},
        {"parquet.writer.version": "v2", "parquet.enable.dictionary": "false"},
    ),
}


def spelled(frame):
    return frame.selectExpr("to_json(struct(*))").orderBy("id").collect()


@pytest.mark.parametrize(("settings", "options"), SETTINGS.values(), ids=SETTINGS)
def test_from_spark_to_a_table_and_back(ladle, spark, postgres, tmp_path, settings, options):
    values = [
        f"cast(if(id % 11 = {i} and {i} > 0, null, {value}) as {SPARK_TYPES.get(kind, kind)}) "
        + name
        for i, (name, (kind, value)) in enumerate(COLUMNS.items())
    ]
    original = spark.range(1200).selectExpr(*values)
    for name, value in settings.items():
        spark.conf.set(name, value)
    original.write.options(**options).parquet(str(tmp_path / "in"))
    for name in settings:
        spark.conf.unset(name)
    layout = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())
    postgres.sql(f"create table t ({layout.replace('timestamp', 'timestamptz')})")
    ladle("export", *postgres.login, "--table", "t", "--export-dir", "in")
    ladle("import", *postgres.login, "--table", "t", "--as-parquetfile", "-m", "1")
    found = spark.read.parquet(str(tmp_path / "t"))
    assert found.dtypes == original.dtypes
    assert spelled(found) == spelled(original)
    for condition in ["ratio > 1000", "money = -3.75", "word > '茶 99'", "wider < 1"]:
        assert found.where(condition).count() == original.where(condition).count() > 0
