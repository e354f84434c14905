"""Random tables of every type come back equal from an import and an export."""

import random
import struct
from datetime import datetime, timedelta

import pytest

ROWS = 120
PIECES = [*"ab ,;|\t\n\r\\\"'\x01%", "é", "数", "😀", "\\N", "\r\n", "\ufeff", "\\.", "NULL"]


def integer(low, high):
    return lambda chance: str(chance.choice([low, high, 0, chance.randint(low, high)]))


def decimal(precision, scale):
    def make(chance):
        digits = str(chance.randrange(10 ** chance.choice([1, precision]))).zfill(scale + 1)
        cut = len(digits) - scale
        return chance.choice(["", "-"]) + digits[:cut] + "." * (scale > 0) + digits[cut:]

    return make


def floating(code, size):
    def make(chance):
        value = struct.unpack(code, chance.randbytes(size))[0]
        return f"'{value!r}'" if abs(value) < float("inf") else "0"

    return make


def moment(first, years, length):
    def make(chance):
        micros = chance.randrange(years * 365 * 86400 * 10**6)
        time = datetime(first, 1, 2) + timedelta(microseconds=micros)
        return f"'{time.isoformat(' ', 'microseconds')[length]}'"

    return make


def one_of(*literals):
    return lambda chance: chance.choice(literals)


def text(chance):
    return "".join(chance.choices(PIECES, k=chance.randrange(8))).encode().hex()


def raw(chance):
    return chance.randbytes(chance.randrange(6)).hex()


def spelled(template, make):
    return lambda chance: template.format(make(chance))


COMMON = {
    "smallint": integer(-(2**15), 2**15 - 1),
    "int": integer(-(2**31), 2**31 - 1),
    "bigint": integer(-(2**63), 2**63 - 1),
    "boolean": one_of("true", "false"),
    "double precision": floating("d", 8),
    "decimal(12,3)": decimal(12, 3),
    "date": moment(1, 9998, slice(10)),
    "time(6)": moment(2000, 1, slice(11, None)),
}
WIDE_DECIMALS = {"decimal(38,10)": decimal(38, 10), "decimal(65,30)": decimal(65, 30)}
TYPES = {
    "mysql": COMMON
    | WIDE_DECIMALS
    | {
        "tinyint": integer(-128, 127),
        "int unsigned": integer(0, 2**32 - 1),
        "bigint unsigned": integer(0, 2**64 - 1),
        "bit(1)": integer(0, 1),
        "bit(12)": integer(0, 4095),
        "bit(64)": integer(0, 2**64 - 1),
        "year": one_of("0", "1901", "2024"),
        "float": floating("f", 4),
        "datetime(6)": moment(1000, 8999, slice(None)),
        "timestamp(3) null": moment(1970, 68, slice(23)),
        "enum('a,b','c')": one_of("'a,b'", "'c'"),
        "set('a','b')": one_of("''", "'a,b'"),
        "json": one_of('\'{"a": [1, "x"]}\'', "'7'"),
        "geometry": one_of("point(1, 2)"),
        "blob": spelled("x'{}'", raw),
        "varchar(40)": spelled("x'{}'", text),
    },
    "postgresql": COMMON
    | WIDE_DECIMALS
    | {
        "numeric": one_of(
            "1.500", "'NaN'", "1e40", "-0.000000000000000000000000000000000000000001"
        ),
        "real": floating("f", 4),
        "float8": one_of("'NaN'", "'-Infinity'", "'-0'"),
        "money": decimal(10, 2),
        "bit(1)": one_of("b'0'", "b'1'"),
        "varbit": one_of("b'0110'"),
        "timestamp": moment(1, 9998, slice(None)),
        "timestamptz": one_of("'0044-03-15 12:00:00+00 BC'", "'2024-02-29 01:02:03.45+05:30'"),
        "timetz": one_of("'01:02:03+02'"),
        "interval": one_of("'1 year 2 days 00:00:03.5'"),
        "uuid": one_of("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"),
        "jsonb": one_of('\'{"a": [1, "x\\n"]}\''),
        "text[]": one_of("array['a,b', null, 'c\"']"),
        "inet": one_of("'10.0.0.1'", "'::1/64'"),
        "char(3)": one_of("'a'", "''"),
        "bytea": spelled("'\\x{}'", raw),
        "text": spelled("convert_from('\\x{}', 'UTF8')", text),
    },
    "sqlite": COMMON
    | {
        "double precision": one_of("0.1", "1e300", "-2.5e-7", "9e999"),
        "time(6)": one_of("'01:02:03'", "'23:59:59.999999'"),
        "datetime": one_of("'2024-02-29 01:02:03'", "'1600-01-01 00:00:00.25'"),
        "blob": spelled("x'{}'", raw),
        "text": spelled("cast(x'{}' as text)", text),
    },
}


