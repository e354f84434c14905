"""Keys, endpoints, regions and encryption. Every service that is asked is on loopback."""

import base64
import hashlib
import json
import shutil
import time
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from support.s3 import Message, Minio, StandIn, refusal
from support.servers import call, free_port

SSE = "x-amz-server-side-encryption"
PARTS = ["out/_SUCCESS", "out/part-m-00000", "out/part-m-00001"]


def properties(settings):
    return [f"-Dfs.s3a.{name}={value}" for name, value in settings.items()]


@pytest.fixture
def keyless(ladle, import_four, bucket):
    """Arguments of an import into the bucket, for a program that has no keys."""
    del ladle.env["AWS_ACCESS_KEY_ID"], ladle.env["AWS_SECRET_ACCESS_KEY"]
    return [*import_four, f"{bucket.url}/out", "--verbose"]


def variables(keys):
    return {
        "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
        "AWS_SESSION_TOKEN": keys["SessionToken"],
    }


def as_role(keys, **changes):
    return Message(200, {}, json.dumps(keys | {"Token": keys["SessionToken"]} | changes).encode())


def test_no_keys_and_wrong_keys(ladle, keyless, minio):
    assert "found no keys" in ladle.fails(*keyless)
    assert "only one of" in ladle.fails(*keyless, *properties({"access.key": "x"}))
    wrong = properties({"access.key": minio.access_key, "secret.key": "not-the-Secret"})
    complaint = ladle.fails(*keyless, *wrong)
    assert "check the secret key" in complaint and "not-the-Secret" not in complaint


def test_the_properties_of_a_bucket_come_first(ladle, keyless, bucket, minio):
    own = {"secret.key": minio.secret_key, "endpoint": f"127.0.0.1:{minio.port}"}
    settings = {f"bucket.{bucket.name}.{name}": value for name, value in own.items()}
    settings |= {"access.key": minio.access_key, "secret.key": "x", "connection.ssl.enabled": False}
    unused = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    assert minio.secret_key not in ladle(*keyless, *properties(settings), env=unused).stderr
    assert bucket.names() == PARTS


def test_a_profile_with_a_session_token(ladle, keyless, bucket, minio):
    folder = Path(ladle.env["HOME"], ".aws")
    folder.mkdir()
    lines = "".join(f"{k.lower()} = {v}\r\n" for k, v in variables(minio.temporary_keys()).items())
    (folder / "credentials").write_text(f"[default]\naws_access_key_id=x\n[etl]\n{lines}")
    (folder / "config").write_text("[profile sso]\nsso_session = office\n")
    assert "uses sso_session" in ladle.fails(*keyless, env={"AWS_PROFILE": "sso"})
    assert "AWS_PROFILE names" in ladle.fails(*keyless, env={"AWS_PROFILE": "typo"})
    ladle(*keyless, env={"AWS_PROFILE": "etl"})
    assert bucket.names() == PARTS


@pytest.mark.parametrize(
    "config",
    [
        "[profile etl]\nendpoint_url = {good}\ndynamodb =\n  endpoint_url = {closed}\n",
        '[profile "etl"]\n  Endpoint_URL: {good}\n',
        "[services own]\ns3 =\n  endpoint_url = {good}\nsqs =\n  endpoint_url = {closed}\n"
        "[profile etl]\nservices = own\nendpoint_url = {closed}\n",
    ],
    ids=["nested", "spelling", "services"],
)
def test_profiles_are_read_as_amazon_reads_them(ladle, keyless, bucket, minio, config):
    folder = Path(ladle.env["HOME"], ".aws")
    folder.mkdir()
    closed = f"http://127.0.0.1:{free_port()}"
    keys = f"AWS_ACCESS_KEY_ID={minio.access_key}\nAWS_SECRET_ACCESS_KEY : {minio.secret_key}\n"
    (folder / "credentials").write_text(f"[etl]\n{keys}")
    (folder / "config").write_text(config.format(good=minio.url, closed=closed))
    # Should the endpoint go unread, the proxy keeps the requests on this machine.
    env = {"AWS_DEFAULT_PROFILE": "etl", "https_proxy": closed, "no_proxy": "127.0.0.1"}
    ladle(*keyless, env=env | {"AWS_ENDPOINT_URL": ""})
    assert bucket.names() == PARTS


