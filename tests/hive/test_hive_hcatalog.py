"""--hcatalog-* for import and export."""

import pytest
from hive_cases import PEOPLE, create_people, day, hcatalog, rows

CREATE, REPLACE = "--create-hcatalog-table", "--drop-and-create-hcatalog-table"
STANZA = "--hcatalog-storage-stanza"


@pytest.mark.parametrize(
    ("stanza", "expected"),
    [
        (None, {"InputFormat": "OrcInputFormat"}),
        ('STORED AS orcfile TBLPROPERTIES ("orc.compress"="SNAPPY")', {"orc.compress": "SNAPPY"}),
        ("stored as parquet", {"InputFormat": "MapredParquetInputFormat"}),
        ("comment 'it\\'s' stored as avro;", {"comment": "it's", "SerDe Library": "AvroSerDe"}),
        (
            "row format delimited fields terminated by '\\174' stored as textfile",
            {"field.delim": "|"},
        ),
    ],
)
def test_storage_stanza(sqoop, sqlite, hive, stanza, expected):
    create_people(sqlite)
    sqoop(*hcatalog("import", sqlite, hive, CREATE, *([STANZA, stanza] if stanza else [])))
    assert rows(hive, "select * from people") == PEOPLE
    details = hive.details("people")
    assert all(details[name].endswith(value) for name, value in expected.items()), details


def test_must_exist_must_be_new_and_drop_and_create(ladle, mariadb, hive):
    create_people(mariadb, "(1, 'a\\nb')")
    assert CREATE in ladle.fails(*hcatalog("import", mariadb, hive))
    ladle(*hcatalog("import", mariadb, hive, CREATE, *day("old")))
    assert "exists already" in ladle.fails(*hcatalog("import", mariadb, hive, CREATE))
    ladle.fails(*hcatalog("import", mariadb, hive, REPLACE, "--map-column-hive", "name=int"))
    assert hive.sql("select * from people") == [("1", "a\nb", "old")]
    for _ in range(2):
        replace = hcatalog("import", mariadb, hive, REPLACE, STANZA, "stored as parquet", "-m", 1)
        ladle(*replace, "--hive-delims-replacement", "+")
        assert hive.sql("select * from people") == [("1", "a+b")]
    assert hive.cluster.names(hive.folder("people")) == ["part-m-00000.parquet"]
    assert hive.sql("show tables") == [("people",)]


def test_drop_and_create_neither_doubles_nor_deletes_external_files(ladle, sqlite, hive):
    create_people(sqlite)
    replace = hcatalog("import", sqlite, hive, REPLACE, "--hcatalog-external-table")
    ladle(*replace)
    assert "--hive-overwrite" in ladle.fails(*replace)
    ladle(*replace, "--hive-overwrite")
    assert rows(hive, "select * from people") == PEOPLE


def test_drop_and_create_in_another_folder(ladle, sqlite, hive):
    create_people(sqlite)
    ladle(*hcatalog("import", sqlite, hive, CREATE))
    for folder in (hive.folder("people/inner"), f"/tmp/{hive.database}/moved"):
        ladle(*hcatalog("import", sqlite, hive, REPLACE, STANZA, f"location '{folder}'"))
        assert rows(hive, "select * from people") == PEOPLE
    assert "inner" not in hive.cluster.names(hive.folder("people"))


