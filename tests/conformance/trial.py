"""Carries out one case and compares what happens with what Sqoop did. See README.md."""

import bz2
import difflib
import gzip
import json
import shlex
import shutil
import subprocess
import zlib
from pathlib import Path
from typing import Any

import fastavro
import pyarrow.parquet

from support.program import clean_environment
from support.servers import Server

Table = dict[str, Any]

FIXTURES = Path(__file__).resolve().parent / "fixtures"
DECOMPRESS = {".gz": gzip.decompress, ".bz2": bz2.decompress, ".deflate": zlib.decompress}
PARQUET_SUMMARIES = {"_metadata", "_common_metadata"}
# The keys that say what a step does. Any other key is an expected result.
INPUTS = {"sql", "write", "text", "fixture", "run", "dir", "terminator", "query"}
TIMEOUT_SECONDS = 120
DIFF_LINES = 14


def as_json(value: object) -> str:
    def spell(other: object) -> str:
        return "0x" + other.hex() if isinstance(other, bytes) else str(other)

    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=spell)


def read_text(path: Path, terminator: str) -> Table:
    data = DECOMPRESS.get(path.suffix, bytes)(path.read_bytes())
    *records, rest = data.decode(errors="backslashreplace").split(terminator)
    return {"records": records + ([f"{rest} (not terminated)"] if rest else [])}


def read_avro(path: Path) -> Table:
    with path.open("rb") as file:
        reader = fastavro.reader(file)
        rows = [as_json(list(row.values())) for row in reader]
    record = json.loads(reader.metadata["avro.schema"])
    record.pop("doc", None)
    fields = record.pop("fields")
    return {"schema": [*map(as_json, [record, *fields])], "codec": reader.codec, "rows": rows}


def read_parquet(path: Path) -> Table:
    file = pyarrow.parquet.ParquetFile(path)
    schema = []
    for column in file.schema:
        repetition = "optional" if column.max_definition_level else "required"
        meaning = "" if column.converted_type == "NONE" else f" {column.converted_type}"
        if column.converted_type == "DECIMAL":
            meaning += f"({column.precision},{column.scale})"
        schema.append(f"{column.path}: {repetition} {column.physical_type}{meaning}")
    rows = [as_json(list(row.values())) for row in file.read().to_pylist()]
    seen = {"schema": schema, "rows": rows}
    if rows:
        seen["codec"] = file.metadata.row_group(0).column(0).compression
    return seen


def read_folder(folder: Path, terminator: str) -> Table:
    if not folder.is_dir():
        return {"exists": False}
    names = sorted({p.name for p in folder.iterdir() if p.name[0] != "."} - PARQUET_SUMMARIES)
    seen: Table = {"exists": True, "files": names, "records": [], "rows": []}
    for path in (folder / name for name in names):
        if path.name.startswith("_") or path.is_dir():
            continue
        reader = {".avro": read_avro, ".parquet": read_parquet}.get(path.suffix)
        for key, value in (reader(path) if reader else read_text(path, terminator)).items():
            if key in ("records", "rows"):
                seen[key] = sorted(seen[key] + value)
            elif seen.setdefault(key, value) != value:
                seen[key] = f"differs between files: {path.name} has {value}"
    return seen


class Trial:
    """One case under way, with its own working folder, home folder and database."""

    def __init__(self, command: list[str], db: Server, root: Path, tz: str) -> None:
        self.command, self.db = command, db
        self.cwd = root / "work"
        self.cwd.mkdir()
        self.env = clean_environment(root / "home") | {"TZ": tz}
        self.stderr = ""
        db.reset()

    def fill(self, text: str) -> str:
        for name in ("url", "host", "port", "user", "password"):
            text = text.replace(f"{{{name}}}", str(getattr(self.db, name)))
        return text.replace("{dir}", str(self.cwd))

    def perform(self, step: Table) -> Table:
        """Carry out a step and return everything that can be observed of it."""
        if "run" in step:
            return self.run(step["run"])
        if "dir" in step:
            return read_folder(self.cwd / step["dir"], step.get("terminator", "\n"))
        if "query" in step:
            return {"rows": self.db.sql(step["query"]).split("\n")[:-1]}
        if "write" in step:
            self.write(self.cwd / step["write"], step)
        else:
            self.db.sql(step["sql"])
        return {}

    def write(self, path: Path, step: Table) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if "fixture" in step:
            shutil.copyfile(FIXTURES / step["fixture"], path)
        else:
            path.write_bytes(self.fill(step["text"]).encode())

    def run(self, argv: list[str]) -> Table:
        done = subprocess.run(
            self.command + [self.fill(word) for word in argv],
            cwd=self.cwd,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
        self.stderr = done.stderr.decode(errors="replace")
        lines = done.stdout.decode(errors="backslashreplace").removesuffix("\n").split("\n")
        status = "success" if done.returncode == 0 else "failure"
        if done.returncode < 0:
            status = f"killed by signal {-done.returncode}"
        return {"expect": status, "stdout": lines, "stdout_sorted": sorted(lines)}


def differences(step: Table, seen: Table) -> list[str]:
    def lines(value: object) -> list[str]:
        return [as_json(item) for item in (value if isinstance(value, list) else [value])]

    report = []
    for key, wanted in step.items():
        got = seen.get(key)
        if key == "stdout_has":
            got = [line for line in wanted if line in seen["stdout"]]
        if key not in INPUTS and got != wanted:
            diff = list(difflib.unified_diff(lines(wanted), lines(got), n=1, lineterm=""))[3:]
            report += [f"{key} (- expected, + actual):", *diff[:DIFF_LINES]]
    return report


def check(trial: Trial, steps: list[Table]) -> list[str]:
    """Return a report on the first step that goes wrong; nothing if none does."""
    for number, step in enumerate(steps, 1):
        try:
            report = differences(step, trial.perform(step))
        except Exception as error:  # unreadable output, a time-out, refused SQL
            report = [f"{type(error).__name__}: {error}"]
        if report:
            action, subject = next(iter(step.items()))
            subject = shlex.join(subject) if action == "run" else subject
            if action == "run":
                report += [f"| {s}" for s in trial.stderr.splitlines() if s[:1].strip()][-4:]
            return [f"step {number}: {action} {subject}", *report]
    return []
