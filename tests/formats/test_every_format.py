"""What holds for every format: damage, very large values, missing codecs, merges."""

import pytest
from format_tables import FLAGS, assert_exported, create, import_as

KINDS = ["avro", "orc", "sequence"]
STORAGE = [
    [FLAGS[kind], *codec] for kind in KINDS for codec in ([], ["--compression-codec", "snappy"])
]
STORAGE += [["--compression-codec", codec] for codec in ("gzip", "bzip2", "zstd", "snappy", "lzop")]


@pytest.mark.parametrize("options", STORAGE, ids=" ".join)
def test_a_damaged_file_is_named_and_nothing_is_loaded(ladle, sqlite, tmp_path, options):
    sqlite.sql("""create table t (id integer, note text); create table back (id integer, note text);
        with recursive r(n) as (select 1 union all select n + 1 from r where n < 30000)
        insert into t select n, 'note ' || (n * n) from r""")
    ladle("import", *sqlite.login, "--table", "t", "-m", "1", *options)
    (path,) = (tmp_path / "t").glob("part-*")
    whole = path.read_bytes()
    middle = len(whole) // 2
    holed = whole[:middle] + whole[middle + 999 :]
    for damaged in whole[:-1], whole[: middle | 1], whole[:9], holed:
        path.write_bytes(damaged)
        problem = ladle.fails("export", *sqlite.login, "--table", "back", "--export-dir", "t")
        assert path.name in problem
        assert sqlite.sql("select count(*) from back") == "0\n"


@pytest.mark.parametrize("kind", KINDS)
def test_large_objects_stay_inline(ladle, postgres, kind):
    postgres.sql("""create table t (id int, body text, photo bytea);
        insert into t values (1, 'a', 'b'), (2, repeat('茶', 1500000),
        repeat('xy', 8500000)::bytea), (3, null, '')""")
    import_as(ladle, postgres, kind, "--inline-lob-limit", "100", "--compression-codec", "snappy")
    assert sorted(path.name[:4] for path in (ladle.folder / kind).iterdir()) == ["_SUC", "part"]
    assert_exported(ladle, postgres, kind)


@pytest.mark.parametrize(
    ("kind", "codec"), [("avro", "lz4"), ("orc", "bzip2"), ("sequence", "lzop")]
)
def test_a_codec_that_the_format_lacks_is_refused(ladle, sqlite, tmp_path, kind, codec):
    sqlite.sql("create table t (id int)")
    options = ["--table", "t", FLAGS[kind], "--compression-codec", codec]
    assert f"compressed with {codec}" in ladle.fails("import", *sqlite.login, *options)
    assert not (tmp_path / "t").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_changed_rows_are_merged_into_a_dataset(ladle, postgres, kind):
    create(postgres, 300)
    postgres.sql("alter table t drop clock, add changed timestamp default '2020-01-01'")
    import_as(ladle, postgres, kind)
    postgres.sql("update t set note = 'new', changed = '2021-01-01' where id % 7 = 0")
    later = ["--check-column", "changed", "--last-value", "2020-06-01", "--merge-key", "id"]
    where = ["--table", "t", "--target-dir", kind, FLAGS[kind]]
    ladle("import", *postgres.login, *where, "--incremental", "lastmodified", *later)
    assert_exported(ladle, postgres, kind)
