"""Avro files, beside fastavro."""

import io
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest
from format_tables import assert_exported, assert_same, create, import_as, source


def read(path):
    with open(path, "rb") as file:
        reader = fastavro.reader(file)
        return reader, list(reader)


def write(folder, fields, records, **options):
    folder.mkdir(exist_ok=True)
    listed = [{"name": name, "type": kind} for name, kind in fields.items()]
    with open(folder / "part.avro", "wb") as file:
        fastavro.writer(file, {"type": "record", "name": "r", "fields": listed}, records, **options)


def logical(kind, meaning, **more):
    return {"type": kind, "logicalType": meaning, **more}


@pytest.mark.parametrize(
    ("codec", "stored", "rows"),
    [
        ("none", "null", 21_000),
        ("gzip", "deflate", 2000),
        ("snappy", "snappy", 2000),
        ("bzip2", "bzip2", 2000),
        ("zstd", "zstandard", 2000),
    ],
)
def test_every_type_reaches_fastavro_and_comes_back(ladle, postgres, codec, stored, rows):
    create(postgres, rows)
    reader, records = read(import_as(ladle, postgres, "avro", "--compression-codec", codec))
    assert reader.codec == stored
    assert_same(pa.Table.from_pylist(records), source().slice(0, rows))
    assert_exported(ladle, postgres, "avro")


def test_numbers_beyond_a_long(ladle, mariadb):
    wide = "-" + "9" * 35 + "." + "0" * 29 + "1"
    mariadb.sql(f"""create table t (u bigint unsigned, d decimal(65,30));
        insert into t values ({2**64 - 1}, {wide})""")
    _, records = read(import_as(ladle, mariadb, "avro"))
    assert records == [{"u": 2**64 - 1, "d": Decimal(wide)}]
    mariadb.sql("delete from t")
    ladle("export", *mariadb.login, "--table", "t", "--export-dir", "avro")
    assert mariadb.sql("select * from t") == f"{2**64 - 1}\t{wide}\n"


def test_a_decimal_of_no_fixed_size_is_a_string_unless_a_size_is_given(ladle, postgres):
    postgres.sql("create table t (n numeric); insert into t values (1.50)")
    assert read(import_as(ladle, postgres, "avro"))[1] == [{"n": "1.50"}]
    default = "-Dsqoop.avro.logical_types.decimal.default"
    path = import_as(ladle, postgres, "avro", f"{default}.precision=9", f"{default}.scale=3")
    assert str(read(path)[1][0]["n"]) == "1.500"


NAMES = {  # a column, and its field under Sqoop's and under native types
    "class": ("_class", "class"),
    "_id": ("__id", "_id"),
    "2 a-b": ("_2a_b", "_2a_b"),
    "cost$$": ("cost_", "cost_"),
    "größe": ("größe", "größe"),
    "订单（号）": ("订单_号_", "订单_号_"),
}


@pytest.mark.parametrize("types", ["sqoop", "native"])
def test_names_become_fields_and_export_finds_them(ladle, postgres, tmp_path, types):
    layout = ", ".join(f'"{name}" int default {i}' for i, name in enumerate(NAMES))
    postgres.sql(f"create table t ({layout}); insert into t default values")
    options = ["--types", types, "--package-name", "com.example", "--outdir", "schemas"]
    reader, _ = read(import_as(ladle, postgres, "avro", *options))
    schema = json.loads(reader.metadata["avro.schema"])
    assert (schema["namespace"], schema["name"]) == ("com.example", "t")
    found = {field["columnName"]: field["name"] for field in schema["fields"]}
    assert found == {name: fields[types == "native"] for name, fields in NAMES.items()}
    assert json.loads((tmp_path / "schemas" / "t.avsc").read_text()) == schema
    assert_exported(ladle, postgres, "avro")


def test_names_that_would_collide_are_refused(ladle, sqlite):
    sqlite.sql('create table t ("a b" int, ab int)')
    problem = ladle.fails("import", *sqlite.login, "--table", "t", "--as-avrodatafile")
    assert '"a b"' in problem and '"ab"' in problem


