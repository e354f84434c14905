"""A table of every type with its edge values, as Arrow data and in PostgreSQL."""

import math
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import pyarrow as pa

ROWS = 21_000  # three groups of ORC's index, and many batches and blocks
EPOCH = datetime(1970, 1, 1)
FLAGS = {"avro": "--as-avrodatafile", "orc": "--as-orcfile", "parquet": "--as-parquetfile"}
FLAGS |= {"sequence": "--as-sequencefile"}


def integer(sql, arrow):
    most = 2 ** (arrow.bit_width - 1)
    edges = [-most, most - 1, 0, -1]
    return sql, arrow, edges, lambda chance, n: chance.randrange(-most, most) >> n // 350 % 60


def decimal(precision, scale):
    def scaled(number):
        return Decimal(f"{number}e-{scale}")

    edges = [scaled(n) for n in (10**precision - 1, 1 - 10**precision, 0, -1, 128, -128, -129)]
    sql, arrow = f"numeric({precision},{scale})", pa.decimal128(precision, scale)
    return sql, arrow, edges, lambda chance, n: scaled((n - 9000) * 10 ** (precision - 6) + n % 7)


def moment(chance, n):
    fraction = chance.choice([0, 1, 999, 1000, 500_000, chance.randrange(10**6)])
    return EPOCH + timedelta(seconds=(n - 15_000) * 200_003, microseconds=fraction)


MOMENTS = [
    EPOCH + timedelta(microseconds=n) for n in (0, 1, -999_001, -1_000_001, -1_999_000, -1_999_001)
]
REALS = [0.0, -0.0, math.inf, -math.inf, math.nan]
WORDS = ["", "茶壶", "z" * 70, "z" * 70 + "é", "line\nbreak", "'\"\\,", "null"]
# Each column's type in SQL and in Arrow, its first values, and the maker of the rest.
COLUMNS = {
    "small": integer("smallint", pa.int16()),
    "medium": integer("int", pa.int32()),
    "big": integer("bigint", pa.int64()),
    "falling": ("bigint", pa.int64(), [], lambda chance, n: 10**12 - n * 5 - chance.randrange(5)),
    "runs": ("int", pa.int32(), [], lambda chance, n: n // 37 if n % 500 else -n),
    "flag": ("boolean", pa.bool_(), [], lambda chance, n: n > 9999 and chance.random() < 0.4),
    "single": ("real", pa.float32(), [*REALS, 2.0**-149], lambda chance, n: n / 8),
    "ratio": ("float8", pa.float64(), [*REALS, 5e-324], lambda chance, n: n + chance.random()),
    "money": decimal(9, 2),
    "wide": decimal(18, 0),
    "wider": decimal(38, 10),
    "day": (
        "date",
        pa.date32(),
        [date.min, date.max, date(1582, 10, 4), date(1582, 10, 15), date(1969, 12, 31)],
        lambda chance, n: date(1950, 1, 1) + timedelta(n),
    ),
    "seen": ("timestamp", pa.timestamp("us"), MOMENTS, moment),
    "zoned": (
        "timestamptz",
        pa.timestamp("us", "UTC"),
        [each.replace(tzinfo=UTC) for each in MOMENTS],
        lambda chance, n: moment(chance, n).replace(tzinfo=UTC),
    ),
    "clock": (
        "time",
        pa.time64("us"),
        [time.min, time.max],
        lambda chance, n: time(n % 24, n % 60, 1, chance.randrange(2) * 123_456),
    ),
    "word": ("text", pa.string(), WORDS, lambda chance, n: f"{n // 5000}{chance.choice(WORDS)}"),
    "signs": (
        "text",
        pa.string(),
        [],
        lambda chance, n: chance.choice("Ａ😀" if n < 9999 else "aＡ"),
    ),
    "note": ("text", pa.string(), WORDS, lambda chance, n: f"note {n:06} {chance.getrandbits(90)}"),
    "raw": ("bytea", pa.binary(), [b"", b"\0\xff"], lambda chance, n: chance.randbytes(n % 70)),
    "absent": ("text", pa.string(), [], lambda chance, n: None),
}
LAYOUT = ", ".join(["id int primary key", *(f"{name} {c[0]}" for name, c in COLUMNS.items())])


@cache
def source():
    """Each column has stretches with no, some and only NULLs."""
    chance = random.Random(6)
    columns = {"id": pa.array(range(ROWS), pa.int32())}
    for name, (_, arrow, edges, make) in COLUMNS.items():
        shares = [chance.choice([0, 0, 0.3, 0.9, 1]) for _ in range(0, ROWS, 777)]
        values = [
            None if chance.random() < shares[n // 777] else make(chance, n)
            for n in range(len(edges), ROWS)
        ]
        columns[name] = pa.array(edges + values, arrow)
    return pa.table(columns)


def spell(value):
    if value is None:
        return "\\N"
    text = f"\\x{value.hex()}" if isinstance(value, bytes) else str(value)
    return text.replace("\\", "\\\\").replace("\n", "\\n")


@cache
def _script(rows):
    lines = ("\t".join(map(spell, row.values())) for row in source().slice(0, rows).to_pylist())
    return f"create table t ({LAYOUT});\ncopy t from stdin;\n" + "\n".join([*lines, "\\.\n"])


def create(postgres, rows=ROWS):
    """Makes the table `t`."""
    postgres.sql(_script(rows))


def comparable(column):
    """Tells NaN and the zeroes apart by their spelling."""
    if pa.types.is_floating(column.type):
        return list(map(repr, column.to_pylist()))
    return column.to_pylist()


def assert_same(found, expected):
    """`found` may hold the values in wider types, and the rows in another order."""
    assert found.column_names == expected.column_names
    found = found.sort_by("id")
    for name, wanted in zip(expected.column_names, expected.columns, strict=True):
        got = found[name]
        if pa.types.is_time(wanted.type) and got.type == pa.string():
            got = pa.array([each and time.fromisoformat(each) for each in got.to_pylist()])
        got = got.cast(wanted.type)
        if pa.types.is_floating(wanted.type) or pa.chunked_array(got) != wanted:
            assert comparable(got) == comparable(wanted), name


def assert_exported(ladle, postgres, folder, columns="*", options=()):
    """Exporting the folder to a new table gives the rows of `t`."""
    postgres.sql("drop table if exists back; create table back (like t)")
    chosen = ["--columns", columns] if columns != "*" else []
    ladle("export", *postgres.login, "--table", "back", "--export-dir", folder, *chosen, *options)
    back, t = (f"select x::text from (select {columns} from {name}) x" for name in ("back", "t"))
    assert postgres.sql(f"({back} except all {t}) union all ({t} except all {back}) limit 3") == ""


def import_as(ladle, server, kind, *options, table="t", **settings):
    """Imports into a folder named after the format, and gives its one file."""
    where = ["--table", table, "-m", "1", "--target-dir", kind, "--delete-target-dir"]
    ladle("import", *server.login, *where, FLAGS[kind], *options, **settings)
    (path,) = (ladle.folder / kind).glob("part-*")
    return path
