"""Names and values that must stay data."""

import re

import pytest
from hive_cases import create_people, day, hcatalog, into_hive, rows

CREATE, STANZA = "--create-hcatalog-table", "--hcatalog-storage-stanza"
VALUES = ["a+b", "(", "..", "../../x", " x ", "%2F", "a=b/c=d", "`';\"--", "${x}", "Ü\n", "_x", "*"]
COLUMNS = ["Имя", "Ärger", "a`b", "it's; --", "/x=%", " ${y}"]


def quoted(text, mark):
    return mark + text.replace(mark, 2 * mark) + mark


def test_each_partition_value_has_its_own_folder_and_is_found_again(ladle, sqlite, hive):
    values = ", ".join(f"({i}, {quoted(value, chr(39))})" for i, value in enumerate(VALUES))
    create_people(sqlite, values)
    sqlite.sql("create table back (id int, name text)")
    hive.sql("create table people (id int) partitioned by (name string)")
    for _ in range(2):
        ladle(*hcatalog("import", sqlite, hive, "--hive-overwrite"))
    found = {int(i): name for i, name in hive.sql("select id, hex(name) from people")}
    assert found == {i: value.encode().hex().upper() for i, value in enumerate(VALUES)}
    assert hive.cluster.names(hive.folder("")) == ["people"]
    assert len(hive.cluster.names(hive.folder("people"))) == len(VALUES)
    back = hcatalog("export", sqlite, hive, table="back", hive_table="people")
    for value in VALUES:
        ladle(*back, "--hive-partition-key", "name", "--hive-partition-value", value)
    assert sqlite.sql("select * from back order by id") == sqlite.sql("select * from people")


@pytest.mark.parametrize("stored", ["textfile", "orc", "parquet"])
def test_column_names_load_twice_and_come_back(ladle, sqlite, hive, stored):
    names = [re.sub("[ ;={}]", "", name) if stored == "parquet" else name for name in COLUMNS]
    layout = ", ".join(f"{quoted(name, chr(34))} int" for name in [*names, "Ключ"])
    sqlite.sql(f"create table t ({layout}); create table back ({layout})")
    sqlite.sql("insert into t values (1, 2, 3, 4, 5, 6, 7)")
    load = hcatalog("import", sqlite, hive, "--hive-partition-key", "Ключ", table="t")
    ladle(*load, CREATE, STANZA, f"stored as {stored}")
    ladle(*load)
    assert rows(hive, "select * from t") == [tuple("1234567")] * 2
    ladle(*hcatalog("export", sqlite, hive, table="back", hive_table="t"))
    assert sqlite.sql("select * from back") == 2 * sqlite.sql("select * from t")


@pytest.mark.parametrize("name", ["a`b", "a;b", "a'b", "${y}", "a--b", "../x"])
def test_column_names_that_a_client_would_misread_are_refused(ladle, sqlite, hive, name):
    sqlite.sql(f'create table t ("{name}" int)')
    load = hcatalog("import", sqlite, hive, CREATE, STANZA, "stored as rcfile", table="t")
    assert "rename it" in ladle.fails(*load)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--hive-table", "../t"], "not in the database"),
        (["--hive-table", "t`"], "cannot be the name"),
        (["--hive-table", "tö"], "cannot be the name"),
        (["--hive-partition-key", "../k", "--hive-partition-value", "1"], "cannot be the name"),
        (day("caf\udce9"), "not UTF-8"),
        (day("x" * 257), "256 characters"),
    ],
)
def test_refusals(ladle, sqlite, hive, arguments, words):
    create_people(sqlite)
    assert words in ladle.fails(*into_hive(sqlite, hive, *arguments))
    assert hive.sql("show tables") == []


def test_a_name_that_hive_could_not_read_from_parquet_is_refused(ladle, sqlite, hive):
    sqlite.sql('create table t ("a b" int)')
    assert "rename it" in ladle.fails(*into_hive(sqlite, hive, "--as-parquetfile", table="t"))
