"""An empty folder on each file system, and ways to stop a run at each of its steps there."""

import re
import shutil
import signal
import subprocess
import threading
import uuid
from collections import Counter
from pathlib import Path

from support.s3 import StandIn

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
    command = ["strace", "-fqq", "-s", "200", "-o", log, *options, ladle.path, *arguments]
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


class LocalPlace:
    syscalls, step_pattern = CHANGES, ""
    endings: tuple[int, ...] = (-signal.SIGKILL,)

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
        done, trace = traced(self.ladle, arguments, f"--trace={self.syscalls}")
        assert done.returncode == 0, done.stderr
        return calls(trace, self.step_pattern)

    def kill(self, arguments, step):
        name, number = step
        inject = f"--inject={name}:signal=KILL:when={number}"
        done, _ = traced(self.ladle, arguments, f"--trace={name}", inject)
        assert done.returncode in self.endings, (step, done.stderr)


class HdfsPlace(LocalPlace):
    syscalls = "sendto,sendmsg"
    step_pattern = r"mkdirs|create|complete|rename|delete|op=(RENAME|DELETE)"
    # The client repeats some calls until the NameNode is ready, so a last step may not come.
    endings = (-signal.SIGKILL, 0)

    def __init__(self, ladle, cluster, base_url):
        super().__init__(ladle)
        ladle.env |= cluster.environment
        self.cluster, self.path = cluster, f"/tmp/{uuid.uuid4().hex}"
        self.url = base_url + self.path

    def fill(self, files):
        super().fill(files)
        self.cluster.dfs("-rm", "-r", "-f", self.path)
        self.cluster.dfs("-put", "-d", self.root, self.path)
        self.cluster.dfs("-chmod", "-R", "777", self.path)

    def contents(self):
        """Of hidden files only the names: a killed run leaves some of them open."""
        found = {}
        rows = [row.split(None, 7) for row in self.cluster.dfs("-ls", "-R", self.path).splitlines()]
        for kind, *_, size, _, _, path in rows:
            name = path.removeprefix(self.path + "/")
            found.pop(name.rpartition("/")[0], None)
            is_read = size != "0" and ".ladle" not in name
            found[name] = None if kind[0] == "d" else self.cluster.read(path) if is_read else b""
        return found


class S3Place:
    """Steps are the requests that change something; the run dies before it hears the reply."""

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