def test_an_instance_that_is_left_with_expired_keys(ladle, keyless, bucket, minio):
    """Amazon goes on accepting them while it cannot issue new ones."""
    issued = []

    def answer(request):
        if not request.target.endswith("/loader"):
            return Message(200, {}, b"loader")
        issued.append(minio.temporary_keys())
        return as_role(issued[-1], Expiration="2020-01-01T00:00:00Z")

    with StandIn(answer) as service:
        env = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": service.url}
        ladle(*keyless, env=env | {"AWS_EC2_METADATA_DISABLED": "false"})
    assert len(issued) == 1 and bucket.names() == PARTS


@pytest.mark.parametrize("has_tokens", [True, False])
def test_the_role_of_an_instance(ladle, keyless, bucket, minio, has_tokens):
    def answer(request):
        if request.method == "PUT":
            return Message(200 if has_tokens else 405, {}, b"pass")
        if has_tokens and request.headers.get("x-aws-ec2-metadata-token") != "pass":
            return Message(401, {})
        if request.target == "/latest/meta-data/iam/security-credentials/":
            return Message(200, {}, b"loader\n")
        return as_role(minio.temporary_keys()) if request.target.endswith("/loader") else None

    with StandIn(answer) as service:
        env = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": service.url}
        assert "found no keys" in ladle.fails(*keyless, env=env)
        ladle(*keyless, env=env | {"AWS_EC2_METADATA_DISABLED": "false"})
    assert bucket.names() == PARTS


def test_the_role_of_a_container_is_renewed(ladle, keyless, bucket, minio, tmp_path):
    asked = []

    def answer(request):
        asked.append(request.headers["authorization"])
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return as_role(minio.temporary_keys(), **({"Expiration": now} if len(asked) < 3 else {}))

    (tmp_path / "token").write_text("pass\n")
    with StandIn(answer) as service:
        env = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{service.url}/keys"}
        ladle(*keyless, env=env | {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "token"})
    assert asked == ["pass"] * 3
    assert bucket.names() == PARTS


def test_a_web_identity(ladle, keyless, bucket, minio, tmp_path):
    troubles = ["Throttling", "IDPCommunicationError", "Throttling"]

    def answer(request):
        if troubles:
            return refusal(400, troubles.pop())
        form = parse_qs(request.body.decode())
        assert (form["WebIdentityToken"], form["RoleArn"]) == (["a+b"], ["arn:role/x"])
        fields = "".join(f"<{k}>{v}</{k}>" for k, v in minio.temporary_keys().items())
        return Message(200, {}, f"<Reply><Credentials>{fields}</Credentials></Reply>".encode())

    (tmp_path / "token").write_text("a+b")
    with StandIn(answer) as service:
        env = {"AWS_WEB_IDENTITY_TOKEN_FILE": "token", "AWS_ROLE_ARN": "arn:role/x"}
        env["AWS_ENDPOINT_URL_STS"] = service.url
        ladle(*keyless, *properties({"retry.interval": "1ms"}), env=env)
    assert bucket.names() == PARTS


def allow(bucket, prefix):
    """A policy that reaches nothing but the keys below the prefix."""
    arn = f"arn:aws:s3:::{bucket.name}"
    actions = ["GetObject", "PutObject", "DeleteObject", "AbortMultipartUpload"]
    below = {"StringLike": {"s3:prefix": [prefix, f"{prefix}/*"]}}
    statements = [
        {"Action": [f"s3:{each}" for each in actions], "Resource": [f"{arn}/{prefix}/*"]},
        {"Action": ["s3:ListBucket"], "Resource": [arn], "Condition": below},
    ]
    allowed = [{"Effect": "Allow"} | each for each in statements]
    return json.dumps({"Version": "2012-10-17", "Statement": allowed})


