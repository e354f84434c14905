"""Loads that go through beeline and HiveServer2."""

import signal
from pathlib import Path

import pytest
from hive_cases import (
    EXPECTED,
    PEOPLE,
    SHOWN,
    create_all_types,
    create_people,
    day,
    hcatalog,
    into_hive,
    rows,
)

from support.hive import write_site
from support.program import wait_until
from support.servers import free_port


def wrap_beeline(hive, home, name, before="", arguments=""):
    """A Hive home whose program `name` runs the real beeline."""
    program = home / "bin" / name
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\n{before}\nexec {hive.home}/bin/beeline {arguments} "$@"\n')
    program.chmod(0o755)
    return home


@pytest.fixture
def hs2(hive):
    return ["--hs2-url", hive.url, "--warehouse-dir", f"/tmp/{hive.database}"]


def test_new_table_through_hs2_with_no_password_in_sight(ladle, mariadb, hive, hs2, tmp_path):
    mariadb.sql(
        "create table t (id int comment '${x}; -- 中', s text) charset utf8mb4;"
        "insert into t values (1, 'a\\nb')"
    )
    seen = tmp_path / "seen"
    spy = f'(echo "$@"; env; for last; do :; done; cat "$last") >> {seen}'
    home = wrap_beeline(hive, tmp_path / "home", "beeline", spy)
    value = "it's; ${env:HOME} -- \\ 中😀"
    done = ladle(
        *into_hive(mariadb, hive, *hs2, "--hive-home", home, *day(value), "--verbose", table="t"),
        *("--hs2-user", "root", "--hs2-password", "open sesame"),
    )
    assert hive.sql("select * from t") == [("1", "a\nb", value)]
    assert hive.sql("describe t")[0] == ("id", "int", "${x}; -- 中")
    assert "LOAD DATA INPATH" in seen.read_text()
    assert "sesame" not in seen.read_text() + done.stderr
    assert hive.cluster.dfs("-find", "/tmp", "-name", "t.ladle-*") == ""


def test_transactional_table_takes_every_type_and_is_not_exported(ladle, mariadb, hive):
    create_all_types(mariadb)
    stanza = "stored as orc tblproperties ('transactional'='true')"
    home = wrap_beeline(hive, ladle.folder / "home", "beeline", arguments=f"-u {hive.url} -n root")
    ladle.env |= {"HIVE_HOME": str(home), "HIVE_CONF_DIR": str(hive.conf)}
    create = ["--create-hcatalog-table", "--hcatalog-storage-stanza", stanza]
    ladle(*hcatalog("import", mariadb, hive, *create, table="all_types"))
    assert rows(hive, f"select {SHOWN} from all_types") == EXPECTED
    assert all(name.startswith("delta_") for name in hive.cluster.names(hive.folder("all_types")))
    assert "transactional" in ladle.fails(*hcatalog("export", mariadb, hive, table="all_types"))


def test_bucketed_table_with_dynamic_partitions(ladle, sqlite, hive):
    create_people(sqlite, "(1, 'ann'), (2, 'ann'), (3, 'bob')")
    hive.sql(
        "create table people (absent int, id int) partitioned by (name string)"
        " clustered by (id) into 2 buckets stored as orc"
    )
    home = wrap_beeline(hive, ladle.folder / "home", "beeline", arguments=f"-u {hive.url} -n root")
    done = ladle(
        *hcatalog("import", sqlite, hive, "--hive-home", home),
        env={"HIVE_CONF_DIR": str(hive.conf)},
    )
    assert "is bucketed" in done.stderr
    assert rows(hive, "select id, name, absent from people") == [
        ("1", "ann", None),
        ("2", "ann", None),
        ("3", "bob", None),
    ]
    assert hive.cluster.names(hive.folder("people/name=ann"))[0].startswith("00000")


def test_site_without_a_metastore_uri_overwrites_by_name(ladle, sqlite, hive, tmp_path):
    create_people(sqlite)
    hive.sql(
        "create table people (name varchar(3) comment 'a|b', id int)"
        " partitioned by (day string) stored as rcfile",
        "insert into people partition (day='1') values ('old', 9)",
    )
    # Since Hive 3, the program hive is beeline.
    home = wrap_beeline(hive, tmp_path / "home", "hive", arguments=f"-u {hive.url} -n root")
    write_site(home / "conf", {})
    load = into_hive(sqlite, hive, "--hive-home", home, "--hive-overwrite", *day("1"))
    ladle(*load)
    assert rows(hive, "select id, name from people") == PEOPLE
    sqlite.sql("insert into people values (4, 'long')")
    assert "4 characters" in ladle.fails(*load)


def test_varchar_in_avro_is_written_by_hive(ladle, sqlite, hive, hs2):
    create_people(sqlite)
    ladle(
        *into_hive(sqlite, hive, *hs2, "--as-avrodatafile", "--map-column-hive", "name=varchar(3)")
    )
    assert rows(hive, "select * from people") == PEOPLE


def test_hives_complaint_is_passed_on(ladle, sqlite, hive, hs2):
    create_people(sqlite)
    message = ladle.fails(
        "import",
        *sqlite.login,
        "--table",
        "people",
        "--hive-import",
        "--hive-database",
        "nope",
        *hs2,
    )
    assert "nope" in message and "beeline failed" in message


def test_a_failed_login_shows_no_password(ladle, sqlite, hive):
    create_people(sqlite)
    closed = f"jdbc:hive2://127.0.0.1:{free_port()}/default;password=sesame"
    message = ladle.fails(*into_hive(sqlite, hive, "--hs2-url", closed, "--verbose"))
    assert "beeline failed" in message and "sesame" not in message


def test_no_way_to_hive(ladle, sqlite):
    create_people(sqlite)
    arguments = [
        "import",
        "-D",
        "hive.metastore.uris=",
        *sqlite.login,
        "--table",
        "people",
        "--hive-import",
    ]
    message = ladle.fails(*arguments, env={"PATH": str(ladle.folder)})
    assert "no metastore URI" in message and "--hive-home" in message


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_a_job_that_ends_while_hive_loads_does_not_load_again(ladle, sqlite, hive, tmp_path, blow):
    create_people(sqlite)
    pid, scratch = tmp_path / "pid", tmp_path / "scratch"
    scratch.mkdir()
    home = wrap_beeline(hive, tmp_path / "home", "hive", f"echo $$ > {pid}; sleep 600")
    load = hcatalog("import", sqlite, hive, "--create-hcatalog-table", "--hive-home", home)
    load += ["--hcatalog-storage-stanza", "stored as rcfile"]
    ladle.env |= {"HIVE_CONF_DIR": str(hive.conf), "TMPDIR": str(scratch)}
    ladle("job", "--create", "j", "--", *load, "--incremental", "append", "--check-column", "id")
    with ladle.start("job", "--exec", "j") as process:
        wait_until(lambda: pid.exists() and pid.read_text())
        process.send_signal(blow)
        assert ("may have loaded" in process.communicate()[1]) == (blow == signal.SIGINT)
    wait_until(lambda: not is_running(int(pid.read_text())) and not any(scratch.iterdir()))
    assert "--last-value '3' if they did" in ladle.fails("job", "--exec", "j")
