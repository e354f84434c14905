"""Each format's writer and reader alone, on one core and in memory, beside pyarrow and DuckDB.

To profile one of them, run this file: it prints the command that it timed.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
from pyarrow import csv, orc, parquet

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

import shapes
from harness import PROGRAMS, Bench

FOLDER = PROGRAMS / "encoders"  # keeps the rows from one run to the next
CODECS = {"text": "none", "parquet": "snappy", "orc": "deflate", "avro": "none", "sequence": "none"}
ORC_CODECS = {"none": "uncompressed", "deflate": "zlib"}
ROWS = {
    "lineitem": 500_000,
    "integers": 2_000_000,
    "wide": 60_000,
    "measures": 500_000,
    "escapes": 15_000,
    "uuids": 500_000,
    "blobs": 32,
}


def make_rows(shape: str) -> Path:
    path = FOLDER / f"{shape}-{ROWS[shape]}.parquet"
    if not path.exists():
        with duckdb.connect() as db:
            if shape == "blobs":
                db.create_function("random_hex", shapes.random_hex, [int], str)
            rows = db.sql(shapes.query(shape, f"range(1, {ROWS[shape] + 1}) counter(n)"))
            if shape == "blobs":
                rows = rows.select("id, unhex(content) as content")
            table = rows.to_arrow_table()
        FOLDER.mkdir(parents=True, exist_ok=True)
        parquet.write_table(table, path, store_schema=False)
    return path


@dataclass
class Peer:
    """`write` gives the size of its file. `reads` are the ways to read Ladle's; the best counts."""

    name: str
    write: Callable[[], int]
    reads: list[Callable[[], object]]


def pyarrow_peer(table: pa.Table, kind: str, codec: str, file: Path) -> Peer:
    data = pa.py_buffer(file.read_bytes())
    room = pa.py_buffer(bytearray(2 * max(table.nbytes, data.size)))

    def write() -> int:
        sink = pa.FixedSizeBufferWriter(room)
        if kind == "parquet":
            parquet.write_table(table, sink, compression=codec, store_decimal_as_integer=True)
        elif kind == "orc":  # with a dictionary where Hive would make one
            compression = ORC_CODECS.get(codec, codec)
            orc.write_table(table, sink, compression=compression, dictionary_key_size_threshold=0.8)
        else:
            csv.write_csv(table, sink, csv.WriteOptions(include_header=False))
        return int(sink.tell())

    def count(batches: Iterator[pa.RecordBatch]) -> int:
        return sum(batch.num_rows for batch in batches)

    def read_csv() -> int:
        names = csv.ReadOptions(column_names=table.column_names, use_threads=False)
        layout = csv.ParseOptions(newlines_in_values=file.name.startswith("escapes"))
        types = csv.ConvertOptions(column_types=table.schema, strings_can_be_null=True)
        return count(csv.open_csv(data, names, layout, types))

    reads: dict[str, list[Callable[[], object]]] = {
        "parquet": [
            lambda: parquet.ParquetFile(data).read(use_threads=False),
            lambda: count(parquet.ParquetFile(data).iter_batches(8192, use_threads=False)),
        ],
        "orc": [lambda: orc.ORCFile(data).read()],
        "text": [read_csv],
    }
    return Peer("pyarrow", write, reads[kind])


def duckdb_peer(table: pa.Table, kind: str, codec: str, file: Path) -> Peer:
    database = duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})
    database.from_arrow(table).create("timed")
    if kind == "parquet":
        layout = f"format parquet, compression {'uncompressed' if codec == 'none' else codec}"
        scan = f"read_parquet('{file}')"
    else:
        types = {row[0]: row[1] for row in database.sql("describe timed").fetchall()}
        layout = "format csv, header false"
        scan = f"read_csv('{file}', auto_detect = false, quote = '\"', columns = {types})"

    copy = file.with_suffix(".duckdb")
    database.execute(f"copy timed to '{copy}' ({layout})")
    size = copy.stat().st_size
    copy.unlink()

    def write() -> int:
        database.execute(f"copy timed to '/dev/null' ({layout}, use_tmp_file false)")
        return size

    # This runs the scan and drops its rows.
    return Peer("DuckDB", write, [lambda: database.execute(f"explain analyze from {scan}")])


def peers(shape: str, kind: str, codec: str, file: Path) -> list[Peer]:
    makers = {"text": [pyarrow_peer, duckdb_peer], "orc": [pyarrow_peer]}
    makers["parquet"] = makers["text"]
    if kind not in makers or (kind == "text" and (shape == "blobs" or codec != "none")):
        return []  # each spells bytes in its own way
    table = parquet.read_table(make_rows(shape))
    if kind != "text":
        written = parquet.read_table(file) if kind == "parquet" else orc.read_table(file)
        if written.cast(table.schema) != table:
            raise RuntimeError(f"{file} has other rows than were written")
    return [make(table, kind, codec, file) for make in makers[kind]]


def least_cpu(work: Callable[[], object], turns: int) -> tuple[float, object]:
    times = []
    for _ in range(turns):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def command(action: str, shape: str, kind: str, codec: str, turns: int) -> list[str]:
    paths = [make_rows(shape), FOLDER / f"{shape}-written.{kind}"]
    return [str(PROGRAMS / "time_format"), action, kind, codec, *map(str, paths), str(turns)]


def compare(shape: str, kind: str, codec: str, turns: int, with_peers: bool) -> None:
    """Prints each contender's CPU time, and its ratio to Ladle's."""
    commands = [command(action, shape, kind, codec, turns) for action in ("write", "read")]
    write, read = (float(subprocess.check_output(each)) for each in commands)
    file = Path(commands[0][-2])
    size = file.stat().st_size
    lines = [("Ladle", write, read, size)]
    for peer in peers(shape, kind, codec, file) if with_peers else []:
        writing, written = least_cpu(peer.write, turns)
        reading = min(least_cpu(each, turns)[0] for each in peer.reads)
        lines.append((peer.name, writing, reading, int(str(written))))
    for name, writing, reading, length in lines:
        print(
            f"{kind:<9}{shape:<9}{name:<8}"
            f" write {writing * 1e3:7.1f} ms {writing / write:5.2f}x"
            f"   read {reading * 1e3:7.1f} ms {reading / read:5.2f}x"
            f"   size {length / 1e6:6.2f} MB {length / size:5.2f}x",
            flush=True,
        )


def run(bench: Bench) -> None:
    for kind, codec in CODECS.items():
        for shape in ROWS:
            compare(shape, kind, codec, bench.turns, bench.with_peers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", choices=CODECS)
    parser.add_argument("shapes", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--codec", help="by default the format's own")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    codec = args.codec or CODECS[args.format]
    for shape in args.shapes:
        compare(shape, args.format, codec, args.turns, not args.no_peers)
    print(*command("write", args.shapes[-1], args.format, codec, args.turns))


if __name__ == "__main__":
    main()
