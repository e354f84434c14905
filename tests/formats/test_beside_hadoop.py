"""Compressed text and SequenceFiles, beside Hadoop's classes and the codecs' own programs."""

import subprocess
from pathlib import Path

import pytest
from format_tables import assert_exported, create, import_as

from support import hadoop, tools

HADOOP = "org.apache.hadoop.io.compress."
# Hadoop's own classes for these two need native libraries that Maven does not have.
STAND_INS = {
    "zstd": "io.airlift.compress.zstd.ZstdCodec",
    "lzo": "io.airlift.compress.lzo.LzoCodec",
}
CLASSES = {
    "gzip": HADOOP + "GzipCodec",
    "deflate": HADOOP + "DefaultCodec",
    "bzip2": HADOOP + "BZip2Codec",
    "snappy": HADOOP + "SnappyCodec",
    "lz4": HADOOP + "Lz4Codec",
}
EXTENSIONS = {"gzip": "gz", "bzip2": "bz2", "zstd": "zst", "lzo": "lzo_deflate", "lzop": "lzo"}


@pytest.fixture(scope="module")
def java():
    codecs = ["org.lz4:lz4-java:1.8.0", "io.airlift:aircompressor:0.27"]
    jars = f"{hadoop.classpath()}:{tools.maven_classpath('codecs', codecs)}"
    classpath = tools.compile_java(Path(__file__).with_name("HadoopFiles.java"), jars)
    options = [*tools.LIGHT_JVM, "-Xmx256m", "-Duser.timezone=Asia/Seoul", "-cp", classpath]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["java", *options, "HadoopFiles"], **pipes) as process:

        def ask(*words):
            print(*words, sep="\t", file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"

        yield ask


def import_text(ladle, postgres, rows, codec):
    """Gives the compressed file and the text that it should hold."""
    postgres.sql(
        f"create table t as select n id, md5(n::text) note from generate_series(1, {rows}) n"
    )
    ladle("import", *postgres.login, "--table", "t", "-m", "1", "--compression-codec", codec)
    (path,) = (ladle.folder / "t").glob("part-*")
    return path, postgres.sql("select * from t").replace("\t", ",").encode()


@pytest.mark.parametrize("rows", [0, 20_000])
@pytest.mark.parametrize("codec", CLASSES | STAND_INS)
def test_text_in_both_directions(ladle, postgres, java, tmp_path, codec, rows):
    path, text = import_text(ladle, postgres, rows, CLASSES.get(codec, codec))
    assert path.name == f"part-m-00000.{EXTENSIONS.get(codec, codec)}"
    java("unpack", path, tmp_path / "plain", (CLASSES | STAND_INS)[codec])
    assert (tmp_path / "plain").read_bytes() == text
    java("pack", tmp_path / "plain", path, (CLASSES | STAND_INS)[codec])
    assert_exported(ladle, postgres, "t")


@pytest.mark.parametrize("rows", [0, 20_000])
@pytest.mark.parametrize(
    "program", [["lzop"], ["lzop", "-9", "--crc32"], ["zstd"], ["gzip"]], ids=" ".join
)
def test_text_and_the_programs(ladle, postgres, program, rows):
    def run(*options, data):
        return subprocess.run(
            [*program, *options], input=data, capture_output=True, check=True
        ).stdout

    path, text = import_text(ladle, postgres, rows, program[0])
    assert path.suffix == "." + EXTENSIONS[program[0]]
    assert run("-dc", data=path.read_bytes()) == text
    path.write_bytes(run("-c", data=text[:1001]) + run("-c", data=text[1001:]))
    assert_exported(ladle, postgres, "t")


PARCELS = """create table t (id int, big bigint, flag tinyint(1), single float, ratio double,
    price decimal(30,4), note text, day date, clock time, seen datetime(6),
    raw varbinary(9), photo blob);
insert into t values (0, -9223372036854775808, 1, 1.5, -0.125, -12345678901234567890123456.7890,
    repeat('茶', 50), '1969-12-31', '01:02:03', '1969-12-31 23:59:59.999999', x'00ff', x'ffd8');
insert into t (id, price, note) select seq, seq / 100, md5(seq) from seq_1_to_19999"""
FIRST = (
    f"0 [0, -9223372036854775808, true, 1.5, -0.125, -12345678901234567890123456.7890, {'茶' * 50},"
    " 1969-12-31, 01:02:03, 1969-12-31 23:59:59.999999, 00 ff, ff d8]"
)
LAST = "19999 [19999, null, null, null, null, 199.9900, {}, null, null, null, null, null]"
SEOUL = {"TZ": "Asia/Seoul"}


@pytest.mark.parametrize("codec", ["none", *CLASSES])
def test_hadoop_reads_and_splits_sequence_files(ladle, mariadb, java, tmp_path, codec):
    mariadb.sql(PARCELS)
    options = ["--compression-codec", codec, "--class-name", "HadoopFiles$Parcel"]
    path = import_as(ladle, mariadb, "sequence", *options, env=SEOUL)
    java("list", path, tmp_path / "all", 0)
    listed = (tmp_path / "all").read_text().splitlines()
    assert len(listed) == 20_000
    assert (listed[0], listed[-1]) == (FIRST, LAST.format(mariadb.sql("select md5(19999)").strip()))
    java("list", path, tmp_path / "rest", 1000)
    rest = (tmp_path / "rest").read_text().splitlines()
    assert 0 < len(rest) < 20_000 and rest == listed[-len(rest) :]


@pytest.mark.parametrize(
    ("how", "codec"),
    [("NONE", "gzip"), ("RECORD", "deflate"), ("BLOCK", "snappy"), ("BLOCK", "gzip")],
)
def test_sequence_files_from_hadoop_are_exported(ladle, mariadb, java, tmp_path, how, codec):
    mariadb.sql(f"{PARCELS}; create table back like t")
    path = import_as(ladle, mariadb, "sequence", "--class-name", "HadoopFiles$Parcel", env=SEOUL)
    java("repack", path, tmp_path / "theirs", how, CLASSES[codec])
    ladle("export", *mariadb.login, "--table", "back", "--export-dir", "theirs", env=SEOUL)
    assert mariadb.sql("select * from back order by id") == mariadb.sql(
        "select * from t order by id"
    )


@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_every_type_comes_back_from_a_sequence_file(ladle, postgres, codec):
    create(postgres, 3000)
    postgres.sql("update t set clock = date_trunc('milliseconds', clock::interval)")
    import_as(ladle, postgres, "sequence", "--compression-codec", codec)
    assert_exported(ladle, postgres, "sequence")


def test_a_sequence_file_of_other_columns_is_refused(ladle, postgres):
    postgres.sql("create table t as select 1 a, 'x' b; create table other (a bigint, b text)")
    path = import_as(ladle, postgres, "sequence")
    problem = ladle.fails("export", *postgres.login, "--table", "other", "--export-dir", "sequence")
    assert path.name in problem and "columns of the table" in problem


def test_a_reference_to_an_external_value_is_refused(ladle, mariadb):
    mariadb.sql("create table t (photo blob); insert into t values ('picture')")
    path = import_as(ladle, mariadb, "sequence")
    path.write_bytes(path.read_bytes().replace(b"\0\0\0\0\7picture", b"\1\2lf" + bytes(8)))
    problem = ladle.fails("export", *mariadb.login, "--table", "t", "--export-dir", "sequence")
    assert "column photo" in problem and "externalLob" in problem
