"""Kerberos, delegation tokens and HTTPS."""

import re
import subprocess
import time
import uuid

import pytest

from support.hdfs_copies import MIB, Copier, noise
from support.kerberos import REALM

CONTENT = noise(MIB + 300_001)
LEVELS = ["authentication", "integrity", "privacy"]


@pytest.fixture
def stranger(secure_hadoop, ladle):
    return Copier(ladle.env | secure_hadoop.environment)


@pytest.fixture
def alice(stranger, kdc):
    return stranger.but(KRB5CCNAME=kdc.ticket_cache("alice"))


@pytest.fixture
def path():
    return f"/tmp/{uuid.uuid4().hex}"


@pytest.fixture
def web(secure_hadoop):
    return f"swebhdfs://localhost:{secure_hadoop.namenodes[0]['https']}"


@pytest.fixture
def token_file(secure_hadoop, tmp_path):
    def write(layout="WRITABLE"):
        secure_hadoop.call("write-tokens", "bob", tmp_path / "tokens", layout)
        return tmp_path / "tokens"

    return write


def round_trip(cluster, copier, path, owner, settings=None, root=""):
    copier.put(root + path, CONTENT, {"dfs.blocksize": "1m"} | (settings or {}))
    assert cluster.read(path) == CONTENT
    assert cluster.dfs("-stat", "%u", path).strip() == owner
    assert copier.get(root + path, settings) == CONTENT


def protection(level):
    return {"hadoop.rpc.protection": level, "dfs.data.transfer.protection": level}


@pytest.mark.parametrize("level", LEVELS)
def test_ticket_cache(secure_hadoop, alice, path, level):
    round_trip(secure_hadoop, alice, path, "alice", protection(level))


def test_privacy_without_aes(secure_hadoop, alice, path):
    settings = protection("privacy") | {"dfs.encrypt.data.transfer.cipher.suites": ""}
    round_trip(secure_hadoop, alice, path, "alice", settings)


@pytest.mark.parametrize("variable", ["KRB5KEYTAB", "KRB5_CLIENT_KTNAME"])
def test_keytab(secure_hadoop, stranger, kdc, path, tmp_path, variable):
    carol = stranger.but(KRB5CCNAME=tmp_path / "tickets", **{variable: kdc.keytab("carol")})
    round_trip(secure_hadoop, carol, path, "carol")


def test_keytab_outlasts_its_tickets(secure_hadoop, stranger, kdc, path, web, tmp_path):
    brief = tmp_path / "krb5.conf"
    brief.write_text(kdc.config.read_text().replace("rdns =", "ticket_lifetime = 4s\nrdns ="))
    frank = stranger.but(KRB5_CONFIG=brief, KRB5KEYTAB=kdc.keytab("frank"))
    secure_hadoop.write(path, CONTENT)
    with frank.reading(web + path) as reader:
        start = reader.receive(1)
        time.sleep(5)
        reader.finish()
    assert start + reader.rest == CONTENT
    logins = re.findall(r"AS_REQ.*ISSUE.*frank@", (kdc.folder / "kdc.log").read_text())
    assert len(logins) >= 2


def test_principal_chooses_from_a_keytab(secure_hadoop, stranger, kdc, path):
    erin = stranger.but(KRB5KEYTAB=kdc.keytab("dave", "erin/host"), KRB5PRINCIPAL="erin/host")
    round_trip(secure_hadoop, erin, path, "erin")


@pytest.mark.parametrize(
    "level, layout",
    [("authentication", "WRITABLE"), ("integrity", "PROTOBUF"), ("privacy", "WRITABLE")],
)
def test_delegation_token(secure_hadoop, stranger, token_file, path, level, layout):
    bob = stranger.but(HADOOP_TOKEN_FILE_LOCATION=token_file(layout))
    round_trip(secure_hadoop, bob, path, "bob", protection(level))


def test_bad_token_files(stranger, token_file, path):
    file = token_file()
    good, bob = file.read_bytes(), stranger.but(HADOOP_TOKEN_FILE_LOCATION=file)
    for content, words in [
        (good[:40], "cut short"),
        (b"text", "not a Hadoop token file"),
        (good.replace(b"bob", b"eve"), "token is not valid"),
    ]:
        file.write_bytes(content)
        assert words in bob.put_fails(path)


def test_what_is_missing_is_named(stranger, alice, path, web):
    assert "run kinit" in stranger.put_fails(path)
    assert "/no/keytab" in stranger.but(KRB5KEYTAB="/no/keytab").put_fails(path)
    for root in ("", web):
        simple = {"hadoop.security.authentication": "simple"}
        assert "demands Kerberos" in alice.put_fails(root + path, settings=simple)
    pattern = {"dfs.namenode.kerberos.principal.pattern": "other/*"}
    assert f"hdfs/localhost@{REALM} does not match" in alice.put_fails(path, settings=pattern)
    unprotected = {"dfs.data.transfer.protection": ""}
    assert "set dfs.data.transfer.protection" in alice.put_fails(path, settings=unprotected)


def test_no_silent_fall_back_from_kerberos(hadoop, alice):
    url = f"hdfs://localhost:{hadoop.namenodes[hadoop.active]['rpc']}/tmp/{uuid.uuid4().hex}"
    assert "the NameNode has none" in alice.put_fails(url)
    alice.put(url, b"content", {"ipc.client.fallback-to-simple-auth-allowed": "true"})
    assert hadoop.read(url) == b"content"


def test_home_follows_the_rules(secure_hadoop, alice, path):
    secure_hadoop.dfs("-mkdir", "-p", f"{path}/alice", f"{path}/al")
    secure_hadoop.dfs("-chown", "-R", "alice", path)
    homes = {"dfs.user.home.dir.prefix": path}
    alice.put("one", b"1", homes)
    rule = rf"RULE:[1:$1@$0](.*@\Q{REALM}\E)s/ice@.*// DEFAULT"
    alice.put("two", b"2", homes | {"hadoop.security.auth_to_local": rule})
    assert secure_hadoop.read(f"{path}/alice/one") + secure_hadoop.read(f"{path}/al/two") == b"12"


def test_spnego(secure_hadoop, alice, path, web):
    round_trip(secure_hadoop, alice, path, "alice", root=web)


def test_truststores(secure_hadoop, alice, path, web, tmp_path):
    secure_hadoop.write(path, b"content")
    key, store = "ssl.client.truststore.location", tmp_path / "store.jks"
    options = ["-importcert", "-noprompt", "-storetype", "JKS", "-storepass", "password"]
    command = ["keytool", *options, "-file", secure_hadoop.certificate, "-keystore", store]
    subprocess.run(command, check=True, capture_output=True)
    for trusted in (secure_hadoop.certificate, store):
        assert alice.get(web + path, {key: trusted}) == b"content"
    assert "certificate" in alice.get_fails(web + path, {key: ""})
    store.write_bytes(store.read_bytes()[:100])
    assert "cut short" in alice.get_fails(web + path, {key: store})


def test_encryption_zone(secure_hadoop, alice, stranger, token_file, path):
    secure_hadoop.dfs("-mkdir", path)
    secure_hadoop.dfs("-chmod", "777", path)
    secure_hadoop.tool("crypto", "-createZone", "-keyName", "zone", "-path", path)
    round_trip(secure_hadoop, alice, f"{path}/a", "alice")
    bob = stranger.but(HADOOP_TOKEN_FILE_LOCATION=token_file())
    round_trip(secure_hadoop, bob, f"{path}/b", "bob")
    assert CONTENT[:64] not in secure_hadoop.read(f"/.reserved/raw{path}/a")
