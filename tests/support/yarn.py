"""A real ResourceManager and two NodeManagers on loopback, over a test HDFS.

with Yarn(folder, cluster) as yarn:
    subprocess.run([...], env=os.environ | yarn.environment)
"""

from __future__ import annotations

import os
import shlex
import shutil
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple, Self

from support import tools
from support.hadoop import SUPERUSER, VERSION, Cluster, HadoopError, write_site
from support.kerberos import REALM, free_port

SOURCES = Path(__file__).parents[1] / "yarn"
STREAMING_VERSION = "3.4.2"  # runs on later releases of Hadoop too
_CLIENT = "common hdfs-client mapreduce-client-app mapreduce-client-jobclient yarn-client"
_DAEMONS = "resourcemanager nodemanager timelineservice"

_LOGGING = """\
log4j.rootLogger=INFO,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.target=System.err
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
"""

_QUEUES = {
    "root.queues": "default,etl",
    "root.default.capacity": 50,
    "root.etl.capacity": 50,
    "root.default.user-limit-factor": 2,
    "root.etl.user-limit-factor": 2,
    "maximum-am-resource-percent": 1,
    "node-locality-delay": -1,
}


class Application(NamedTuple):
    id: str
    name: str
    queue: str
    user: str
    status: str


def classpath() -> str:
    names = [*_CLIENT.split(), "mapreduce-client-shuffle"]
    names += [f"yarn-server-{name}" for name in _DAEMONS.split()]
    coordinates = [f"org.apache.hadoop:hadoop-{name}:{VERSION}" for name in names]
    coordinates.append(f"org.apache.hadoop:hadoop-streaming:{STREAMING_VERSION}")
    coordinates.append("org.bouncycastle:bcpkix-jdk18on:1.82")
    return tools.maven_classpath("yarn", coordinates, ["jdk.tools:jdk.tools"])


