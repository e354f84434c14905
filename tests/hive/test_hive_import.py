"""--hive-import and create-hive-table against Hive 4 on HDFS."""

import pytest
from hive_cases import PEOPLE, create_people, day, into_hive, rows


def statistics(hive, what):
    details = hive.details(what)
    accurate = "BASIC_STATS" in details.get("COLUMN_STATS_ACCURATE", "")
    return int(details["numRows"]) if accurate else None, int(details["numFiles"])


def test_append_and_overwrite_keep_statistics_right(ladle, mariadb, hive):
    create_people(mariadb)
    ladle(*into_hive(mariadb, hive, "-m", 1))
    assert statistics(hive, "people") == (3, 1)
    ladle(*into_hive(mariadb, hive, "-m", 1))
    assert statistics(hive, "people") == (6, 2)
    assert rows(hive, "select * from people") == sorted(PEOPLE * 2, key=lambda row: row[0])
    ladle(*into_hive(mariadb, hive, "-m", 1, "--hive-overwrite", "--where", "id < 3"))
    assert statistics(hive, "people") == (2, 1)
    assert rows(hive, "select * from people") == PEOPLE[:2]
    details = hive.details("people")
    assert details["Location"].endswith(hive.folder("people"))
    assert int(details["totalSize"]) == len(hive.cluster.read(hive.folder("people")))
    assert hive.cluster.names(hive.folder("")) == ["people"]
    assert hive.cluster.names(hive.folder("people")) == ["part-m-00000"]


def test_hive_counts_from_the_statistics(ladle, mariadb, hive):
    create_people(mariadb)
    # Hive 4 trusts no external table's statistics, and makes every plain table external.
    hive.sql(
        "create table people (id int, name string) partitioned by (day string)",
        "alter table people set tblproperties ('EXTERNAL'='FALSE')",
    )
    for value in ("1", "2", "2"):
        ladle(*into_hive(mariadb, hive, *day(value)))
    hive.cluster.dfs("-rm", hive.folder("people/day=*/*"))  # so that only they can give the answer
    assert hive.sql("select count(*) from people") == [("9",)]


def test_files_that_the_statistics_miss_leave_no_row_count(ladle, mariadb, hive):
    create_people(mariadb)
    ladle(*into_hive(mariadb, hive, "-m", 1))
    hive.cluster.write(hive.folder("people") + "/by-hand", b"9\x01zed\n")
    ladle(*into_hive(mariadb, hive, "-m", 1))
    assert statistics(hive, "people") == (None, 3)


def test_a_day_is_replaced_and_other_days_stay(ladle, postgres, hive):
    create_people(postgres)
    load = into_hive(postgres, hive, "--as-parquetfile", "--hive-overwrite", "-m", 1)
    ladle(*load, *day("1"))
    ladle(*load, *day("2"))
    ladle(*load, *day("2"), "--where", "id = 2")
    assert rows(hive, "select day, id from people") == [
        ("1", "1"),
        ("1", "2"),
        ("1", "3"),
        ("2", "2"),
    ]
    assert statistics(hive, "people partition (day='1')") == (3, 1)
    assert statistics(hive, "people partition (day='2')") == (1, 1)
    assert hive.cluster.names(hive.folder("people")) == ["day=1", "day=2"]
    ladle(*load, *day("2"), "--where", "id = 0")
    assert hive.sql("select id from people where day = '2'") == []


def test_partition_values_are_escaped_as_hive_does(ladle, mariadb, hive):
    create_people(mariadb)
    value = "../a=b: 50% 'x' [中]{*}?#^"
    hive.sql(
        "create table people (id int, name string) partitioned by (day string)",
        f'alter table people add partition (day="{value}")',
    )
    made_by_hive = hive.cluster.names(hive.folder("people"))
    hive.sql(f'alter table people drop partition (day="{value}")')
    for _ in range(2):
        ladle(*into_hive(mariadb, hive, "--hive-overwrite", *day(value)))
    assert hive.cluster.names(hive.folder("people")) == made_by_hive
    assert hive.sql("select day from people") == [(value,)] * 3