def test_an_assumed_role_that_reaches_only_the_target(ladle, import_four, bucket):
    role = {
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.auth.AssumedRoleCredentialProvider",
        "assumed.role.arn": "arn:aws:iam::1:role/loader",
        "assumed.role.policy": allow(bucket, "out"),
    }
    for option in ([], ["--append"], ["--delete-target-dir"]):
        ladle(*import_four, f"{bucket.url}/out", *option, *properties(role))
    assert "exists" in ladle.fails(*import_four, f"{bucket.url}/out", *properties(role))
    assert "AccessDenied" in ladle.fails(*import_four, f"{bucket.url}/other", *properties(role))
    bad_last_row = ["--query", "select id, iif(id = 4, 'a,b', 'a') from t where $CONDITIONS"]
    command = [word for word in import_four if word not in ("--table", "t")]
    command += [f"{bucket.url}/out", "--append", "--split-by", "id", *bad_last_row]
    assert "delimiter" in ladle.fails(*command, *properties(role))
    assert (bucket.names(), bucket.uploads()) == (PARTS, [])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"aws.credentials.provider": "com.example.Vault"}, "com.example.Vault"),
        ({"encryption.algorithm": "CSE-KMS"}, "CSE-KMS is not supported"),
        ({"encryption.algorithm": "SSE-C", "encryption.key": "A" * 43 + "="}, "https"),
        ({"accesspoint.arn": "arn:x"}, "fs.s3a.accesspoint.arn is not supported"),
        ({"multipart.size": "1m"}, "between 5m and 1g"),
        ({"endpoint": "ftp://127.0.0.1"}, "not of the form"),
    ],
)
def test_refused_settings(ladle, import_four, bucket, settings, words):
    assert words in ladle.fails(*import_four, f"{bucket.url}/out", *properties(settings))


def test_wrong_addresses(ladle, import_four, bucket):
    assert "NoSuchBucket" in ladle.fails(*import_four, "s3a://no-such-bucket/out")
    assert "directory bucket" in ladle.fails(*import_four, "s3a://lake--use1-az4--x-s3/out")
    closed = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    assert "fs.s3a.endpoint" in ladle.fails(*import_four, f"{bucket.url}/out", env=closed)


def test_the_bucket_in_the_host_name(ladle, import_four, bucket, minio):
    """The stand-in is the proxy, so no name has to be resolved."""
    hosts = set()

    def answer(request):
        hosts.add(request.headers["host"])
        request.target = "/" + request.target.split("/", 3)[3]
        return minio.send(request)

    with StandIn(answer) as proxy:
        settings = {"proxy.host": "127.0.0.1", "proxy.port": proxy.server_port}
        settings["endpoint"] = f"http://localhost:{minio.port}"
        ladle(*import_four, f"{bucket.url}/out", *properties(settings), env={"no_proxy": "none"})
    assert hosts == {f"{bucket.name}.localhost:{minio.port}"}
    assert bucket.names() == PARTS


@pytest.mark.parametrize(
    ("settings", "header", "value"),
    [
        ({"server-side-encryption-algorithm": "AES256"}, SSE, "AES256"),
        (
            {"encryption.algorithm": "SSE-KMS", "encryption.key": Minio.kms_key},
            f"{SSE}-aws-kms-key-id",
            f"arn:aws:kms:{Minio.kms_key}",
        ),
        (
            {"create.storage.class": "reduced_redundancy"},
            "x-amz-storage-class",
            "REDUCED_REDUNDANCY",
        ),
        ({"object.content.encoding": "gzip"}, "content-encoding", "gzip"),
    ],
)
def test_headers_of_new_objects(ladle, import_four, bucket, settings, header, value):
    ladle(*import_four, f"{bucket.url}/out", *properties(settings))
    assert [bucket.call("HEAD", key).headers[header] for key in PARTS] == [value] * 3


def test_tls_a_customer_key_and_another_region(ladle, import_four, sqlite, tmp_path):
    secret = bytes(range(32))
    key, digest = (base64.b64encode(b).decode() for b in (secret, hashlib.md5(secret).digest()))
    settings = properties({"encryption.algorithm": "SSE-C", "encryption.key": key})
    sqlite.sql("create table back (id int, pad text)")
    rows = ["import", *sqlite.login, "--query", "select id, hex(zeroblob(50000)) from t", "-m", "1"]
    with Minio(tmp_path / "minio", tls=True, region="eu-north-1") as server:
        bucket = server.bucket()
        ladle.env |= server.environment
        command = [*rows, "--target-dir", f"{bucket.url}/out", *settings]
        assert "certificate" in ladle.fails(*command, env={"AWS_CA_BUNDLE": ""})
        ladle(*command)
        export = ["export", *sqlite.login, "--table", "back", "--export-dir", f"{bucket.url}/out"]
        assert "Encryption" in ladle.fails(*export)
        ladle(*export, *settings)
        own = {"algorithm": "AES256", "key": key, "key-md5": digest}
        headers = {f"{SSE}-customer-{name}": value for name, value in own.items()}
        assert bucket.call("GET", "out/part-m-00000", headers=headers).body.startswith(b"1,000")
    assert sqlite.sql("select count(*), min(length(pad)) from back") == "4\t100000\n"