FOREIGN = {  # a field's type, a value, its column's type, and how PostgreSQL shows it
    "a": ("int", -7, "int", "-7"),
    "b": (["string", "null"], "茶", "text", "茶"),
    "c": ({"type": "enum", "name": "e", "symbols": ["X", "Y"]}, "Y", "text", "Y"),
    "d": (["null", "e"], "X", "text", "X"),
    "e": ({"type": "fixed", "name": "f", "size": 2}, b"\0\xff", "bytea", "\\x00ff"),
    "f": (
        logical("fixed", "decimal", name="fixed", size=9, precision=20, scale=2),
        Decimal("-1.25"),
        "numeric",
        "-1.25",
    ),
    "g": (logical("int", "time-millis"), time(1, 2, 3, 4000), "time", "01:02:03.004"),
    "h": (
        logical("long", "timestamp-millis"),
        datetime(1969, 1, 1, 0, 0, 0, 1000, UTC),
        "timestamptz",
        "1969-01-01 00:00:00.001+00",
    ),
    "i": (logical("long", "local-timestamp-nanos"), -999, "text", "1969-12-31 23:59:59.999999001"),
    "j": (logical("int", "date"), date.min, "date", "0001-01-01"),
    "k": ("null", None, "int", "NULL"),
    "l": (logical("long", "unheard-of"), 5, "bigint", "5"),
}
LINK = {"type": "record", "name": "link", "fields": [{"name": "next", "type": ["null", "link"]}]}
NESTED = {"type": "map", "values": {"type": "array", "items": ["double", LINK]}}


def test_types_of_other_writers_and_a_nested_column(ladle, postgres, tmp_path):
    fields = {"tree": NESTED} | {name: each[0] for name, each in FOREIGN.items()}
    record = {name: each[1] for name, each in FOREIGN.items()}
    record["tree"] = {"key": [1.5, {"next": {"next": None}}]}
    write(tmp_path / "in", fields, [record] * 3, codec="deflate", sync_interval=1)
    layout = ", ".join(f"{name} {each[2]}" for name, each in FOREIGN.items())
    postgres.sql(f"create table t ({layout}, tree text)")
    export = ["export", *postgres.login, "--table", "t", "--export-dir", "in"]
    assert "tree" in ladle.fails(*export)
    ladle(*export, "--columns", ",".join(FOREIGN))
    shown = "\t".join(each[3] for each in FOREIGN.values())
    assert postgres.sql("select * from t") == f"{shown}\tNULL\n" * 3


def test_hive_stores_timestamps_in_the_zone_of_its_header(ladle, postgres, tmp_path):
    fields = {"at": logical("long", "timestamp-millis")}
    write(tmp_path / "in", fields, [{"at": 0}], metadata={"writer.time.zone": "Asia/Seoul"})
    postgres.sql("create table t (at timestamp)")
    ladle("export", *postgres.login, "--table", "t", "--export-dir", "in")
    assert postgres.sql("select * from t") == "1970-01-01 09:00:00\n"


def test_added_rows_are_stored_as_the_dataset_stores_them(ladle, postgres, tmp_path):
    fields = {"id": "int", "at": ["null", FOREIGN["h"][0]], "price": ["null", FOREIGN["f"][0]]}
    write(tmp_path / "t", fields, [])
    postgres.sql("""create table t (id int, at timestamptz, price numeric(9,2));
        insert into t values (1, '1969-01-01 00:00:00.001+00', -1.25)""")
    append = ["import", *postgres.login, "--table", "t", "--as-avrodatafile", "--append", "-m", "1"]
    ladle(*append, "--class-name", "r")
    (added,) = (tmp_path / "t").glob("part-m-*")
    with open(tmp_path / "t" / "part.avro", "rb") as file:
        first = fastavro.reader(file).writer_schema
    reader, records = read(added)
    assert records == [{"id": 1, "at": FOREIGN["h"][1], "price": Decimal("-1.25")}]
    assert list(fastavro.reader(io.BytesIO(added.read_bytes()), first)) == records
    assert reader.writer_schema["fields"][1]["type"] == fields["at"]
    postgres.sql("update t set at = at + interval '1 microsecond'")
    assert "column at" in ladle.fails(*append)