def test_partition_with_a_folder_of_its_own_and_older_columns(ladle, mariadb, hive):
    create_people(mariadb)
    elsewhere = f"/tmp/{hive.database}/elsewhere"
    hive.sql(
        "create table people (id int) partitioned by (day int)",
        f"alter table people add partition (day=7) location '{elsewhere}'",
        "alter table people add columns (name string)",
    )
    assert "other columns" in ladle.fails(*into_hive(mariadb, hive, *day("007")))
    ladle(*into_hive(mariadb, hive, *day("007"), "--hive-overwrite", "-m", 1))
    assert rows(hive, "select id, name from people where day = 7") == PEOPLE
    assert hive.cluster.names(elsewhere) == ["part-m-00000"]
    assert "of type int" in ladle.fails(*into_hive(mariadb, hive, *day("monday")))


def test_comments_types_and_external_folder(sqoop, mariadb, hive):
    mariadb.sql(
        "create table t (Id int comment 'the 主键', n decimal(6,2), `a b` text)"
        " comment 'it''s; ours'"
        " charset utf8mb4; insert into t values (1, 2.5, 'x')"
    )
    folder = f"/tmp/{hive.database}/outside"
    sqoop(
        *into_hive(
            mariadb, hive, "--external-table-dir", folder, "--target-dir", folder, table="t"
        ),
        *("--map-column-hive", "id=BIGINT,n=DECIMAL(9%2C3),a b=varchar(3)"),
        *("--fields-terminated-by", r"\t", "--null-string", r"\\N"),
    )
    assert hive.sql("describe t") == [
        ("id", "bigint", "the 主键"),
        ("n", "decimal(9,3)", ""),
        ("a b", "varchar(3)", ""),
    ]
    assert hive.details("t")["comment"] == "it's; ours"
    hive.sql("drop table t")
    assert hive.cluster.read(folder) == b"1\t2.500\tx\n"


def test_existing_table_decides_layout_encoding_and_order(ladle, mariadb, hive):
    mariadb.sql(
        "create table t (id int, added varchar(9), name varchar(9)) charset utf8mb4;"
        "insert into t values (1, null, '中文亅')"
    )
    hive.sql(
        "create table t (name string, absent array<int>, id bigint, added string)"
        " row format delimited fields terminated by '|' null defined as 'NIL'"
        " tblproperties ('serialization.encoding'='GBK')"
    )
    done = ladle(*into_hive(mariadb, hive, "--as-parquetfile", table="t"))
    assert "absent" in done.stderr
    assert hive.cluster.read(hive.folder("t")) == "中文亅|NIL|1|NIL\n".encode("gbk")
    assert hive.sql("select * from t") == [("中文亅", None, "1", None)]
    mariadb.sql("update t set name = '😀'")
    assert "name" in ladle.fails(*into_hive(mariadb, hive, table="t"))


@pytest.mark.parametrize("stored", ["parquet", "orc", "avro"])
def test_existing_typed_table_decides(sqoop, mariadb, hive, stored):
    create_people(mariadb)
    name = "string" if stored == "avro" else "char(5)"
    hive.sql(f"create table people (name {name}, born date, id decimal(4,1)) stored as {stored}")
    sqoop(*into_hive(mariadb, hive))
    assert rows(hive, "select id, trim(name) from people where born is null") == [
        (f"{number}.0", name) for number, name in PEOPLE
    ]


