"""The formats and codecs: how Ladle and its peers write each, and how its rows are counted."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import fastavro
import pyarrow.orc
import pyarrow.parquet

import shapes

AS_FILE = {
    "parquet": "--as-parquetfile",
    "avro": "--as-avrodatafile",
    "orc": "--as-orcfile",
    "sequence": "--as-sequencefile",
}


@dataclass(frozen=True)
class Format:
    kind: str
    codec: str = ""  # or the format's default
    program: str = ""  # compresses text like that codec, at its fastest level
    floor: float | None = 1.5  # the target on two connections

    def options(self, shape: str) -> list[str]:
        layout = shapes.text_options(shape) if self.kind == "text" else [AS_FILE[self.kind]]
        return layout + ["--compression-codec", self.codec] * bool(self.codec)

    def count(self, files: list[Path]) -> int:
        """Rows, or for text, lines."""
        if self.kind == "text":
            reader = f"{self.program} -dc" if self.program else "cat"
            script = ["sh", "-c", f'{reader} "$@" | wc -l', "sh", *map(str, files)]
            return int(subprocess.check_output(script, stdin=subprocess.DEVNULL))
        return sum(map(self._count_typed, files))

    def _count_typed(self, path: Path) -> int:
        if self.kind == "parquet":
            return int(pyarrow.parquet.read_metadata(path).num_rows)
        if self.kind == "orc":
            return int(pyarrow.orc.ORCFile(path).nrows)
        with path.open("rb") as file:
            return sum(block.num_records for block in fastavro.block_reader(file))

    @property
    def is_common(self) -> bool:
        """Whether programs outside Hadoop can read what Ladle writes."""
        framed = self.kind == "text" and self.codec in ("deflate", "snappy", "lz4", "lzo")
        return self.kind != "sequence" and not framed


FORMATS = {
    "text": Format("text", floor=1.25),
    "Parquet": Format("parquet"),
    "Avro": Format("avro"),
    "ORC": Format("orc"),
    "SequenceFile": Format("sequence"),
    "zstd Parquet": Format("parquet", "zstd"),
    "gzip text": Format("text", "gzip", "gzip -1", floor=2),
    "deflate text": Format("text", "deflate", "gzip -1", floor=2),
    "zstd text": Format("text", "zstd", "zstd -1"),
    "snappy text": Format("text", "snappy", "lz4 -1 -m"),
    "lz4 text": Format("text", "lz4", "lz4 -1 -m"),
    "lzo text": Format("text", "lzo", "lzop -1"),
    "lzop text": Format("text", "lzop", "lzop -1"),
    "bzip2 text": Format("text", "bzip2", "bzip2 -1", floor=None),
}
TEXT, PARQUET = FORMATS["text"], FORMATS["Parquet"]
