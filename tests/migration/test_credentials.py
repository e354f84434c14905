"""--password-alias, on stores that Hadoop's own tool made."""

import os
import subprocess

import pytest

from support import hadoop, tools
from support.s3 import Minio
from support.servers import Server

PATH = "hadoop.security.credential.provider.path"
STORE_PASSWORD = "guarded store"
ODD_PASSWORD = "pässwörd 密码;}"


@pytest.fixture(scope="session")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    shell = "org.apache.hadoop.security.alias.CredentialShell"
    java = ["java", *tools.LIGHT_JVM, "-Xmx128m", "-cp", hadoop.classpath(), shell, "create"]

    def create(store, alias, value, **env):
        provider = f"localjceks://file{folder / store}"
        command = [*java, alias, "-value", value, "-provider", provider]
        env = os.environ | {"LC_ALL": "C.UTF-8"} | env
        subprocess.run(command, env=env, check=True, capture_output=True)

    create("open.jceks", "odd", ODD_PASSWORD)
    create("open.jceks", "Shop.Password", Server.password)
    create("guarded.jceks", "guarded", Server.password, HADOOP_CREDSTORE_PASSWORD=STORE_PASSWORD)
    create("open.jceks", "fs.s3a.secret.key", Minio.secret_key)
    return folder


def evaluate(db, providers, alias, *more, user=Server.user):
    login = ["--connect", db.url, "--username", user, "--password-alias", alias]
    return ["eval", f"-D{PATH}={providers}", *more, *login, "--query", "select 6 * 7"]


@pytest.mark.parametrize("scheme", ["jceks://file", "localjceks://file", "jceks://"])
def test_each_form_of_a_local_store(ladle, postgres, stores, scheme):
    done = ladle(*evaluate(postgres, f"{scheme}{stores}/open.jceks", "SHOP.password"), "--verbose")
    assert "42" in done.stdout
    assert postgres.password not in done.stdout + done.stderr


def test_a_password_outside_ascii(ladle, mariadb, stores):
    mariadb._admin(f"create or replace user odd identified by '{ODD_PASSWORD}'")
    mariadb._admin("grant select on shop.* to odd")
    assert (
        "42"
        in ladle(*evaluate(mariadb, f"jceks://file{stores}/open.jceks", "odd", user="odd")).stdout
    )


def test_a_missing_store_is_passed_over(ladle, postgres, stores):
    providers = f"user:///, jceks://file{stores}/gone.jceks, jceks://file{stores}/open.jceks"
    done = ladle(*evaluate(postgres, providers, "shop.password"))
    assert "42" in done.stdout
    assert "gone.jceks does not exist" in done.stderr


def test_the_password_of_a_store(ladle, postgres, stores, tmp_path):
    provider = f"jceks://file{stores}/guarded.jceks"
    command = evaluate(postgres, provider, "guarded")
    assert "HADOOP_CREDSTORE_PASSWORD" in ladle.fails(*command)
    assert "42" in ladle(*command, env={"HADOOP_CREDSTORE_PASSWORD": STORE_PASSWORD}).stdout
    (tmp_path / "store.txt").write_text(f"{STORE_PASSWORD}\n")
    by_file = "-Dhadoop.security.credstore.java-keystore-provider.password-file=store.txt"
    command = evaluate(postgres, provider, "guarded", by_file)
    assert "42" in ladle(*command, env={"HADOOP_CONF_DIR": str(tmp_path)}).stdout


def test_an_alias_falls_back_to_a_property(ladle, postgres, stores):
    provider, clear = f"jceks://file{stores}/open.jceks", f"-Dplain={postgres.password}"
    assert "plain" in ladle.fails(*evaluate(postgres, provider, "plain"))
    assert "42" in ladle(*evaluate(postgres, provider, "plain", clear)).stdout
    forbid = "-Dhadoop.security.credential.clear-text-fallback=false"
    assert "plain" in ladle.fails(*evaluate(postgres, provider, "plain", clear, forbid))


def test_stores_that_cannot_be_read(ladle, postgres, stores, tmp_path):
    whole = (stores / "open.jceks").read_bytes()
    for content, words in [
        (whole[:-1], "damaged"),
        (b"", "not a JCEKS"),
        (b"x" * 99, "not a JCEKS"),
    ]:
        (tmp_path / "bad.jceks").write_bytes(content)
        assert words in ladle.fails(*evaluate(postgres, f"jceks://file{tmp_path}/bad.jceks", "odd"))
    assert "only jceks://" in ladle.fails(*evaluate(postgres, "bcfks://file/a.bcfks", "odd"))


def test_a_store_on_s3_whose_key_is_in_another(ladle, postgres, stores, bucket):
    bucket.write("shop.jceks", (stores / "open.jceks").read_bytes())
    del ladle.env["AWS_ACCESS_KEY_ID"], ladle.env["AWS_SECRET_ACCESS_KEY"]
    providers = f"jceks://s3a@{bucket.name}/shop.jceks,jceks://file{stores}/open.jceks"
    access = f"-Dfs.s3a.access.key={Minio.access_key}"
    done = ladle(*evaluate(postgres, providers, "shop.password", access))
    assert "42" in done.stdout and "does not exist" not in done.stderr