def text_options(chance):
    fields, lines, quote, escape = (
        chance.choice([",", "\\t", "\\001", "|", "§", " ", ":"]),
        chance.choice(["\\n", "\\r\\n", ";"]),
        chance.choice(['"', "'"]),
        chance.choice(["\\", "%"]),
    )
    enclosing = chance.choice(["--enclosed-by", "--optionally-enclosed-by"])
    protections = [
        ["--escaped-by", escape],
        ["--escaped-by", escape, enclosing, quote],
        ["--escaped-by", quote, enclosing, quote],
    ]
    extras = [
        ["--header"],
        ["--null-string", "(nil)", "--null-non-string", "\\\\N"],
        ["--encoding", chance.choice(["GB18030", "UTF-16"])],
    ]
    return [
        *["--fields-terminated-by", fields, "--lines-terminated-by", lines],
        *chance.choice(protections),
        *(word for extra in extras if chance.random() < 0.4 for word in extra),
    ]


def dump(db, table, types):
    """MySQL shows only six digits of a FLOAT."""
    shown = [f"c{i} + 0e0" if kind == "float" else f"c{i}" for i, kind in enumerate(types)]
    return db.sql(f"select id, {', '.join(shown)} from {table} order by id")


# With one of these in a table, PostgreSQL is sent text in place of COPY's binary format.
TEXT_ONLY = {"money", "bit(1)", "varbit", "timetz", "interval", "uuid", "jsonb", "text[]", "inet"}


@pytest.mark.parametrize("seed", range(2))
def test_round_trip(export, ladle, db, seed):
    chance = random.Random(f"{type(db).__name__} {seed}")
    types = dict(chance.sample(list(TYPES[db.scheme].items()), len(TYPES[db.scheme])))
    if db.scheme == "postgresql" and seed > 0:
        types = {kind: make for kind, make in types.items() if kind not in TEXT_ONLY}
        types["numeric"] = one_of("1.500", "0", "1e40", "-1e-41", "10000", "0.0001")
    layout = ", ".join(f"c{i} {kind}" for i, kind in enumerate(types))
    rows = [
        [str(i), *("null" if chance.random() < 0.15 else make(chance) for make in types.values())]
        for i in range(ROWS)
    ]
    db.sql("".join(f"create table {name} (id int primary key, {layout});" for name in "st"))
    db.sql("insert into s values " + ", ".join(f"({', '.join(row)})" for row in rows))
    expected = dump(db, "s", types)
    upsert = ["--update-key", "id", "--update-mode", "allowinsert"]
    formats = ["--as-parquetfile", chance.choice(["--as-avrodatafile", "--as-orcfile"])]
    codecs = ["gzip", "bzip2", "zstd", "snappy", "lz4", "none", "none"]
    for turn in range(8):
        both = text_options(chance) if turn >= len(formats) else []
        writing = ["--compression-codec", chance.choice(codecs)] if both else [formats[turn]]
        target = ["--table", "s", "--target-dir", "in", "--delete-target-dir", "-m", 2]
        ladle("import", *db.login, *target, *writing, *both)
        db.sql("delete from t")
        export(*both, *chance.choice([[], upsert]))
        assert dump(db, "t", types) == expected, (writing, both)
    export(*both, "--update-key", "id")
    assert export.counts == (0, ROWS, 0)
    assert dump(db, "t", types) == expected