def test_static_and_dynamic_keys_there_and_back(ladle, postgres, hive):
    postgres.sql(
        "create table t (id int primary key, city text, born date);"
        "insert into t values (1, 'a/b=c', '2020-02-29'), (2, null, '2020-02-29'),"
        " (3, '北京', null),"
        " (4, 'a/b=c', '2020-02-29'), (5, 'a.b=c', '2020-02-29');"
        "create table back (load text, id int, city text, born date)"
    )
    hive.sql(
        "create table t (id int) partitioned by (load string, city string, born date) stored as orc"
    )
    first = ["--hcatalog-partition-keys", "load", "--hcatalog-partition-values", "x"]
    ladle(*hcatalog("import", postgres, hive, *first, "-m", 2, table="t"))
    ladle(*hcatalog("import", postgres, hive, *first, "--where", "id = 1", table="t"))
    assert hive.sql("show partitions t") == [
        ("load=x/city=__HIVE_DEFAULT_PARTITION__/born=2020-02-29",),
        ("load=x/city=a%2Fb%3Dc/born=2020-02-29",),
        ("load=x/city=a.b%3Dc/born=2020-02-29",),
        ("load=x/city=北京/born=__HIVE_DEFAULT_PARTITION__",),
    ]
    assert rows(hive, "select id from t where city = 'a/b=c'") == [("1",), ("1",), ("4",)]
    assert hive.details("t partition (load='x', city='a/b=c', born='2020-02-29')")["numRows"] == "3"
    ladle(
        *hcatalog(
            "import",
            postgres,
            hive,
            *first,
            "--hive-overwrite",
            "--where",
            "id in (1, 4)",
            table="t",
        )
    )

    back = hcatalog("export", postgres, hive, table="back", hive_table="t")
    ladle(*back)
    assert postgres.sql("select * from back order by id") == postgres.sql(
        "select 'x', * from t order by id"
    )
    postgres.sql("truncate back")
    ladle(*back, "--hive-partition-key", "city", "--hive-partition-value", "a.b=c")
    assert postgres.sql("select id from back").split() == ["5"]


def test_partition_values_that_would_change_stop(ladle, sqlite, hive):
    create_people(sqlite, "(1, 'ann'), (2, '')")
    hive.sql("create table people (id int) partitioned by (name string)")
    assert "read back as NULL" in ladle.fails(*hcatalog("import", sqlite, hive))
    ann = hcatalog(
        "import", sqlite, hive, "--hive-partition-key", "name", "--hive-partition-value", "ann"
    )
    assert "not the value that was given" in ladle.fails(*ann)
    assert hive.sql("show partitions people") == []
    ladle(*ann, "--where", "id = 1")
    assert hive.sql("select * from people") == [("1", "ann")]


def test_thousands_of_partitions_through_the_temporary_file(ladle, postgres, old_metastore):
    postgres.sql(
        "create table t as select i id, i % 2000 k, nullif(repeat('x', i % 90), '') s,"
        " i / 7.0::float f"
        " from generate_series(1, 60000) i; create table back (like t)"
    )
    common = ["-D", f"hive.metastore.uris={old_metastore.uri}", *postgres.login]
    common += ["--hcatalog-table", "thousands"]
    ladle(
        *("import", "-D", "ladle.hive.partition.memory=1m", *common, "--table", "t", "-m", 1),
        *(CREATE, STANZA, "partitioned by (k int) stored as parquet"),
    )
    assert len(list((old_metastore.warehouse / "thousands").glob("k=*/*"))) == 2000
    ladle("export", *common, "--table", "back")
    assert postgres.sql("select count(*) from back").strip() == "60000"
    assert postgres.sql("select * from t except select * from back") == ""


def test_export_follows_the_tables_text_layout(ladle, postgres, hive):
    hive.sql(
        "create table people (name string, id int) row format delimited fields terminated by '|'"
        " null defined as ''"
        " tblproperties ('serialization.encoding'='GBK', 'skip.header.line.count'='1')"
    )
    hive.cluster.write(hive.folder("people") + "/file", "name|id\n亅|1\n|2\n".encode("gbk"))
    postgres.sql("create table people (id int, name text)")
    ladle(*hcatalog("export", postgres, hive))
    assert postgres.sql("select * from people order by id").splitlines() == ["1\t亅", "2\tNULL"]


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        ("view people as select 1 id", "is a view"),
        ("table people (id int) stored as rcfile", "is not stored as"),
        ("table other (id int)", "has no table"),
    ],
)
def test_export_refusals(ladle, sqlite, hive, definition, words):
    create_people(sqlite)
    hive.sql(f"create {definition}")
    assert words in ladle.fails(*hcatalog("export", sqlite, hive))