def test_the_authorities_of_the_system(ladle, import_four, faults, tmp_path):
    """They are a folder of certificates, named by their hashes, and a bundle of them."""
    folder, stranger = tmp_path / "authorities", tmp_path / "stranger.crt"
    folder.mkdir()
    bundle = folder / "ca-certificates.crt"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=minio -keyout stranger.key -out"
    call(["openssl", *request.split(), stranger], cwd=tmp_path)
    with Minio(tmp_path / "minio", tls=True) as server:
        bucket = server.bucket()
        ladle.env |= server.environment | faults | {"AWS_CA_BUNDLE": "", "AUTHORITIES": str(folder)}
        command = [*import_four, f"{bucket.url}/out", "--delete-target-dir"]
        shutil.copy(stranger, bundle)
        assert "certificate" in ladle.fails(*command)
        assert bucket.names() == []
        shutil.copy(server.certificate, bundle)
        ladle(*command)
        bundle.rename(folder / "minio.pem")
        call(["openssl", "rehash", folder])
        ladle(*command)
        shutil.copy(server.certificate, bundle)
        other_name = {"AWS_ENDPOINT_URL": f"https://localhost:{server.port}"}
        assert "host name" in ladle.fails(*command, env=other_name)
        assert bucket.names() == PARTS


def test_a_wrong_clock_is_corrected(ladle, import_four, bucket, faults):
    late = faults | {"CLOCK_ERROR": "-3600"}
    log = ladle(*import_four, f"{bucket.url}/out", env=late).stderr
    assert log.count("clock is 60 minutes behind the store's") == 1
    assert bucket.names() == PARTS


def test_keys_that_expire_unannounced_are_renewed(ladle, keyless, bucket, minio):
    """The refusal of a HEAD request does not say why."""
    issued = []

    def issue(_):
        issued.append(minio.temporary_keys())
        return as_role(issued[-1])

    def relay(request):
        expires = request.method == "HEAD" and ".claim-" in request.target
        if request.headers["x-amz-security-token"] == issued[0]["SessionToken"]:
            issued[0]["has expired"] = issued[0].get("has expired") or expires
            if issued[0]["has expired"]:
                return refusal(400, "ExpiredToken")
        return minio.send(request)

    with StandIn(issue) as service, StandIn(relay) as front:
        env = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": service.url, "AWS_ENDPOINT_URL": front.url}
        ladle(*keyless, env=env)
    assert len(issued) == 2 and bucket.names() == PARTS


def test_a_versioned_bucket(ladle, import_four, bucket):
    body = b"<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"
    bucket.call("PUT", query={"versioning": ""}, body=body)
    for option in ([], ["--append"], ["--delete-target-dir"]):
        ladle(*import_four, f"{bucket.url}/out", *option)
    assert (bucket.names(), bucket.uploads()) == (PARTS, [])
    for key in PARTS:
        bucket.call("DELETE", key)
    ladle(*import_four, f"{bucket.url}/out")
    assert [bucket.read(key) for key in PARTS] == [b"", b"1\n2\n", b"3\n4\n"]


def test_a_bucket_with_object_lock(ladle, import_four, minio):
    bucket = minio.bucket({"x-amz-bucket-object-lock-enabled": "true"})
    rule = "<Rule><DefaultRetention><Mode>GOVERNANCE</Mode><Days>1</Days></DefaultRetention></Rule>"
    body = f"<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled>{rule}"
    bucket.call("PUT", query={"object-lock": ""}, body=f"{body}</ObjectLockConfiguration>".encode())

    def as_amazon(request):
        if request.method != "PUT" or "content-md5" in request.headers:
            return minio.send(request)
        words = "<Code>InvalidRequest</Code><Message>Content-MD5 HTTP header is required</Message>"
        return Message(400, {}, f"<Error>{words}</Error>".encode())

    with StandIn(as_amazon) as front:
        env = minio.environment | {"AWS_ENDPOINT_URL": front.url}
        ladle(*import_four, f"{bucket.url}/out", env=env)
    assert bucket.names() == PARTS
