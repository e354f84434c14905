"""Real Hive servers on loopback: Hive 4 with HiveServer2 and beeline, and a Hive 2.3 metastore."""

from __future__ import annotations

import getpass
import json
import os
import shlex
import socket
import subprocess
import tarfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from support import hadoop, tools
from support.s3 import Minio
from support.servers import free_port

HIVE = "4.0.1"
OLD_HIVE = "2.3.10"
WAREHOUSE = "/user/hive/warehouse"

_LAUNCHER = Path(__file__).parent.parent / "hive" / "HiveServers.java"
_HADOOP = ("org.apache.hadoop:hadoop-client:3.3.6", "org.apache.hadoop:hadoop-hdfs:3.3.6")
_S3A = (
    "org.apache.hadoop:hadoop-aws:3.3.6",
    *(f"com.amazonaws:aws-java-sdk-{name}:1.12.367" for name in ("s3", "sts", "dynamodb")),
)
_UNUSED = (
    "org.apache.hbase:*",
    "org.apache.hive:hive-llap-server",
    "org.apache.hadoop:hadoop-yarn-server-resourcemanager",
    "org.apache.hadoop:hadoop-client-api",
    "org.apache.atlas:*",
    "org.opensaml:*",
    "org.pac4j:*",
    "org.pentaho:*",
    "co.cask.tephra:*",
    "jdk.tools:*",
)
_OPENED = ("lang", "net", "nio", "util", "util.concurrent", "util.concurrent.atomic", "util.regex")
_JAVA = (
    "java",
    *tools.LIGHT_JVM,
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in _OPENED),
    "-Dfile.encoding=UTF-8",
    "-Dsun.jnu.encoding=UTF-8",
    "-Dderby.system.durability=test",
)
_LOG4J = """
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
rootLogger.level = WARN
rootLogger.appenderRef.console.ref = console
"""


class HiveError(RuntimeError):
    """Hive refused a statement, or a server did not start."""


def write_site(folder: Path, properties: Mapping[str, object]) -> Path:
    """Makes `folder` a Hive configuration folder with these properties."""
    folder.mkdir(parents=True, exist_ok=True)
    hadoop.write_site(folder / "hive-site.xml", properties)
    for name in ("log4j2.properties", "hive-log4j2.properties", "metastore-log4j2.properties"):
        (folder / name).write_text(_LOG4J)
    return folder


def _metastore_properties(port: int, warehouse: str) -> dict[str, object]:
    return {
        "hive.metastore.uris": f"thrift://localhost:{port}",
        "hive.metastore.warehouse.dir": warehouse,
        "metastore.thrift.bind.host": "localhost",
        "hive.metastore.schema.verification": "false",
        "hive.async.log.enabled": "false",
        "hive.metastore.server.min.threads": 4,
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    }


def _s3a_properties(server: Minio) -> dict[str, object]:
    return {
        "fs.s3a.endpoint": server.url,
        "fs.s3a.endpoint.region": server.region,
        "fs.s3a.path.style.access": "true",
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key": server.access_key,
        "fs.s3a.secret.key": server.secret_key,
        "hive.conf.hidden.list": "",  # or its own queries would go without the keys
    }


def _old_classpath() -> str:
    wanted = [f"org.apache.hive:hive-{name}:{OLD_HIVE}" for name in ("metastore", "beeline")]
    return tools.maven_classpath("hive2", [*wanted, *_HADOOP], _UNUSED)


def _extract_schema(target: Path) -> Path:
    """Only the metastore's distribution has the script that makes the transaction tables."""
    coordinate = f"org.apache.hive:hive-standalone-metastore-server:{HIVE}:bin:tar.gz"
    with tarfile.open(tools.maven_classpath("hive4-schema", [coordinate], ["*:*"])) as archive:
        member = next(m for m in archive if m.name.endswith("/hive-schema-4.0.0.derby.sql"))
        script = archive.extractfile(member)
        assert script is not None
        target.write_bytes(script.read())
    return target


