"""Finding the metastore and logging in, with Hive 2.3."""

import pytest
from hive_cases import create_people, day
from metastore_relay import NO_PAUSE

from support.hive import OldMetastore, write_site
from support.kerberos import REALM
from support.program import lines
from support.servers import free_port

LINES = ["1\x01ann", "2\x01bob", "3\x01\\N"]


def load(db, table, *properties):
    options = [word for each in properties for word in ("-D", each)]
    return [
        "import",
        *options,
        *db.login,
        "--table",
        "people",
        "--hive-import",
        "--hive-table",
        table,
    ]


@pytest.mark.parametrize(
    ("variable", "folder"),
    [("HIVE_CONF_DIR", ""), ("HIVE_HOME", "conf"), ("HADOOP_CONF_DIR", ""), (None, "conf")],
)
def test_hive_site_is_found(ladle, sqlite, old_metastore, tmp_path, variable, folder):
    create_people(sqlite)
    write_site(tmp_path / "site" / folder, {"hive.metastore.uris": old_metastore.uri})
    table = f"by_{variable}".lower()
    home = [] if variable else ["--hive-home", tmp_path / "site"]
    ladle(*load(sqlite, table), *home, env={variable: str(tmp_path / "site")} if variable else {})
    assert lines(old_metastore.warehouse / table) == LINES


def test_the_next_uri_is_tried_and_partitions_are_replaced(ladle, sqlite, old_metastore):
    create_people(sqlite)
    closed = f"thrift://127.0.0.1:{free_port()}"
    message = ladle.fails(*load(sqlite, "two", f"hive.metastore.uris={closed}", NO_PAUSE))
    assert closed in message and message.count("trying again") == 2
    for _ in range(2):
        uris = f"hive.metastore.uris={closed}, {old_metastore.uri}"
        ladle(*load(sqlite, "two", uris), "--hive-overwrite", *day("1"))
    assert lines(old_metastore.warehouse / "two" / "day=1") == LINES


def test_refusals(ladle, sqlite, old_metastore):
    create_people(sqlite)
    uris = f"hive.metastore.uris={old_metastore.uri}"
    assert "no database nope" in ladle.fails(*load(sqlite, "nope.t", uris))
    for other in ["use.SSL=true", "client.thrift.transport.mode=http", "client.auth.mode=PLAIN"]:
        assert other in ladle.fails(*load(sqlite, "t", uris, f"hive.metastore.{other}"))
    renamed = load(sqlite, "t", uris, "hive.exec.default.partition.name=none")
    assert "default.partition.name" in ladle.fails(*renamed, "--hive-partition-key", "name")
    assert "thrift://HOST:PORT" in ladle.fails(*load(sqlite, "t", "hive.metastore.uris=localhost"))


def test_batches_stay_within_the_sites_limit(ladle, sqlite, old_metastore):
    create_people(sqlite)
    site = [f"hive.metastore.uris={old_metastore.uri}", "hive.metastore.limit.partition.request=2"]
    done = ladle(*load(sqlite, "batches", *site), "--hive-partition-key", "id", "--verbose")
    assert done.stderr.count("answered add_partitions") == 2
    assert len(list((old_metastore.warehouse / "batches").iterdir())) == 3


@pytest.mark.parametrize("protection", ["authentication", "privacy"])
def test_kerberos(ladle, sqlite, kdc, tmp_path, protection):
    create_people(sqlite)
    settings = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.rpc.protection": protection,
        "hive.metastore.sasl.enabled": "true",
        "hive.metastore.kerberos.principal": f"hive/localhost@{REALM}",
        "hive.metastore.kerberos.keytab.file": kdc.keytab("hive/localhost"),
    }
    server = OldMetastore(tmp_path / "metastore", settings, (kdc.java_option,))
    try:
        server.wait()
        ladle.env |= kdc.environment | {"HIVE_CONF_DIR": str(server.conf)}
        nobody = {"KRB5CCNAME": f"FILE:{tmp_path}/none"}
        assert "Kerberos" in ladle.fails(*load(sqlite, "t"), env=nobody)
        assert "sasl.enabled" in ladle.fails(
            *load(sqlite, "t", "hive.metastore.sasl.enabled=false", NO_PAUSE)
        )
        ladle(*load(sqlite, "t"), *day("1"), env={"KRB5CCNAME": kdc.ticket_cache("alice")})
        assert lines(server.warehouse / "t" / "day=1") == LINES
    finally:
        server.stop()
