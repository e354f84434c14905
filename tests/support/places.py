"""An empty folder on each file system, and ways to stop a run at each of its steps there."""

import json
import re
import shutil
import signal
import subprocess
import threading
import time
import uuid
from collections import Counter
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from support.hadoop import SUPERUSER
from support.s3 import StandIn
from support.servers import ServerError

PLACES = ["local", "hdfs", "webhdfs", "s3"]
CHANGES = "mkdir,mkdirat,rename,renameat,renameat2,unlink,unlinkat,rmdir"
BIG_ROWS = 17_000  # of 1 kB each
FILL_BIG = f"""
    create table big (id integer primary key, s text);
    create table back (id integer primary key, s text);
    with recursive n(i) as (values (1) union all select i + 1 from n where i < {BIG_ROWS})
    insert into big select i, hex(randomblob(500)) from n
"""


def traced(ladle, arguments, *options):
    """Runs the program under strace. Returns the finished process and the lines of the trace."""
    log = Path(ladle.env["HOME"], "trace")
    command = ["strace", "-fqq", "-s", "400", "-o", log, *options, ladle.path, *arguments]
    done = subprocess.run(
        list(map(str, command)), cwd=ladle.folder, env=ladle.env, capture_output=True, text=True
    )
    return done, log.read_text().splitlines()


def calls(trace, pattern):
    """The calls that match, as strace counts them: by name, and by number within their thread."""
    seen, found = Counter(), {}
    for line in trace:
        if call := re.match(r"(\d+) +((\w+)\(.*)", line):
            thread, text, name = call.groups()
            seen[thread, name] += 1
            if re.search(pattern, text):
                found[name, seen[thread, name]] = True
    return list(found)


def tree(folder):
    """All below a folder: files with their bytes, empty folders with None."""
    paths = (p for p in Path(folder).rglob("*") if p.is_file() or not any(p.iterdir()))
    return {str(p.relative_to(folder)): p.read_bytes() if p.is_file() else None for p in paths}


class Place:
    def settled_contents(self):
        """A server may still be carrying out the last request of a run that was killed."""
        earlier = None
        for _ in range(100):
            with suppress(AssertionError, ServerError):  # something went while it was looked at
                now = self.contents()
                if now == earlier:
                    return now
                earlier = now
            time.sleep(self.lag)
        return self.contents()


class LocalPlace(Place):
    lag = 0.0

    def __init__(self, ladle):
        self.ladle = ladle
        self.url = self.root = ladle.folder / "place"

    def fill(self, files):
        shutil.rmtree(self.root, ignore_errors=True)
        self.root.mkdir()
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content)

    def contents(self):
        return tree(self.root)

    def steps(self, arguments):
        """Runs the command to its end, and returns the steps at which `kill` can stop it."""
        done, trace = traced(self.ladle, arguments, f"--trace={CHANGES}")
        assert done.returncode == 0, done.stderr
        return calls(trace, "")

    def kill(self, arguments, step):
        name, number = step
        inject = f"--inject={name}:signal=KILL:when={number}"
        done, _ = traced(self.ladle, arguments, f"--trace={name}", inject)
        assert done.returncode == -signal.SIGKILL, (step, done.stderr)


class HdfsPlace(Place):
    """Filled and read through WebHDFS, which costs a tenth of Hadoop's shell."""

    lag = 0.05

    def __init__(self, ladle, cluster, base_url, faults):
        self.ladle, self.faults = ladle, faults
        ladle.env |= cluster.environment
        self.cluster, self.path = cluster, f"/tmp/{uuid.uuid4().hex}"
        self.url = base_url + self.path

    def _ask(self, method, name, operation, body=b"", **parameters):
        port = self.cluster.namenodes[self.cluster.active]["http"]
        query = urlencode({"op": operation, "user.name": SUPERUSER, **parameters})
        url = f"http://localhost:{port}/webhdfs/v1{quote(f'{self.path}/{name}')}?{query}"
        for content in (b"", body):
            parts = urlsplit(url)
            with closing(HTTPConnection(parts.netloc)) as link:
                link.request(method, f"{parts.path}?{parts.query}", content)
                reply = link.getresponse()
                answer, url = reply.read(), reply.getheader("location")
            if reply.status != 307:
                break
        assert reply.status // 100 == 2, answer
        return answer

    def fill(self, files):
        self._ask("DELETE", "", "DELETE", recursive="true")
        folders = {str(folder) for name in files for folder in Path(name).parents} - {"."}
        for folder in ("", *sorted(folders)):
            self._ask("PUT", folder, "MKDIRS", permission="777")
        for name, content in files.items():
            self._ask("PUT", name, "CREATE", content, permission="666", replication=1)

    def contents(self, folder=""):
        """Of hidden files only the names: a killed run leaves some of them open."""
        found = {}
        for each in json.loads(self._ask("GET", folder, "LISTSTATUS"))["FileStatuses"][
            "FileStatus"
        ]:
            name = folder + each["pathSuffix"]
            if each["type"] == "DIRECTORY":
                found |= self.contents(f"{name}/") or {name: None}
            else:
                is_read = each["length"] > 0 and ".ladle" not in name
                found[name] = self._ask("GET", name, "OPEN") if is_read else b""
        return found

    def steps(self, arguments):
        changes = self.ladle(*arguments, env=self.faults | {"KILL_AT": "0"}).stdout.split()
        return list(range(1, len(changes) + 1))

    def kill(self, arguments, step):
        """Some calls are repeated until the NameNode is ready, so a last step may not come."""
        done = self.ladle.run(*arguments, env=self.faults | {"KILL_AT": str(step)})
        assert done.returncode in (-signal.SIGKILL, 0), (step, done.stderr)


class S3Place(Place):
    """Steps are the requests that change something; the run dies before it hears the reply."""

    lag = 0.05

    def __init__(self, ladle, bucket):
        self.ladle, self.bucket, self.url = ladle, bucket, bucket.url

    def fill(self, files):
        for key in self.bucket.names():
            self.bucket.call("DELETE", key)
        for name, content in files.items():
            self.bucket.write(name, content)

    def contents(self):
        pending = {f".pending/{key}": b"" for key in self.bucket.uploads()}
        return pending | {key: self.bucket.read(key) for key in self.bucket.names()}

    def _run(self, arguments, last_step):
        count, lock = 0, threading.Lock()

        def relay(request):
            nonlocal count
            with lock:
                if count == last_step:
                    return None
                reply = self.bucket.server.send(request)
                count += request.method not in ("GET", "HEAD")
                if count == last_step:
                    process.kill()
            return reply

        with StandIn(relay) as front:
            with lock:
                process = self.ladle.start(*arguments, env={"AWS_ENDPOINT_URL": front.url})
            _, errors = process.communicate(timeout=120)
        assert process.returncode == (0 if last_step is None else -signal.SIGKILL), errors
        return count

    def steps(self, arguments):
        return list(range(1, self._run(arguments, None) + 1))

    def kill(self, arguments, step):
        self._run(arguments, step)
