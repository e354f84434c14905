"""ORC files, beside Arrow."""

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest
from format_tables import ROWS, assert_exported, assert_same, create, import_as, source

from support.program import SAMPLES


@pytest.mark.parametrize(
    ("options", "stored", "rows"),
    [
        ([], "ZLIB", ROWS),
        (["--compression-codec", "none"], "UNCOMPRESSED", ROWS),
        (["--compression-codec", "snappy"], "SNAPPY", 2000),
        (["--compression-codec", "zstd"], "ZSTD", 2000),
        (["--compression-codec", "lz4"], "LZ4", 1),
        ([], "ZLIB", 0),
    ],
)
def test_every_type_reaches_arrow_and_comes_back(ladle, postgres, options, stored, rows):
    create(postgres, rows)
    file = pyarrow.orc.ORCFile(import_as(ladle, postgres, "orc", *options))
    assert file.compression == stored
    assert_same(file.read(), source().slice(0, rows))
    assert_exported(ladle, postgres, "orc")


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "zlib", "dictionary_key_size_threshold": 0.8, "stripe_size": 65536},
        {"compression": "uncompressed", "file_version": "0.11", "dictionary_key_size_threshold": 1},
        {"compression": "zstd", "compression_strategy": "compression", "bloom_filter_columns": [1]},
    ],
)
def test_what_arrow_writes_is_exported(ladle, postgres, tmp_path, options):
    create(postgres)
    table = source().drop_columns("clock")
    pyarrow.orc.write_table(table, tmp_path / "in.orc", **options)
    assert_exported(ladle, postgres, "in.orc", ",".join(table.column_names))


def test_integers_of_mysql_keep_their_width(ladle, mariadb):
    mariadb.sql(f"""create table t (tiny tinyint, u bigint unsigned, span time);
        insert into t select cast(seq div 5 as signed) - 128, {2**64 - 1} - seq, '-30:00:00'
        from seq_0_to_1279""")
    table = pyarrow.orc.read_table(import_as(ladle, mariadb, "orc"))
    assert table.schema.types == [pa.int8(), pa.decimal128(20, 0), pa.string()]
    assert table.to_pylist() == [
        {"tiny": n // 5 - 128, "u": 2**64 - 1 - n, "span": "-30:00:00"} for n in range(1280)
    ]


def test_the_last_second_before_1970_is_a_loss(ladle, postgres):
    postgres.sql("create table t as select timestamp '1969-12-31 23:59:59.5' seen")
    problem = ladle.fails("import", *postgres.login, "--table", "t", "--as-orcfile")
    assert "column seen" in problem and "--as-parquetfile" in problem
    table = pyarrow.orc.read_table(import_as(ladle, postgres, "orc", "--allow-lossy"))
    assert str(table["seen"][0].cast(pa.timestamp("us"))) == "1970-01-01 00:00:00.500000"


def test_arrows_form_of_that_second_is_read(ladle, postgres, tmp_path):
    table = pa.table({"seen": pa.array([-1], pa.timestamp("ns"))})
    pyarrow.orc.write_table(table, tmp_path / "in.orc")
    postgres.sql("create table t (seen text)")
    ladle("export", *postgres.login, "--table", "t", "--export-dir", "in.orc")
    assert postgres.sql("select * from t") == "1969-12-31 23:59:59.999999999\n"


def test_a_large_table_is_cut_into_stripes(ladle, postgres):
    postgres.sql("""create table t as select n id, 'word ' || n % 9 word,
        case when n % 10 > 0 then repeat(md5(n::text), 70) end note
        from generate_series(1, 21000) n""")
    file = pyarrow.orc.ORCFile(import_as(ladle, postgres, "orc", "--compression-codec", "none"))
    assert file.nstripes > 1
    assert file.read(["word"])["word"].to_pylist() == [f"word {n % 9}" for n in range(1, 21001)]
    assert_exported(ladle, postgres, "orc")


def sql_type(arrow):
    if pa.types.is_decimal(arrow):
        return f"numeric({arrow.precision},{arrow.scale})"
    names = {"int8": "smallint", "int16": "smallint", "int32": "int", "int64": "bigint"}
    names |= {"float": "real", "double": "float8", "string": "text", "binary": "bytea"}
    return (names | {"bool": "bool", "date32[day]": "date", "timestamp[ns]": "timestamp"})[
        str(arrow)
    ]


def in_order(table):
    return table.sort_by([(name, "ascending") for name in table.column_names])


if (SAMPLES / "orc").is_dir():

    @pytest.mark.parametrize("path", sorted(SAMPLES.glob("orc/*.orc")), ids=lambda path: path.stem)
    def test_public_samples_read_as_arrow_reads_them(ladle, postgres, path):
        file = pyarrow.orc.ORCFile(path)
        flat = [each for each in file.schema if not pa.types.is_nested(each.type)]
        names = [each.name for each in flat]
        layout = ", ".join(f'"{each.name}" {sql_type(each.type)}' for each in flat)
        postgres.sql(f"create unlogged table t ({layout})")
        ladle(
            "export",
            *postgres.login,
            "--table",
            "t",
            "--export-dir",
            path,
            "--columns",
            ",".join(names),
        )
        found = pyarrow.parquet.read_table(import_as(ladle, postgres, "parquet"))
        expected = file.read(names)
        found = found.cast(expected.schema)
        assert found == expected or in_order(found) == in_order(expected)
