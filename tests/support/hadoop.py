"""A real HDFS cluster on loopback, with Hadoop's own client beside it.

with Cluster(folder, datanodes=3) as cluster:
    cluster.dfs("-mkdir", "/data")
    subprocess.run([...], env=os.environ | cluster.environment)

LADLE_HADOOP_VERSION chooses another release of Hadoop.
"""

from __future__ import annotations

import json
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from xml.sax.saxutils import escape

from support import tools
from support.kerberos import REALM, Kdc

VERSION = os.environ.get("LADLE_HADOOP_VERSION", "3.5.0")
NAMESERVICE = "minidfs-ns"
SUPERUSER = "hdfs"
LISTING_PAGE = 4  # small, so that ordinary tests meet listings of several pages
ALL_PROTECTION = "authentication,integrity,privacy"

TOOLS = {
    "dfs": "org.apache.hadoop.fs.FsShell",
    "dfsadmin": "org.apache.hadoop.hdfs.tools.DFSAdmin",
    "fsck": "org.apache.hadoop.hdfs.tools.DFSck",
    "ec": "org.apache.hadoop.hdfs.tools.ECAdmin",
    "crypto": "org.apache.hadoop.hdfs.tools.CryptoAdmin",
}

_SERVER_SETTINGS = {
    "dfs.namenode.fs-limits.min-block-size": "1024",
    "dfs.heartbeat.interval": "1",
    # A DataNode that closes a file for a WebHDFS client would else pause for 400 ms.
    "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": "5",
    "dfs.client.block.write.locateFollowingBlock.retries": "13",
    "dfs.ls.limit": str(LISTING_PAGE),
    "dfs.namenode.redundancy.considerLoad": "false",
    "dfs.namenode.replication.considerLoad": "false",
    "dfs.namenode.safemode.extension": "0",
    "dfs.ha.tail-edits.period": "1",
    "dfs.datanode.scan.period.hours": "-1",
    "dfs.datanode.directoryscan.interval": "-1",
    "dfs.datanode.hostname": "localhost",
    f"hadoop.proxyuser.{SUPERUSER}.hosts": "*",
    f"hadoop.proxyuser.{SUPERUSER}.users": "*",
}
if not VERSION.startswith("2.7."):  # saves a process for each look-up of a user's groups
    _SERVER_SETTINGS["hadoop.security.group.mapping"] = (
        "org.apache.hadoop.security.NullGroupsMapping"
    )

_LOGGING = """\
log4j.rootLogger={level},out
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.target=System.err
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d %p %c{{1}}: %m%n
"""


class HadoopError(RuntimeError):
    """The cluster did not start, or refused a command."""


def classpath() -> str:
    """Hadoop's HDFS daemons and client."""
    artifacts = [f"hadoop-{name}:{VERSION}" for name in ("common", "hdfs")]
    artifacts += [f"{artifact}:tests" for artifact in artifacts]
    if not VERSION.startswith("2.7."):
        artifacts.append(f"hadoop-hdfs-client:{VERSION}")
    # MiniDFSCluster links against the test libraries.
    libraries = ["org.junit.jupiter:junit-jupiter-api:5.10.2", "junit:junit:4.13.2"]
    libraries.append("org.mockito:mockito-core:4.11.0")
    coordinates = [f"org.apache.hadoop:{artifact}" for artifact in artifacts]
    # Hadoop 2 names these: one is not in Maven Central, the other brings too old an HTTP client.
    unwanted = ["jdk.tools:jdk.tools", "net.java.dev.jets3t:jets3t"]
    return tools.maven_classpath("hadoop", coordinates + libraries, unwanted)


def write_site(file: Path, settings: Mapping[str, object]) -> Path:
    """Writes a Hadoop configuration file."""
    rows = "".join(
        f"  <property><name>{escape(name)}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in settings.items()
    )
    file.write_text(f"<configuration>\n{rows}</configuration>\n")
    return file