class Yarn:
    """It has the queues `default` and `etl`, and demands Kerberos if HDFS does.

    `environment` puts a `mapred` command on PATH. `nodes` are the NodeManagers' folders.
    """

    def __init__(self, folder: Path, hdfs: Cluster) -> None:
        self.folder, self.hdfs = folder, hdfs
        self.conf_dir = folder / "conf"
        self.nodes = [folder / "node1", folder / "node2"]
        self.mapred = folder / "bin" / "mapred"
        self.environment = hdfs.environment | {
            "HADOOP_CONF_DIR": str(self.conf_dir),
            "PATH": f"{self.mapred.parent}{os.pathsep}{os.environ['PATH']}",
        }
        self._preload = folder / "loopback.so"
        self._java = [
            *tools.LIGHT_JVM,
            "-Xmx400m",
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "-Djava.net.preferIPv4Stack=true",
            f"-Djdk.net.hosts.file={folder / 'hosts'}",
            *([hdfs.kdc.java_option] if hdfs.kdc else []),
        ]

    def __enter__(self) -> Self:
        self._write_files()
        jars = tools.compile_java(SOURCES / "YarnCluster.java", classpath())
        command = ["java", *self._java, f"-Djava.io.tmpdir={self.folder}"]
        command += ["-cp", f"{self.conf_dir}{os.pathsep}{jars}", "YarnCluster"]
        own = {"LD_PRELOAD": str(self._preload), "JAVA_HOME": _java_home()}
        with open(self.folder / "yarn.log", "w") as log:
            self._process = subprocess.Popen(
                command + [str(node) for node in self.nodes],
                cwd=self.folder,
                env={"PATH": os.environ["PATH"]} | own,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
                start_new_session=True,
            )
        self.applications()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def applications(self) -> list[Application]:
        """All so far, oldest first."""
        assert self._process.stdin and self._process.stdout
        print(file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            log = (self.folder / "yarn.log").read_text(errors="replace")
            raise HadoopError(f"YARN stopped:\n{log[-4000:]}")
        return sorted(Application(*row.split("\t")) for row in line.split("\f")[:-1])

    def _write_files(self) -> None:
        shutil.copytree(self.hdfs.conf_dir, self.conf_dir)
        (self.folder / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
        (self.conf_dir / "log4j.properties").write_text(_LOGGING)
        compiler = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", str(self._preload)]
        subprocess.run([*compiler, str(SOURCES / "loopback.c")], check=True)
        write_site(self.conf_dir / "yarn-site.xml", self._yarn_settings())
        write_site(self.conf_dir / "mapred-site.xml", self._mapreduce_settings())
        queues = {f"yarn.scheduler.capacity.{name}": value for name, value in _QUEUES.items()}
        write_site(self.conf_dir / "capacity-scheduler.xml", queues)
        java = shlex.join(["java", *self._java, "-cp", f"{self.conf_dir}{os.pathsep}{classpath()}"])
        self.mapred.parent.mkdir()
        self.mapred.write_text(
            '#!/bin/sh\ncase "$1" in\n'
            "  streaming) main=org.apache.hadoop.streaming.HadoopStreaming ;;\n"
            "  job) main=org.apache.hadoop.mapred.JobClient ;;\n"
            f'esac\nshift\nexec {java} "$main" "$@"\n'
        )
        self.mapred.chmod(0o755)

    def _yarn_settings(self) -> dict[str, object]:
        settings: dict[str, object] = {
            "resourcemanager.hostname": "localhost",
            # So that a client does not outlive the cluster for long.
            "resourcemanager.connect.max-wait.ms": 1000,
            "resourcemanager.connect.retry-interval.ms": 500,
            "resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
            "scheduler.include-port-in-node-name": "true",
            "scheduler.minimum-allocation-mb": 128,
            "nodemanager.hostname": "localhost",
            "nodemanager.resource.memory-mb": 2048,
            "nodemanager.aux-services": "mapreduce_shuffle",
            "nodemanager.admin-env": f"LD_PRELOAD={self._preload}",
            "nodemanager.container-monitor.enabled": "false",
            "nodemanager.resource-monitor.interval-ms": 0,
            "nodemanager.disk-health-checker.enable": "false",
            "nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
        }
        for service in ("", "scheduler.", "resource-tracker.", "admin.", "webapp."):
            settings[f"resourcemanager.{service}address"] = f"localhost:{free_port()}"
        for service in ("", "localizer.", "webapp."):
            settings[f"nodemanager.{service}address"] = "localhost:0"
        if self.hdfs.kdc:
            keytab = self.hdfs.kdc.keytab(f"{SUPERUSER}/localhost", "HTTP/localhost")
            for daemon in ("resourcemanager", "nodemanager"):
                settings[f"{daemon}.principal"] = f"{SUPERUSER}/localhost@{REALM}"
                settings[f"{daemon}.keytab"] = keytab
        return {f"yarn.{name}": value for name, value in settings.items()}

    def _mapreduce_settings(self) -> dict[str, object]:
        java = " ".join(self._java)
        return {
            "mapreduce.framework.name": "yarn",
            "mapreduce.application.classpath": classpath().replace(os.pathsep, ","),
            "mapreduce.shuffle.port": 0,
            "mapreduce.jobhistory.address": "",
            "mapreduce.map.memory.mb": 512,
            "mapreduce.map.java.opts": java,
            "mapreduce.client.progressmonitor.pollinterval": 100,
            "mapreduce.client.submit.file.replication": 1,
            "yarn.app.mapreduce.am.resource.mb": 512,
            "yarn.app.mapreduce.am.command-opts": java,
            "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 100,
            "yarn.app.mapreduce.am.staging-dir": "/user",
            "mapreduce.jobhistory.intermediate-done-dir": "/tmp",
        }


def _java_home() -> str:
    return str(Path(shutil.which("java") or "java").resolve().parents[1])
