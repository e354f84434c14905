"""`ladle check`, and the same refusals in a real run."""

import gzip
import select
import socket

import compatibility
import pyarrow.parquet
import pytest

from support.program import data_files

IMPORT = ["import", "--connect", "jdbc:mysql://db/shop", "--table", "t"]


def verdicts(report):
    rows = [line for line in report.splitlines() if line.startswith("  ") and line[2] != "-"]
    return {row[15:].split("  ")[0]: row[:15].strip() for row in rows}


def test_each_option_and_property_gets_a_verdict(ladle):
    (ladle.folder / "login.txt").write_text("--password\nhunter2\n")
    done = ladle.run(
        "check",
        "sqoop",
        *IMPORT,
        "--options-file",
        "login.txt",
        "--fetch-size",
        9,
        "--hbase-table",
        "h",
        "-Dfs.s3a.secret.key=hunter2",
        "-D",
        "mapreduce.job.queuename=q",
        "-Doraoop.import.partitions=p1",
    )
    assert verdicts(done.stdout) == {
        "--connect": "acted on",
        "--password": "acted on",
        "--table": "acted on",
        "--fetch-size": "harmless",
        "--hbase-table": "unsupported",
        "-D fs.s3a.secret.key": "acted on",
        "-D mapreduce.job.queuename": "harmless",
        "-D oraoop.import.partitions": "unsupported",
    }
    assert done.returncode == 1 and done.stdout.endswith("Not supported.\n")
    assert "hunter2" not in done.stdout + done.stderr


def test_differences_are_those_of_the_command(ladle):
    text = ladle("check", *IMPORT).stdout
    typed = ladle("check", *IMPORT, "--as-parquetfile", "-m", 1).stdout
    assert "--allow-lossy" in text and "Splits" in text and "tinyint" in text
    assert "--allow-lossy" not in typed and "Splits" not in typed and "--types" in typed


def test_a_url_parameter_without_effect_is_a_remark(ladle):
    done = ladle("check", "list-tables", "--connect", "jdbc:mysql://db/shop?cachePrepStmts=true")
    assert "cachePrepStmts has no effect" in done.stdout


def test_nothing_is_opened_or_written(ladle):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        login = ["--connect", f"jdbc:postgresql://{address}/shop", "--table", "t"]
        ladle(
            "check", "import", *login, "-P", "--target-dir", f"hdfs://{address}/t", "--report", "r"
        )
        ladle(
            "check",
            "export",
            *login,
            "--password-file",
            f"hdfs://{address}/p",
            "--export-dir",
            "gone",
        )
        ladle("check", "job", "--meta-connect", login[1], "--create", "j", "--", "import", *login)
        assert select.select([listener], [], [], 0)[0] == []
    assert list(ladle.folder.iterdir()) == []


def test_a_saved_command_is_checked_too(ladle):
    done = ladle.run("check", "job", "--create", "j", "--", *IMPORT, "--accumulo-table", "a")
    assert done.returncode == 1 and verdicts(done.stdout)["--accumulo-table"] == "unsupported"


@pytest.mark.parametrize(
    ("more", "name", "alternative"),
    [
        (["--hbase-table", "h"], "--hbase-table", "ImportTsv"),
        (["--accumulo-table", "a"], "--accumulo-table", "bulk import"),
        (["--target-dir", "abfs://store/t"], "abfs://", "azcopy"),
        (["-Dsqoop.job.data.publish.class=a.B"], "sqoop.job.data.publish.class", "--report"),
        (["-Doraoop.import.partitions=p1"], "oraoop.import.partitions", "--where"),
        (["-Dladle.alow-lossy=true"], "ladle.alow-lossy", "ladle.allow-lossy"),
        (["--wher", "1"], "--wher", "--where"),
    ],
)
def test_a_run_refuses_what_check_refuses(ladle, sqlite, more, name, alternative):
    sqlite.sql("create table t (id int)")
    for start in (["check"], []):
        refusal = ladle.fails(*start, "import", *sqlite.login, "--table", "t", *more)
        assert name in refusal and alternative in refusal
    assert list(ladle.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("line", "alternative"),
    [
        (["import-mainframe", "--dataset", "A.B"], "FTP"),
        (["metastore", "--shutdown"], "--meta-connect"),
    ],
)
def test_tools_that_ladle_lacks(ladle, line, alternative):
    for start in (["check"], []):
        refusal = ladle.fails(*start, *line)
        assert line[0] in refusal and alternative in refusal


def test_a_property_of_the_site_counts_unless_it_has_the_default(ladle):
    site = ladle.folder / "site.xml"
    entry = "<property><name>mapreduce.map.failures.maxpercent</name><value>{}</value></property>"
    for value, status in [("0", 0), ("5", 1)]:
        site.write_text(f"<configuration>{entry.format(value)}</configuration>")
        assert ladle.run("check", *IMPORT, "-conf", site).returncode == status


def test_compression_by_property(ladle, sqlite):
    sqlite.sql("create table t (id int); insert into t values (7)")
    start = ["import", *sqlite.login, "--table", "t", "-m", 1, "--target-dir"]
    codec = "-Dmapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec"
    ladle(*start, "text", "-Dmapred.output.compress=true", codec)
    assert gzip.decompress((ladle.folder / "text" / "part-m-00000.gz").read_bytes()) == b"7\n"
    ladle(*start, "typed", "--as-parquetfile", "-Dparquet.compression=GZIP")
    metadata = pyarrow.parquet.read_metadata(data_files(ladle.folder / "typed")[0])
    assert metadata.row_group(0).column(0).compression == "GZIP"


def test_the_manual_has_the_current_tables():
    assert compatibility.PAGE.read_text() == compatibility.current_page(), compatibility.__doc__