class Cluster:
    """One NameNode, or two that form the nameservice NAMESERVICE.

    With a `kdc` the cluster demands Kerberos, offers every level of protection and serves HTTPS
    only. `settings` go to the daemons and to clients. Clients find the cluster through
    `environment`; `url` is its `fs.defaultFS`. `bin/hdfs` in `folder` runs Hadoop's tools.
    """

    def __init__(
        self,
        folder: Path,
        *,
        namenodes: int = 1,
        datanodes: int = 1,
        port: int = 0,
        kdc: Kdc | None = None,
        settings: Mapping[str, object] | None = None,
        java_options: tuple[str, ...] = (*tools.LIGHT_JVM, "-Xmx768m"),
    ) -> None:
        self.folder, self.kdc = folder, kdc
        self.conf_dir = folder / "conf"
        self.certificate = folder / "certificate.pem"
        self.hdfs = folder / "bin" / "hdfs"
        self.active = 0
        self.environment = {"HADOOP_CONF_DIR": str(self.conf_dir)}
        self._shape = [str(namenodes), str(datanodes), str(port)]
        self._settings = {"dfs.replication": min(datanodes, 3), **(settings or {})}
        self._java_options = [*java_options, "-Dfile.encoding=UTF-8", "-Djceks.key.serialFilter=*"]
        if kdc:
            self.environment |= kdc.environment
            self._java_options.append(kdc.java_option)

    def __enter__(self) -> Self:
        self.conf_dir.mkdir(parents=True, exist_ok=True)
        if self.kdc:
            self._settings = self._secure_settings(self.kdc) | self._settings
        self._start()
        try:
            self.namenodes = [
                dict(zip(("rpc", "http", "https"), ports, strict=True))
                for ports in self.call("namenodes")
            ]
            self._write_client_files()
            self.dfs("-mkdir", "/tmp", "/user")
            self.dfs("-chmod", "1777", "/tmp", "/user")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def call(self, *words: object) -> Any:
        """Runs one of the commands in HadoopCluster.java."""
        assert self._process.stdin and self._process.stdout
        print(json.dumps([str(word) for word in words]), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            log = (self.folder / "cluster.log").read_text(errors="replace")
            raise HadoopError(f"the cluster stopped:\n{log[-4000:]}")
        reply = json.loads(line)
        if "error" in reply:
            raise HadoopError(reply["error"])
        return reply["value"]

    def tool(self, name: str, *arguments: object) -> str:
        """What `hdfs NAME ARGUMENTS` prints when the superuser runs it."""
        status, printed = self.call("tool", TOOLS[name], *arguments)
        if status != 0:
            raise HadoopError(f"hdfs {name} {' '.join(map(str, arguments))}: {printed}")
        return str(printed)

    def dfs(self, *arguments: object) -> str:
        return self.tool("dfs", *arguments)

    def read(self, path: str) -> bytes:
        """The file, or the files of a folder or glob joined, as Hadoop's client reads them."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            self.dfs("-getmerge", path, Path(scratch, "copy"))
            return Path(scratch, "copy").read_bytes()

    def write(self, path: str, content: bytes, *options: str) -> None:
        """Writes a file with Hadoop's client. Options are such as `-Ddfs.blocksize=4096`."""
        with tempfile.NamedTemporaryFile(dir=self.folder) as scratch:
            scratch.write(content)
            scratch.flush()
            self.dfs("-mkdir", "-p", path.rpartition("/")[0] or "/")
            self.dfs(*options, "-put", "-f", scratch.name, path)

    def names(self, folder: str) -> list[str]:
        """The sorted names in a folder, hidden ones included."""
        rows = [row.split(None, 7) for row in self.dfs("-ls", folder).splitlines()]
        return sorted(row[7].rpartition("/")[2] for row in rows if len(row) == 8)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Meanwhile all daemons keep their connections, and answer on none."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def fail_over(self, *, crash: bool = False) -> None:
        """Makes the other NameNode the active one."""
        self.call("fail-over", crash)
        self.active = 1 - self.active

    def _start(self) -> None:
        keys = f"jceks://file{self.folder}/keys.jks"
        self._settings |= {
            "hadoop.security.key.provider.path": keys,
            "dfs.encryption.key.provider.uri": keys,
        }
        places = {"hdfs.minidfs.basedir": self.folder / "data", "hadoop.tmp.dir": self.folder}
        site = write_site(self.folder / "daemons.xml", _SERVER_SETTINGS | places | self._settings)
        logging = self.folder / "log4j.properties"
        logging.write_text(_LOGGING.format(level="WARN"))
        jars = tools.compile_java(Path(__file__).with_name("HadoopCluster.java"), classpath())
        self._java_options += [f"-Dlog4j.configuration=file:{logging}"]
        command = ["java", *self._java_options, f"-Djava.io.tmpdir={self.folder}"]
        command += ["-cp", f"{self.conf_dir}{os.pathsep}{jars}", "HadoopCluster", str(site)]
        identity = {} if self.kdc else {"HADOOP_USER_NAME": SUPERUSER}
        with open(self.folder / "cluster.log", "w") as log:
            self._process = subprocess.Popen(
                command + self._shape,
                cwd=self.folder,
                env=os.environ | identity,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
                start_new_session=True,
            )

    def _secure_settings(self, kdc: Kdc) -> dict[str, object]:
        keytab = kdc.keytab(f"{SUPERUSER}/localhost", "HTTP/localhost")
        self._write_certificate()
        settings: dict[str, object] = {
            "hadoop.security.authentication": "kerberos",
            "hadoop.rpc.protection": ALL_PROTECTION,
            "dfs.data.transfer.protection": ALL_PROTECTION,
            "dfs.block.access.token.enable": "true",
            "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
            "dfs.web.authentication.kerberos.keytab": keytab,
            "hadoop.http.filter.initializers": "",
            "hadoop.http.authentication.type": "kerberos",
            "hadoop.http.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
            "hadoop.http.authentication.kerberos.keytab": keytab,
            "dfs.http.policy": "HTTPS_ONLY",
            "dfs.namenode.https-address": "localhost:0",
            "dfs.datanode.https.address": "localhost:0",
        }
        for daemon in ("namenode", "datanode"):
            settings[f"dfs.{daemon}.kerberos.principal"] = f"{SUPERUSER}/localhost@{REALM}"
            settings[f"dfs.{daemon}.keytab.file"] = keytab
        return settings

    def _write_certificate(self) -> None:
        key, store, password = self.folder / "key.pem", self.folder / "store.p12", "loopback"
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext"
        for arguments in (
            [*request.split(), "subjectAltName=DNS:localhost,IP:127.0.0.1"]
            + ["-keyout", str(key), "-out", str(self.certificate)],
            ["pkcs12", "-export", "-inkey", str(key), "-in", str(self.certificate)]
            + ["-out", str(store), "-passout", f"pass:{password}"],
        ):
            subprocess.run(["openssl", *arguments], check=True, capture_output=True)
        for side, kind in (("server", "keystore"), ("client", "truststore")):
            values = {
                "location": store,
                "password": password,
                "keypassword": password,
                "type": "pkcs12",
            }
            settings = {f"ssl.{side}.{kind}.{name}": value for name, value in values.items()}
            write_site(self.conf_dir / f"ssl-{side}.xml", settings)

    def _address_settings(self) -> dict[str, object]:
        settings: dict[str, object] = {}
        suffixes = [""]
        self.url = f"hdfs://localhost:{self.namenodes[0]['rpc']}"
        if len(self.namenodes) > 1:
            self.url = f"hdfs://{NAMESERVICE}"
            suffixes = [f".{NAMESERVICE}.nn1", f".{NAMESERVICE}.nn2"]
            settings = {
                "dfs.nameservices": NAMESERVICE,
                f"dfs.ha.namenodes.{NAMESERVICE}": "nn1,nn2",
                f"dfs.client.failover.proxy.provider.{NAMESERVICE}": (
                    "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
                ),
            }
        for suffix, ports in zip(suffixes, self.namenodes, strict=True):
            for protocol, port in ports.items():
                if port:
                    settings[f"dfs.namenode.{protocol}-address{suffix}"] = f"localhost:{port}"
        return settings

    def _write_client_files(self) -> None:
        settings = self._settings | self._address_settings()
        hdfs = {name: value for name, value in settings.items() if name.startswith("dfs.")}
        core = {name: value for name, value in settings.items() if name not in hdfs}
        self.call(
            "configure",
            write_site(self.conf_dir / "core-site.xml", {"fs.defaultFS": self.url, **core}),
            write_site(self.conf_dir / "hdfs-site.xml", hdfs),
        )
        java = ["java", *(option for option in self._java_options if option.startswith("-D"))]
        java += ["-cp", f"{self.conf_dir}{os.pathsep}{classpath()}"]
        cases = "".join(f"  {name}) main={main} ;;\n" for name, main in TOOLS.items())
        self.hdfs.parent.mkdir(exist_ok=True)
        self.hdfs.write_text(
            f'#!/bin/sh\ncase "$1" in\n{cases}'
            f'  *) echo "usage: hdfs {"|".join(TOOLS)} ..." >&2; exit 1 ;;\nesac\n'
            f'shift\nexec {shlex.join(java)} "$main" "$@"\n'
        )
        self.hdfs.chmod(0o755)
