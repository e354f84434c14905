"""Whole commands on HDFS."""

import os
import signal
import subprocess
import uuid

import pytest

from support.hadoop import LISTING_PAGE, NAMESERVICE
from support.program import ROOT

ROWS = 30_000
EXPECTED = sorted(f"{number},{number:0120}" for number in range(1, ROWS + 1))


@pytest.fixture
def orders(sqlite):
    """The start of a command that imports the table."""
    sqlite.sql(f"""
        create table orders (id integer primary key, note text);
        create table copy (id integer primary key, note text);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < {ROWS})
        insert into orders select i, printf('%0120d', i) from n""")
    return ["import", *sqlite.login, "--table", "orders"]


def rows(cluster, folder):
    return sorted(cluster.read(f"{folder}/part-*").decode().splitlines())


def assert_exports(ladle, sqlite, source):
    ladle("export", *sqlite.login, "--table", "copy", "--export-dir", source)
    assert sorted(sqlite.sql("select id || ',' || note from copy").splitlines()) == EXPECTED


@pytest.mark.parametrize("root", ["", f"hdfs://{NAMESERVICE}", f"webhdfs://{NAMESERVICE}"])
def test_import_and_export(hadoop, ladle, etl, sqlite, orders, hdfs_folder, root):
    target = f"{hdfs_folder}/new/orders"
    ladle(*orders, "-D", "dfs.blocksize=1m", "-m", 2, "--target-dir", root + target)
    assert hadoop.names(target) == ["_SUCCESS", "part-m-00000", "part-m-00001"]
    assert hadoop.names(f"{hdfs_folder}/new") == ["orders"]
    assert rows(hadoop, target) == EXPECTED
    assert "is HEALTHY" in hadoop.tool("fsck", target)
    assert_exports(ladle, sqlite, f"{root}{hdfs_folder}/n*/{{orders,other}}")


@pytest.mark.parametrize("kind", ["parquet", "avrodata"])
def test_typed_formats(ladle, etl, sqlite, orders, hdfs_folder, kind):
    ladle(*orders, f"--as-{kind}file", "--target-dir", f"{hdfs_folder}/orders")
    assert_exports(ladle, sqlite, f"{hdfs_folder}/orders")


def test_default_target_is_in_the_home_folder(hadoop, ladle, etl, orders):
    user = uuid.uuid4().hex
    ladle(*orders, env={"HADOOP_USER_NAME": user})
    assert rows(hadoop, f"/user/{user}/orders") == EXPECTED


def test_password_file(hadoop, ladle, etl, postgres, hdfs_folder):
    hadoop.write(f"{hdfs_folder}/password", postgres.password.encode())
    login = ["--connect", postgres.url, "--username", postgres.user]
    done = ladle("eval", *login, "--password-file", f"{hdfs_folder}/password", "-e", "select 6 * 7")
    assert "42" in done.stdout


def test_listing_of_several_pages(ladle, etl, sqlite, orders, hdfs_folder):
    ladle(*orders, "-m", 3 * LISTING_PAGE, "--target-dir", f"{hdfs_folder}/orders")
    assert_exports(ladle, sqlite, f"{hdfs_folder}/orders")


def test_failure_leaves_the_old_data(hadoop, ladle, etl, orders, hdfs_folder):
    target = f"{hdfs_folder}/orders"
    command = [*orders, "-D", "dfs.blocksize=1m", "--target-dir", target, "--delete-target-dir"]
    ladle(*command, "--where", "id = 1", "-m", 1)
    hadoop.tool("dfsadmin", "-setSpaceQuota", "7m", hdfs_folder)
    assert "the space quota is used up" in ladle.fails(*command, "-m", 1)
    assert hadoop.names(hdfs_folder) == ["orders"] and rows(hadoop, target) == EXPECTED[:1]


def test_erasure_coded_target(hadoop, ladle, etl, sqlite, orders, hdfs_folder):
    hadoop.tool("ec", "-enablePolicy", "-policy", "XOR-2-1-1024k")
    hadoop.tool("ec", "-setPolicy", "-path", hdfs_folder, "-policy", "XOR-2-1-1024k")
    target = f"{hdfs_folder}/orders"
    ladle(*orders, "-m", 2, "--target-dir", target)
    assert "XOR-2-1" in hadoop.tool("ec", "-getPolicy", "-path", f"{target}/part-m-00001")
    assert rows(hadoop, target) == EXPECTED
    assert_exports(ladle, sqlite, target)


@pytest.mark.parametrize(
    "scheme, below, mode",
    [
        ("hdfs", "/table", "--delete-target-dir"),
        ("hdfs", "", "--append"),
        ("hdfs", "", "--delete-target-dir"),
        ("swebhdfs", "", "--delete-target-dir"),
    ],
)
def test_encryption_zone_holds_no_plain_bytes(
    secure_hadoop, kdc, ladle, orders, scheme, below, mode
):
    port = secure_hadoop.namenodes[0]["rpc" if scheme == "hdfs" else "https"]
    ladle.env |= secure_hadoop.environment | {"KRB5CCNAME": kdc.ticket_cache("alice")}
    zone = f"/tmp/{uuid.uuid4().hex}"
    secure_hadoop.dfs("-mkdir", zone)
    secure_hadoop.tool("crypto", "-createZone", "-keyName", "zone", "-path", zone)
    secure_hadoop.dfs("-chown", "-R", "alice", zone)
    ladle(*orders, "-m", 1, "--target-dir", f"{scheme}://localhost:{port}{zone}{below}", mode)
    assert rows(secure_hadoop, zone + below) == EXPECTED
    assert b"0" * 100 not in secure_hadoop.read(f"/.reserved/raw{zone}{below}/part-*")


def test_cluster_for_a_person(ladle, orders):
    command = [ROOT / "setup" / "hdfs-cluster", "--port", "0", "--datanodes", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as cluster:
        try:
            enter = next(line.strip() for line in cluster.stdout if line.endswith("/env\n"))
            script = f'{enter} && "$@" && hdfs dfs -cat "orders/part-*"'
            shell = ["sh", "-c", script, "sh", ladle.path, *orders]
            printed = subprocess.check_output(shell, env=ladle.env, text=True)
        finally:
            cluster.send_signal(signal.SIGTERM)
    assert sorted(printed.splitlines()) == EXPECTED
    assert cluster.returncode == 0 and not os.path.exists(enter.removeprefix(". "))
