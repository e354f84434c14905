"""Input past a limit of docs/limits.md is refused by name, within a cap on memory and processor
time; input within the limits is read."""

import json
import resource
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

MIB, GIB = 1 << 20, 1 << 30
MARKER = b"m" * 16
pytestmark = pytest.mark.parametrize("db", ["sqlite"], indirect=True)


@pytest.fixture
def capped(export, db):
    """Exports a file into t (a), with 30 s of processor time and that much memory."""
    db.sql("create table t (a text)")

    def run(content, *more, memory=256 * MIB):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

        export.write(content)
        return export.ladle.run(*export.arguments("-m", "1", *more), preexec_fn=cap)

    return run


@pytest.fixture
def refused(capped, export):
    def run(*arguments, **options):
        done = capped(*arguments, **options)
        assert (done.returncode, export.count()) == (1, 0), done.stderr
        return done.stderr

    return run


def bomb(mebibytes, filler=b"\0"):
    """Frames of Zstandard, some fifty bytes for each MiB."""
    return zstandard.compress(filler * (MIB // len(filler))) * mebibytes


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def counted(text):
    return varint(2 * len(text)) + text


def avro(fields, block, rows=1, codec=b"null"):
    schema = json.dumps(record("row", fields)).encode()
    header = b"".join(map(counted, [b"avro.schema", schema, b"avro.codec", codec]))
    return b"Obj\1\4" + header + b"\0" + MARKER + varint(2 * rows) + counted(block) + MARKER


def record(name, fields):
    listed = [{"name": key, "type": kind} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def protobuf(*fields):
    return b"".join(
        varint(8 * number) + varint(value)
        if isinstance(value, int)
        else varint(8 * number + 2) + varint(len(value)) + value
        for number, value in fields
    )


def orc(body, footer, compression=0):
    last = protobuf((1, len(footer)), (2, compression), (3, MIB))
    return b"ORC" + body + footer + last + bytes([len(last)])


def orc_chunk(packed):
    return (2 * len(packed)).to_bytes(3, "little") + packed


def orc_strings(names, encoding, lengths):
    """One row of strings, of which only the lengths are there."""
    ids = range(1, len(names) + 1)
    stream = b"\xff" + varint(lengths)
    streams = [(1, protobuf((1, 2), (2, id), (3, len(stream)))) for id in ids]
    last = protobuf(*streams, (2, b""), *[(2, encoding)] * len(names))
    stripe = protobuf((1, 3), (3, len(stream) * len(names)), (4, len(last)), (5, 1))
    root = protobuf((1, 12), (2, bytes(ids)), *[(3, name) for name in names])
    footer = protobuf((3, stripe), (4, root), *[(4, protobuf((1, 7)))] * len(names), (6, 1))
    return orc(stream * len(names) + last, footer)


def parquet(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(table), sink, **options)
    return sink.getvalue().to_pybytes()


def widen(db, names):
    db.sql("".join(f"alter table t add column {name} text;" for name in names))


def test_a_line_without_end(refused):
    assert "a record of 2 GiB or more" in refused(bomb(20_000, b"x"), memory=2 * GIB + 512 * MIB)


def test_a_line_of_millions_of_fields(refused):
    assert "more than 32768 fields" in refused(bomb(8, b","))


def test_a_long_line_is_read(capped, db):
    assert capped(bomb(32, b"x"), memory=GIB).returncode == 0
    assert db.sql("select length(a) from t") == f"{32 * MIB}\n"


def test_the_most_columns(capped, refused, export):
    names = ["a", *(f"c{i}" for i in range(32768))]
    assert "more than 32768 columns" in refused(avro(dict.fromkeys(names, "int"), bytes(32769)))
    assert (
        capped(avro(dict.fromkeys(names[:-1], "int"), bytes(32768)), "--columns", "a").returncode
        == 0
    )
    assert export.rows() == ["0"]


def test_nesting_in_avro(capped, refused, export):
    def nested(depth):
        kind = "int"
        for _ in range(depth):
            kind = {"type": "array", "items": kind}
        return avro({"a": "int", "deep": kind}, b"\2\0")

    assert "nested too deeply" in refused(nested(200), "--columns", "a")
    chain = {"a": "int", "next": ["null", "row"]}
    assert "damaged" in refused(avro(chain, b"\0\2" * 100_000 + b"\0\0"), "--columns", "a")
    assert capped(nested(199), "--columns", "a").returncode == 0
    assert export.rows() == ["1"]


def test_skipping_avro_takes_time_by_the_bytes_not_by_the_schema(capped, export):
    item = record("item", {"flag": "boolean"} | {f"n{i}": "null" for i in range(50_000)})
    items = b"\2" + varint(2 * MIB) + bytes(MIB) + b"\0"
    content = avro({"a": "int", "list": {"type": "array", "items": item}}, items)
    assert capped(content, "--columns", "a").returncode == 0
    assert export.rows() == ["1"]


def test_an_avro_block_that_expands_enormously(refused):
    content = avro({"a": "string"}, bomb(20_000), codec=b"zstandard")
    assert "expands to more than" in refused(content, memory=2 * GIB)


def test_a_small_damaged_block_gets_little_room(refused):
    """Zstandard says that this one needs more room, however much it has."""
    block = bytes.fromhex("28b52ffd202845000011616201007b1c16")
    assert "damaged" in refused(avro({"a": "string"}, block, codec=b"zstandard"))


def test_a_parquet_footer_of_gigabytes(export, db):
    db.sql("create table t (a text)")
    with export.write(b"PAR1").open("r+b") as file:
        file.seek(2 * GIB)
        file.write(struct.pack("<I", GIB + 1) + b"PAR1")
    assert "footer is larger than 1 GiB" in export.fails()


def test_nesting_in_a_parquet_footer(refused):
    footer = b"\xfc" * 1_000_000
    assert "footer" in refused(b"PAR1\x15\0" + footer + struct.pack("<I", len(footer)) + b"PAR1")


def test_the_pages_of_all_parquet_columns_count_together(refused, db):
    widen(db, ["b"])
    value = "x" * 8 * MIB
    plain = {
        "use_dictionary": False,
        "write_statistics": False,
        "data_page_version": "1.0",
        "compression": "zstd",
    }
    content = parquet({"a": [value], "b": [value]}, **plain)
    # Only the last page claims more. Its header starts with its kind, and four bytes of size.
    start = pq.read_metadata(pa.BufferReader(content)).row_group(0).column(1).data_page_offset
    assert content[start : start + 3] == b"\x15\0\x15"
    content = content[: start + 3] + varint(2 * (2 * GIB - 1)) + content[start + 7 :]
    assert "expand to more than 2 GiB" in refused(content)


def test_an_orc_footer_that_expands_enormously(refused):
    assert "too large to hold" in refused(orc(b"", orc_chunk(bomb(1)) * 20_000, compression=5))


def test_an_orc_footer_of_millions_of_empty_types(export, db):
    db.sql("create table t (a text)")
    export.write(orc(b"", orc_chunk(bomb(1, protobuf((4, b"")))) * 60, compression=5))
    assert "too large to hold" in export.fails()


def test_an_orc_dictionary_of_billions_of_words(refused):
    content = orc_strings([b"a"], protobuf((1, 1), (2, 2_000_000_000)), 1)
    assert "expand to more than 2 GiB" in refused(content)


def test_an_orc_value_or_row_of_gigabytes(refused, db):
    assert "longer than 1 GiB" in refused(orc_strings([b"a"], b"", GIB + 1))
    widen(db, ["b", "c"])
    assert "row is larger than 2 GiB" in refused(orc_strings([b"a", b"b", b"c"], b"", GIB))


def test_a_sequence_file_whose_record_claims_gigabytes(refused):
    header = b"SEQ\6\1k\1v\0\0" + bytes(4) + MARKER
    assert "cut short" in refused(header + struct.pack(">II", 2 * GIB - 1, 0))


def test_an_options_file_without_end(export):
    assert "/dev/zero" in export.ladle.fails("--options-file", "/dev/zero")
