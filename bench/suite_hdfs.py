"""Text to and from HDFS with one DataNode, by its own protocol and by WebHDFS."""

from dataclasses import replace

import clients
import imports
import stores
from databases import BASE
from formats import TEXT
from harness import Bench, Trial
from support.hadoop import SUPERUSER, Cluster

SERVERS = (BASE,)
FOLDER = "/tmp/rows"
CURL = "curl -sSf --noproxy '*'"


def cluster(bench: Bench) -> Cluster:
    """Its JVM has the optimizing compiler, as a real one's does."""
    return bench.service("HDFS", lambda: Cluster(bench.new_folder(), java_options=("-Xmx1g",)))


class Access:
    """One protocol: Ladle's store, and the shell commands of the usual other client."""

    def __init__(self, bench: Bench, web: bool) -> None:
        self.hdfs, self.web = cluster(bench), web
        self.name = "curl" if web else "hdfs dfs"
        self.address = f"localhost:{self.hdfs.namenodes[0]['http']}"
        self.store = stores.Store(
            (f"webhdfs://{self.address}" if web else self.hdfs.url) + FOLDER,
            self.hdfs.environment | {"HADOOP_USER_NAME": SUPERUSER},
            self.clear,
            lambda: self.hdfs.dfs("-getmerge", FOLDER, bench.out / "all"),
        )

    def clear(self) -> None:
        self.hdfs.dfs("-rm", "-r", "-f", FOLDER)
        self.hdfs.dfs("-mkdir", FOLDER)

    def rest_url(self, name: str, operation: str) -> str:
        path = f"webhdfs/v1{FOLDER}/{name}"
        return f"http://{self.address}/{path}?user.name={SUPERUSER}&op={operation}"

    def put(self, name: str) -> str:
        if self.web:
            # curl cannot follow a redirection with a pipe's bytes, so it first asks where to go.
            url = self.rest_url(name, "CREATE&replication=1")
            place = f"{CURL} -X PUT -w '%{{redirect_url}}' '{url}'"
            return f'{CURL} -T - "$({place})"'
        return f"{self.hdfs.hdfs} dfs -put - {FOLDER}/{name}"

    def cat(self, name: str) -> str:
        if self.web:
            return f"{CURL} -L '{self.rest_url(name, 'OPEN')}'"
        return f"{self.hdfs.hdfs} dfs -cat {FOLDER}/{name}"

    def piped(self, job: imports.Import) -> list[str]:
        dumps = (clients.dump(job.table.db, query) for query in job.queries)
        return clients.together(f"{dump} | {self.put(f'part{i}')}" for i, dump in enumerate(dumps))


def large(bench: Bench, web: bool) -> Trial:
    access, job = Access(bench, web), imports.Import(bench, bench.table(BASE, "lineitem"))
    job.into(access.store.url, access.store.env)  # warms the JVM
    return stores.import_trial(job, access.store, {f"psql, {access.name}": access.piped(job)})


def small(bench: Bench) -> Trial:
    access, table = Access(bench, web=False), bench.table(BASE, "even", 1000)
    job, store, plain = (
        imports.Import(bench, table, TEXT, 1),
        access.store,
        imports.small(bench, table),
    )
    return replace(
        plain,
        ladle=stores.writer(job, store, "Ladle", job.replacing(store.url)),
        peers=[stores.writer(job, store, "psql, hdfs dfs", access.piped(job))],
        target=replace(plain.target, floor=None),
    )


def export(bench: Bench, web: bool) -> Trial:
    access = Access(bench, web)
    reader = access.cat("part-m-00000")
    return stores.export_trial(
        bench, access.store, TEXT, lambda job: job.piped(access.name, reader)
    )


def run(bench: Bench) -> None:
    for name, web in ("HDFS", False), ("WebHDFS", True):
        bench.row(f"{BASE}, lineitem to text on {name}", large, web)
        bench.row(f"text on {name} to {BASE}", export, web)
    bench.row(f"{BASE}, a small table to text on HDFS", small)