@pytest.mark.parametrize(
    ("declared", "value", "hive_type", "words"),
    [
        ("int", "128", "tinyint", "range"),
        ("text", "'abcd'", "varchar(3)", "4 characters"),
        ("numeric(5,3)", "1.234", "decimal(5,2)", "1.234"),
        ("text", "'x'", "int", "'x'"),
        ("text", "E'a\\nb'", "string", "line break"),
        ("text", "E'a\\rb'", "string", "line break"),
        ("text", "E'a\\001b'", "string", "delimiter"),
        ("text", "'\\N'", "string", "NULL"),
        ("date", "'10000-01-01'", "date", "9999"),
        ("timestamp", "'2020-01-01 00:00:00.0001'", "timestamp", "milliseconds"),
    ],
)
def test_a_value_that_does_not_fit_stops(ladle, postgres, hive, declared, value, hive_type, words):
    postgres.sql(
        f"create table t (id int primary key, v {declared}); insert into t values (7, {value})"
    )
    stored = "avro" if words == "milliseconds" else "textfile"
    hive.sql(f"create table t (id int, v {hive_type}) stored as {stored}")
    message = ladle.fails(*into_hive(postgres, hive, table="t"))
    assert "column v" in message and "id = 7" in message and words in message
    assert hive.cluster.names(hive.folder("t")) == []


def test_a_column_that_the_table_lacks_stops(ladle, mariadb, hive):
    create_people(mariadb)
    ladle(*into_hive(mariadb, hive))
    mariadb.sql("alter table people add age int after id")
    assert "no column age" in ladle.fails(*into_hive(mariadb, hive, "--hive-overwrite"))
    hive.sql("alter table people add columns (age int)")
    ladle(*into_hive(mariadb, hive, "--hive-overwrite"))
    assert rows(hive, "select id, name from people") == PEOPLE


def test_a_failed_first_import_and_a_dry_run_leave_nothing(ladle, mariadb, hive):
    create_people(mariadb)
    ladle.fails(*into_hive(mariadb, hive, "--map-column-hive", "name=int", *day("1")))
    ladle(*into_hive(mariadb, hive, "--dry-run"))
    assert hive.sql("show tables") == []
    assert hive.cluster.names(hive.folder("")) == []


def test_create_hive_table_and_import_all_tables(ladle, mariadb, hive):
    create_people(mariadb)
    mariadb.sql("create table Pets (id int); insert into Pets values (5)")
    create = ["create-hive-table", *mariadb.login, "--table", "people"]
    create += ["--hive-table", f"{hive.database}.people", "--fields-terminated-by", ","]
    ladle(*create)
    ladle(*create)
    assert "exists already" in ladle.fails(*create, "--create-hive-table")
    assert hive.sql("select * from people") == []
    ladle(
        "import-all-tables",
        *mariadb.login,
        "--hive-import",
        "--hive-database",
        hive.database,
        "-m",
        1,
    )
    assert hive.cluster.read(hive.folder("people")) == b"1,ann\n2,bob\n3,\\N\n"
    assert hive.sql("select * from pets") == [("5",)]


def test_saved_job_appends_each_row_once(ladle, sqlite, hive):
    create_people(sqlite)
    growing = ["--incremental", "append", "--check-column", "id"]
    ladle("job", "--create", "j", "--", *into_hive(sqlite, hive, *growing))
    ladle("job", "--exec", "j")
    sqlite.sql("insert into people values (4, 'dan')")
    ladle("job", "--exec", "j")
    ladle("job", "--exec", "j")
    assert rows(hive, "select * from people") == [*PEOPLE, ("4", "dan")]
    assert statistics(hive, "people")[0] == 4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--hive-table", "a;drop"], "cannot be the name"),
        (["--hive-table", "other.t"], "not in the database"),
        (["--map-column-hive", "id=int) stored as orc"], "cannot write the type"),
        (["--map-column-hive", "nope=int"], "not imported"),
        (["--hive-partition-value", "1"], "--hive-partition-key"),
        (["--hive-partition-key", "day"], "has no value"),
        (["--enclosed-by", '"'], "enclosing"),
        (["--lines-terminated-by", ";"], "lines end"),
        (["--as-sequencefile"], "--as-sequencefile"),
        (["--hcatalog-table", "t"], "--hive-import"),
    ],
)
def test_refusals(ladle, sqlite, hive, arguments, words):
    create_people(sqlite)
    assert words in ladle.fails(*into_hive(sqlite, hive, *arguments))
