"""Jobs on a real ResourceManager and NodeManagers. A job takes seconds, so each proves much."""

import base64
import os
import signal
from pathlib import Path

from support.program import lines, wait_until
from support.yarn_cases import Gate, create_copy, create_orders, is_copy, workers_in


def held_import(db, target, *more):
    table = ["--table", "orders", "--where", "gate(id)", "-m", 2]
    return ["import", *db.login, *table, "--target-dir", target, *more]


def read_lines(cluster, folder):
    return sorted(cluster.read(folder).decode().splitlines())


def everything_in_sight(yarn, workers):
    """The cluster's settings, logs, plans and scripts, and each worker's and parent's own."""
    seen = {}
    for path in yarn.folder.rglob("*"):
        is_program = "ladle-bundle" in path.parts or any(p.endswith(".tar") for p in path.parts)
        if path.is_file() and not is_program and path.suffix != ".jar":
            seen[path] = path.read_bytes()
    for worker in workers:
        parent = Path(f"/proc/{worker}/stat").read_text().rpartition(")")[2].split()[1]
        for process in (worker, parent):
            for name in ("environ", "cmdline"):
                seen[Path(f"/proc/{process}/{name}")] = Path(f"/proc/{process}/{name}").read_bytes()
    return seen


def is_credentials(content):
    return content.startswith(b"HDTS")


def delegation_password(credentials):
    """In a token, 20 bytes of password come just before its kind."""
    end = credentials.index(b"\x15HDFS_DELEGATION_TOKEN")
    return credentials[end - 20 : end]


def test_import_survives_a_killed_worker_and_keeps_one_snapshot(ladle, postgres, yarn, tmp_path):
    create_orders(postgres)
    ladle(*held_import(postgres, f"file://{tmp_path}/threads", "-Dmapred.job.queue.name=none"))
    settings = ["-Dmapred.job.queue.name=etl", "-Dmapreduce.map.memory.mb=640"]
    command = held_import(postgres, "orders", *settings, "--mapreduce-job-name", "nightly load")
    with Gate(postgres) as gate, ladle.start(*command, "--engine", "yarn") as process:
        gate.wait_until_holding(2, process)
        postgres.sql("delete from orders where id % 1000 = 1")
        workers = workers_in(*yarn.nodes)
        environment = Path(f"/proc/{workers[0]}/environ").read_bytes().split(b"\0")
        assert {b"mapreduce_map_memory_mb=640", b"mapreduce_map_speculative=false"} <= {
            *environment
        }
        os.kill(workers[0], signal.SIGKILL)
        gate.open()
        said = process.communicate()[1]
    assert process.returncode == 0, said
    assert "on 2 connections, with one snapshot" in said
    assert yarn.hdfs.names("/user/etl/orders") == ["_SUCCESS", "part-m-00000", "part-m-00001"]
    assert read_lines(yarn.hdfs, "/user/etl/orders") == lines(tmp_path / "threads")
    wait_until(lambda: yarn.applications()[-1].status != "UNDEFINED")
    job = yarn.applications()[-1]
    assert job.status == "SUCCEEDED"
    assert (job.name, job.queue, job.user) == ("nightly load", "root.etl", "etl")
    assert yarn.hdfs.names("/user/etl/.ladle") == ["bundles"]


def test_interrupt_kills_the_application(ladle, postgres, yarn):
    create_orders(postgres)
    yarn.hdfs.write("/tmp/kept/old", b"old\n")
    yarn.hdfs.dfs("-chown", "-R", "etl", "/tmp/kept")
    command = held_import(postgres, "/tmp/kept", "--delete-target-dir", "-Dladle.engine=yarn")
    # A test run in the background would pass on that it ignores the signal.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with Gate(postgres) as gate, ladle.start(*command, **heed) as process:
        gate.wait_until_holding(1, process)
        process.send_signal(signal.SIGINT)
        assert "nothing was written" in process.communicate()[1]
        wait_until(lambda: yarn.applications()[-1].status == "KILLED")
        wait_until(lambda: not workers_in(*yarn.nodes))
    assert yarn.hdfs.names("/tmp/kept") == ["old"]
    assert not [name for name in yarn.hdfs.names("/tmp") if "kept" in name and name != "kept"]


def test_errors_reach_the_terminal(ladle, mariadb, yarn, tmp_path):
    mariadb.sql("create table t (id int primary key, note text); insert into t values (7, 'a,b')")
    command = ["import", *mariadb.login, "--table", "t", "--engine", "yarn"]
    assert "cannot reach a local file" in ladle.fails(*command, "--target-dir", "file:///tmp/t")
    assert "unknown queue: none" in ladle.fails(*command, "-Dmapreduce.job.queuename=none")
    said = ladle.fails(*command)
    assert "error: column note of t (id = 7) contains the field delimiter" in said
    assert "--escaped-by" in said
    wait_until(lambda: yarn.applications()[-1].status != "UNDEFINED")


def test_kerberos_and_secrets_in_an_export(ladle, postgres, secure_yarn):
    create_orders(postgres)
    create_copy(postgres, "copy", "stage")
    ladle(*held_import(postgres, "orders"))
    url = f"{postgres.url}?user={postgres.user}&password={postgres.password}"
    command = ["export", "--connect", url, "--table", "copy", "--export-dir", "orders"]
    command += ["--staging-table", "stage", f"-Dfs.s3a.secret.key={postgres.password}"]
    with Gate(postgres) as gate, ladle.start(*command, "--engine", "yarn", "--verbose") as process:
        gate.wait_until_holding(2, process)
        seen = everything_in_sight(secure_yarn, workers_in(*secure_yarn.nodes))
        gate.open()
        said = process.communicate()[1]
    assert process.returncode == 0, said
    assert is_copy(postgres, "copy")
    wait_until(lambda: secure_yarn.applications()[-1].status != "UNDEFINED")
    assert secure_yarn.applications()[-1].user == "alice"

    assert {"job.xml", "plan.json", "launch_container.sh", "syslog", "environ"} <= {
        path.name for path in seen
    }
    credentials = [content for content in seen.values() if is_credentials(content)]
    password = postgres.password.encode()
    token = delegation_password(next(each for each in credentials if password in each))
    others = {path: content for path, content in seen.items() if not is_credentials(content)}
    others |= {"terminal": said.encode(), "history": secure_yarn.hdfs.read("/tmp/alice/*")}
    spellings = [password, token, token.hex().encode()]
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        spellings += [encode(secret[i : i + 6]) for secret in (password, token) for i in range(3)]
    assert not [path for path, content in others.items() if any(s in content for s in spellings)]