class Hive:
    """A Hive 4 metastore and HiveServer2, whose engine is local MapReduce.

    `home` is a HIVE_HOME, with conf/hive-site.xml and bin/beeline. Clients find it, and its
    cluster, through `environment`. The servers start in the background: the first `sql` waits.
    """

    def __init__(self, folder: Path, cluster: hadoop.Cluster, s3: Minio | None = None) -> None:
        self.home, self.cluster = folder, cluster
        self.database = "default"
        self.environment = cluster.environment | {"HIVE_HOME": str(folder)}
        metastore_port, server_port = free_port(), free_port()
        self.uri = f"thrift://localhost:{metastore_port}"
        self.url = f"jdbc:hive2://localhost:{server_port}/default"
        self.conf = write_site(
            folder / "conf",
            _metastore_properties(metastore_port, WAREHOUSE)
            | self._server_properties(server_port)
            | (_s3a_properties(s3) if s3 else {}),
        )
        self._write_beeline()
        names = ("service", "metastore", "jdbc", "exec", "standalone-metastore-server")
        wanted = [f"org.apache.hive:hive-{name}:{HIVE}" for name in names]
        jars = tools.maven_classpath("hive4", [*wanted, *_HADOOP], _UNUSED)
        folders = [str(self.conf), str(cluster.conf_dir)]
        more = [tools.maven_classpath("s3a", _S3A, ["*:aws-java-sdk-bundle"])] if s3 else []
        classpath = os.pathsep.join([*folders, tools.compile_java(_LAUNCHER, jars), *more])
        command = [*_JAVA, "-Xmx1500m", f"-Djava.io.tmpdir={folder}", "-cp", classpath]
        command.append("-Duser.timezone=Asia/Shanghai")  # shows values that pass through a zone
        schema = _extract_schema(folder / "schema.sql")
        self._log = folder / "hive.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*command, "HiveServers", str(schema), str(metastore_port), self.url],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )

    def _server_properties(self, port: int) -> dict[str, object]:
        return {
            "hive.server2.thrift.port": port,
            "hive.server2.thrift.bind.host": "localhost",
            "hive.server2.webui.port": 0,
            "hive.server2.enable.doAs": "false",
            "hive.server2.logging.operation.enabled": "false",
            "hive.server2.materializedviews.registry.impl": "DUMMY",
            "hive.notification.event.poll.interval": "0s",
            "hive.scheduled.queries.executor.enabled": "false",
            "hive.metastore.event.db.notification.api.auth": "false",
            "hive.support.concurrency": "true",
            "hive.txn.manager": "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
            "hive.query.results.cache.enabled": "false",
            "hive.execution.engine": "mr",
            "hive.exec.submit.local.task.via.child": "false",
            "hive.exec.counters.pull.interval": 20,
            "hive.exec.scratchdir": f"file://{self.home}/scratch",
            "hive.stats.column.autogather": "false",
            "hive.auto.convert.join": "false",
            "hive.merge.mapfiles": "false",
            "mapreduce.framework.name": "local",
            "mapreduce.task.io.sort.mb": 8,
            "mapreduce.jobtracker.staging.root.dir": f"{self.home}/staging",
            "hadoop.tmp.dir": f"{self.home}/tmp",
            "dfs.replication": 1,
        }

    def _write_beeline(self) -> None:
        command = [*_JAVA, "-Xmx256m", f"-Duser.home={self.home}", "-cp", _old_classpath()]
        script = self.home / "bin" / "beeline"
        script.parent.mkdir()
        script.write_text(
            f'#!/bin/sh\nexec {shlex.join(command)} org.apache.hive.beeline.BeeLine "$@"\n'
        )
        script.chmod(0o755)

    def sql(self, *statements: str) -> list[tuple[str | None, ...]]:
        """Runs statements in HiveServer2. Returns the rows of the last, as text."""
        assert self._process.stdin and self._process.stdout
        rows = []
        for statement in statements:
            print(json.dumps(statement), file=self._process.stdin, flush=True)
            line = self._process.stdout.readline()
            if not line:
                raise HiveError(f"Hive ended:\n{self._log.read_text()[-4000:]}")
            reply = json.loads(line)
            if "error" in reply:
                raise HiveError(f"{statement}\n{reply['error']}")
            rows = [tuple(row) for row in reply["rows"]]
        return rows

    def use(self, database: str) -> None:
        """Creates a database and makes it the current one."""
        self.sql(f"create database {database}", f"use {database}")
        self.database = database

    def folder(self, table: str) -> str:
        """The path that a table of the current database has by default."""
        return f"{WAREHOUSE}/{self.database}.db/{table}"

    def columns(self, table: str) -> dict[str | None, str | None]:
        """Names and types, partition keys last."""
        rows = self.sql(f"describe {table}")
        return {name: kind for name, kind, _ in rows if name and not name.startswith("#")}

    def details(self, what: str) -> dict[str, str]:
        """DESCRIBE FORMATTED of a table or `table partition (...)`, parameters included."""
        rows = [
            [(cell or "").strip() for cell in row] for row in self.sql(f"desc formatted {what}")
        ]
        return dict((a.rstrip(":"), b) if a else (b, c) for a, b, c in rows)

    def stop(self) -> None:
        self._process.kill()
        self._process.communicate()


