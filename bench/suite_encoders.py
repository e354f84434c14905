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
import numpy as np
import pyarrow as pa
from pyarrow import csv, orc, parquet

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from harness import PROGRAMS, Bench
from shapes import PROSE, WORDS

FOLDER = PROGRAMS / "encoders"  # keeps the rows from one run to the next
CODECS = {"text": "none", "parquet": "snappy", "orc": "deflate", "avro": "none", "sequence": "none"}
ORC_CODECS = {"none": "uncompressed", "deflate": "zlib"}


def draw(salt: int, below: int) -> str:
    return f"(hash(n * 1009 + {salt}) % {below})::bigint"


def cents(salt: int, below: int, kind: str) -> str:
    return f"({draw(salt, below)} * 0.01)::{kind}"


def day(salt: int, below: int) -> str:
    return f"date '1992-01-02' + {draw(salt, below)}::int"


def pick(salt: int, choices: list[str]) -> str:
    return f"{choices}[1 + {draw(salt, len(choices))}]"


def cut(text: str, salt: int, least: int, most: int) -> str:
    start, length = draw(salt, len(text) - most), draw(salt + 1, most - least + 1)
    return f"substr('{text}', 1 + {start}, {least} + {length})"


def sparse(index: int) -> str:
    value = [
        f"{draw(index, 1000000)}::int",
        cut(WORDS, index, 4, 24),
        cents(index, 10000000, "decimal(12,2)"),
        day(index, 9000),
        f"{draw(index, 100000000)} / 7",
    ][index % 5]
    return f"case when {draw(500 + index, 10)} = 0 then {value} end"


# For each shape its rows, and its columns as DuckDB makes them from a counter `n`.
SHAPES = {
    "lineitem": (
        500_000,
        [
            "n - n % 4",
            f"1 + {draw(1, 200000)}::int",
            f"1 + {draw(2, 10000)}::int",
            "(1 + n % 4)::int",
            f"(1 + {draw(3, 50)})::decimal(15,2)",
            cents(4, 10400000, "decimal(15,2)"),
            cents(5, 11, "decimal(15,2)"),
            cents(6, 9, "decimal(15,2)"),
            pick(7, ["A", "N", "R"]),
            pick(8, ["F", "O"]),
            *(day(salt, 2500) for salt in (9, 10, 11)),
            pick(12, ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"]),
            pick(13, ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"]),
            f"{cut(WORDS, 14, 5, 21)} || {cut(WORDS, 16, 5, 22)}",
        ],
    ),
    "integers": (2_000_000, [f"{draw(i, 10**i)}::int" for i in (1, 3, 6)]),
    "sparse": (60_000, [sparse(index) for index in range(300)]),
    "numbers": (
        500_000,
        [
            cents(1, 10**10, "decimal(18,2)"),
            f"({draw(2, 10**18)}::decimal(38,0) * 0.000001)::decimal(30,6)",
            f"{draw(3, 10**12)} / 7",
            f"{draw(4, 100000)} / 100",
            f"make_timestamp(1600000000000000 + {draw(5, 10**14)})",
            f"make_timestamp((1600000000 + n * 3 + {draw(6, 3)}) * 1000000)",
        ],
    ),
    "prose": (
        12_000,
        [" || ".join(cut(PROSE + '"引用", 改行\n', 2 * i, 20, 100) for i in range(16))],
    ),
    "uuids": (700_000, ["md5(n::varchar)::uuid::varchar"]),
    "blobs": (32, []),
}


def make_rows(shape: str) -> Path:
    path = FOLDER / f"{shape}.parquet"
    if not path.exists():
        count, values = SHAPES[shape]
        columns = ", ".join(["n as id", *(f"{value} as c{i}" for i, value in enumerate(values))])
        table = duckdb.sql(f"select {columns} from range({count}) counter(n)").to_arrow_table()
        if shape == "blobs":
            random = np.random.default_rng(1)
            table = table.append_column("c0", [[random.bytes(1 << 20) for _ in range(count)]])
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
        layout = csv.ParseOptions(newlines_in_values=file.name.startswith("prose"))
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
        for shape in SHAPES:
            compare(shape, kind, codec, bench.turns, bench.with_peers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", choices=CODECS)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=", ".join(SHAPES))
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
