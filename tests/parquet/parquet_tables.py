"""Arrow tables of every type, and the ways in which pyarrow can store them."""

import random
from decimal import Decimal

import pyarrow as pa

MICROS_PER_DAY = 86_400_000_000


def decimal(precision, scale):
    def draw(chance):
        digits = chance.randint(1, precision)
        return Decimal(f"{chance.randint(1 - 10**digits, 10**digits - 1)}e-{scale}")

    return (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale), draw


def between(kind, least, most, unit=1):
    return kind, lambda chance: unit * chance.choice([least, most, chance.randint(least, most)])


def integer(kind):
    least = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
    return between(kind, least, least + 2**kind.bit_width - 1)


def text(chance):
    return "shared start "[: chance.randrange(14)] + "".join(
        chance.choices("aé茶🫖 \n", k=chance.choice([0, 1, 5, 40]))
    )


INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]
INTEGERS += [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
COLUMNS = {str(kind): integer(kind) for kind in INTEGERS} | {
    "flag": (pa.bool_(), lambda chance: chance.random() < 0.3),
    "single": (pa.float32(), lambda chance: chance.gauss(0, 1e9)),
    "double": (pa.float64(), lambda chance: chance.gauss(0, 1e-9)),
    "money": decimal(9, 2),
    "wide": decimal(18, 0),
    "wider": decimal(38, 10),
    "widest": decimal(70, 30),
    "day": between(pa.date32(), -719162, 2932896),
    "time_ms": between(pa.time32("ms"), 0, MICROS_PER_DAY // 1000 - 1),
    "time_us": between(pa.time64("us"), 0, MICROS_PER_DAY - 1),
    "time_ns": between(pa.time64("ns"), 0, MICROS_PER_DAY - 1, 1000),
    "clock_ms": between(pa.timestamp("ms"), -(10**12), 10**12),
    "clock_ns": between(pa.timestamp("ns"), -(10**15), 10**15, 1000),
    "instant": between(pa.timestamp("us", "UTC"), -(10**15), 10**15),
    "text": (pa.string(), text),
    "raw": (pa.binary(), lambda chance: chance.randbytes(chance.randrange(50))),
}


def random_table(rows, seed=1):
    """The key is `id`. Each column has stretches with no, some and only NULLs, and with repeats."""
    chance = random.Random(seed)
    columns = {"id": pa.array(range(rows), pa.int64())}
    for name, (kind, draw) in COLUMNS.items():
        values = []
        while len(values) < rows:
            nulls, count = chance.choice([0, 0, 0.3, 1]), chance.randint(1, 300)
            pool = [draw(chance) for _ in range(chance.choice([1, 4, count]))]
            values += [
                None if chance.random() < nulls else chance.choice(pool) for _ in range(count)
            ]
        columns[name] = pa.array(values[:rows], kind)
    schema = pa.table(columns).schema
    return pa.table(columns, schema.set(0, schema.field(0).with_nullable(False)))


def encoded(**encodings):
    """Options that give each column the encoding named for its physical type."""
    physical = dict.fromkeys(["id", *COLUMNS], "integers") | {"flag": "flags"}
    physical |= dict.fromkeys(["single", "double"], "reals")
    physical |= dict.fromkeys(["money", "wide", "wider", "widest"], "fixed")
    physical |= dict.fromkeys(["text", "raw"], "texts")
    chosen = {name: encodings[kind] for name, kind in physical.items() if kind in encodings}
    return {"use_dictionary": False, "column_encoding": chosen}


DELTAS = encoded(integers="DELTA_BINARY_PACKED", texts="DELTA_BYTE_ARRAY", fixed="DELTA_BYTE_ARRAY")
STREAMS = dict.fromkeys(["integers", "reals", "fixed"], "BYTE_STREAM_SPLIT")
STORAGE = {
    "dictionary": {},
    "fall-back": {"dictionary_pagesize_limit": 300, "compression": "gzip"},
    "plain": {"use_dictionary": False, "compression": "none"},
    "second version": {"data_page_version": "2.0", "compression": "zstd"},
    "deltas": DELTAS | {"data_page_version": "2.0", "compression": "lz4"},
    "streams": encoded(**STREAMS, texts="DELTA_LENGTH_BYTE_ARRAY", flags="RLE"),
    "integer decimals": {"store_decimal_as_integer": True, "compression": "brotli"},
    "checksums": {"write_page_checksum": True, "write_page_index": True},
}
SMALL_PAGES = {"data_page_size": 700, "write_batch_size": 101, "store_schema": False}