class OldMetastore:
    """A Hive 2.3 metastore. It starts in the background: `wait` for it."""

    def __init__(
        self,
        folder: Path,
        properties: Mapping[str, object] | None = None,
        java_options: tuple[str, ...] = (),
    ) -> None:
        self.port = free_port()
        self.uri = f"thrift://localhost:{self.port}"
        self.warehouse = folder / "warehouse"
        settings = _metastore_properties(self.port, f"file://{self.warehouse}")
        settings["datanucleus.schema.autoCreateAll"] = "true"
        settings["hive.metastore.expression.proxy"] = (
            "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy"
        )
        settings |= properties or {}
        self.conf = write_site(folder / "conf", settings)
        (self.conf / "core-site.xml").write_text((self.conf / "hive-site.xml").read_text())
        classpath = f"{self.conf}{os.pathsep}{_old_classpath()}"
        command = [*_JAVA, *java_options, "-Xmx400m", "-cp", classpath]
        self._log = folder / "metastore.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*command, "org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", str(self.port)],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait(self) -> None:
        deadline = time.monotonic() + 300
        while self._process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.1)
        raise HiveError(f"the metastore did not start:\n{self._log.read_text()[-4000:]}")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def three_script_flow(
    hive: Hive, sqoop_import: Sequence[str], table: str, columns: str, day: str
) -> str:
    """The classic daily load as a shell script: text in a dated folder, an external table over it,
    and INSERT ... SELECT into a partition of the Parquet table `table`."""
    folder = f"/tmp/{hive.database}/{table}/{day}"
    name = f"{hive.database}.{table}"
    text = ["--fields-terminated-by", r"\t", "--null-string", r"\\N", "--null-non-string", r"\\N"]
    beeline = [str(hive.home / "bin" / "beeline"), "-u", hive.url, "-n", getpass.getuser(), "-e"]
    point = (
        f"drop table if exists {name}_text; create external table {name}_text ({columns})"
        rf" row format delimited fields terminated by '\t' location '{folder}'"
    )
    insert = (
        f"create table if not exists {name} ({columns}) partitioned by (day string)"
        f" stored as parquet; alter table {name} drop if exists partition (day='{day}');"
        f" insert into {name} partition (day='{day}') select * from {name}_text"
    )
    scripts = [
        [*sqoop_import, *text, "--target-dir", folder, "--delete-target-dir"],
        [*beeline, point],
        [*beeline, insert],
    ]
    return " &&\n".join(map(shlex.join, scripts))
