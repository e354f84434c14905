"""The tables that benchmarks read. DuckDB makes the rows from a counter `n`, the same for all."""

import csv
import os
import random
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import duckdb

from support.servers import Server
from support.sqlite import SQLite

Database = Server | SQLite


class Column(NamedTuple):
    name: str
    kind: str  # as PostgreSQL spells it
    value: str


WORDS = (
    "furiously carefully slyly quickly blithely final regular special express pending ironic bold "
    "even silent deposits packages requests accounts instructions foxes ideas theodolites pinto "
    "beans platelets asymptotes sleep wake are cajole haggle nag use boost about above against"
)
PROSE = (
    "数据仓库每天夜里从交易数据库抽取订单、客户与库存记录，清洗之后按日期分区保存。"
    "야간 배치는 주문과 고객 정보를 읽어 날짜별 폴더에 저장합니다。"
    "倉庫の在庫表は毎晩取り込まれ、翌朝の報告に使われる。"
    "Ночная выгрузка переносит заказы и платежи в хранилище; Größe und Qualität zählen. "
)
LETTERS = (
    '客户来信说,订单里的"加急"标记没有生效,请仓库今天之内核对库存并回复。\n'
    "倉庫からの返信:在庫表は共有フォルダー\\在庫\\毎晩に保存され,翌朝の報告に使われます。\n"
    '고객은"배송지변경"을요청했고,담당자는주문과결제정보를다시확인했습니다。\t'
    "数据仓库每天夜里从交易数据库抽取订单与库存记录清洗之后按日期分区保存备查。\r\n"
)
BLOB_BYTES = 1_000_000
OTHER_SPELLINGS = {
    "mysql": {"uuid": "char(36)", "bytea": "mediumblob", "timestamp": "datetime(6)"},
    "sqlite": {"uuid": "text", "bytea": "blob", "bigint": "integer"},
}


def draw(salt: int, below: int) -> str:
    """A pseudo-random integer from 0 to `below` - 1."""
    return f"(hash(n * 1024 + {salt}) % {below})::bigint"


def pick(salt: int, choices: list[str]) -> str:
    return f"{choices}[1 + {draw(salt, len(choices))}]"


def cut(text: str, salt: int, least: int, most: int) -> str:
    start, length = draw(salt, len(text) - most), draw(salt + 1, most - least + 1)
    return f"substr('{text}', 1 + {start}, {least} + {length})"


def cents(salt: int, below: int) -> str:
    return f"{draw(salt, below)} * 0.01"


def day(salt: int, days: int) -> str:
    return f"date '1992-01-02' + {draw(salt, days)}::int"


def moment(salt: int, microseconds_a_step: int) -> str:
    steps = draw(salt, 7 * 10**14 // microseconds_a_step)
    return f"timestamp '1995-01-01' + to_microseconds({steps} * {microseconds_a_step})"


def article(text: str, count: int) -> list[Column]:
    pieces = ", ".join(cut(text, 2 * i, 20, 100) for i in range(count))
    return [
        KEY,
        Column("title", "varchar(60)", cut(text, 40, 10, 40)),
        Column("body", "text", f"concat({pieces})"),
    ]


def mostly_null(count: int) -> list[Column]:
    kinds: list[tuple[str, Callable[[int], str]]] = [
        ("int", lambda salt: draw(salt, 1000000)),
        ("varchar(24)", lambda salt: cut(WORDS, salt, 4, 24)),
        ("decimal(12,2)", lambda salt: cents(salt, 10000000)),
        ("date", lambda salt: day(salt, 9000)),
        ("double precision", lambda salt: f"{draw(salt, 100000000)} / 7"),
    ]
    return [
        Column(f"c{i}", kind, f"case when {draw(500 + i, 10)} = 0 then {value(i)} end")
        for i, (kind, value) in enumerate(kinds * (count // len(kinds)))
    ]


KEY = Column("id", "bigint", "n")
INSTRUCTIONS = ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"]
MODES = ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"]
SALE = [
    Column("quantity", "int", draw(1, 1000)),
    Column("price", "decimal(10,2)", cents(2, 1000000)),
    Column("sold", "date", day(3, 9000)),
    Column("note", "varchar(30)", cut(WORDS, 4, 5, 25)),
]
# The first column is the primary key.
SHAPES = {
    # TPC-H's largest table, with values in the ranges of its specification.
    "lineitem": [
        KEY,
        Column("l_orderkey", "bigint", "n - n % 4"),
        Column("l_partkey", "int", f"1 + {draw(1, 200000)}"),
        Column("l_suppkey", "int", f"1 + {draw(2, 10000)}"),
        Column("l_linenumber", "int", "1 + n % 4"),
        Column("l_quantity", "decimal(15,2)", f"1 + {draw(3, 50)}"),
        Column("l_extendedprice", "decimal(15,2)", f"900 + {cents(4, 10400000)}"),
        Column("l_discount", "decimal(15,2)", cents(5, 11)),
        Column("l_tax", "decimal(15,2)", cents(6, 9)),
        Column("l_returnflag", "char(1)", pick(7, ["A", "N", "R"])),
        Column("l_linestatus", "char(1)", pick(8, ["F", "O"])),
        Column("l_shipdate", "date", day(9, 2526)),
        Column("l_commitdate", "date", day(10, 2466)),
        Column("l_receiptdate", "date", day(11, 2554)),
        Column("l_shipinstruct", "varchar(25)", pick(12, INSTRUCTIONS)),
        Column("l_shipmode", "varchar(10)", pick(13, MODES)),
        Column("l_comment", "varchar(44)", f"{cut(WORDS, 14, 5, 21)} || {cut(WORDS, 16, 5, 22)}"),
    ],
    "integers": [
        KEY,
        Column("status", "smallint", draw(1, 8)),
        Column("customer", "int", draw(2, 5000000)),
        Column("balance", "bigint", f"{draw(3, 2 * 10**11)} - {10**11}"),
    ],
    "wide": [KEY, *mostly_null(300)],
    "measures": [
        KEY,
        Column("price", "decimal(12,2)", cents(1, 10**8)),
        Column("rate", "decimal(18,6)", f"({draw(2, 10**10)} - {5 * 10**9}) * 0.000001"),
        Column("total", "decimal(38,10)", f"{draw(3, 10**18)}::decimal(19) * 0.0000123457"),
        Column("reading", "double precision", f"{draw(4, 10**9)} / 7"),
        Column("latitude", "double precision", f"({draw(5, 180 * 10**5)} - {90 * 10**5}) / 1e5"),
        Column("created", "timestamp", moment(6, 10**6)),
        Column("changed", "timestamp", moment(7, 1)),
    ],
    # About 2 KB a row.
    "prose": article(PROSE, 16),
    "escapes": article(LETTERS, 12),
    "blobs": [KEY, Column("content", "bytea", "random_hex(n)")],
    "uuids": [Column("id", "uuid", "md5(n::text)::uuid"), *SALE],
    "even": [KEY, *SALE],
    # Nineteen rows in twenty lie in the first billionth of the key's range.
    "skewed": [Column("id", "bigint", "if(n % 20 = 0, n * 1000000007, n)"), *SALE],
}
# As many as take a floor about half a second or more, or fill 300 MB.
ROWS = {
    "lineitem": 1_500_000,
    "integers": 3_000_000,
    "wide": 150_000,
    "measures": 1_000_000,
    "prose": 150_000,
    "escapes": 150_000,
    "blobs": 300,
    "uuids": 1_500_000,
    "even": 2_500_000,
    "skewed": 2_500_000,
}


def query(shape: str, counter: str) -> str:
    """DuckDB's SQL for the rows of a shape, given a table expression with the column `n`."""
    values = (
        f"{value} as {name}" if kind == "bytea" else f"cast({value} as {kind}) as {name}"
        for name, kind, value in SHAPES[shape]
    )
    return f"select {', '.join(values)} from {counter}" + " order by id" * (shape == "skewed")


def random_hex(seed: int) -> str:
    return random.Random(seed).randbytes(BLOB_BYTES).hex()


@contextmanager
def csv_stream(shape: str, rows: int, blob_prefix: str) -> Iterator[Path]:
    """The path of a pipe, so that rows are made while they are loaded."""
    reading, writing = os.pipe()
    ends = Path(f"/proc/{os.getpid()}/fd")

    def write() -> None:
        with open(writing, "wb"), duckdb.connect() as db:
            db.create_function("random_hex", lambda n: blob_prefix + random_hex(n), [int], str)
            layout = "format csv, header false, nullstr 'NULL', use_tmp_file false"
            made = query(shape, f"range(1, {rows + 1}) counter(n)")
            db.execute(f"copy ({made}) to '{ends / str(writing)}' ({layout})")

    with ThreadPoolExecutor(1) as pool, open(reading, "rb"):
        written = pool.submit(write)
        yield ends / str(reading)
    written.result()


def load_mysql(db: Database, name: str, columns: list[Column], path: Path) -> None:
    fields = ", ".join("@blob" if each.kind == "bytea" else each.name for each in columns)
    blobs = "".join(f"set {each.name} = unhex(@blob)" for each in columns if each.kind == "bytea")
    db.sql(
        "set global local_infile = 1;"
        f"load data local infile '{path}' into table {name} character set utf8mb4 "
        f"""fields terminated by ',' optionally enclosed by '"' escaped by '' ({fields}) {blobs};"""
        f"analyze table {name}"
    )


def load_postgres(db: Database, name: str, path: Path) -> None:
    db.sql(
        f"begin; truncate {name}; alter table {name} drop constraint {name}_pkey;\n"
        f"\\copy {name} from '{path}' (format csv, null 'NULL', freeze)\n"
        f"alter table {name} add primary key (id); commit; vacuum analyze {name}"
    )


def load_sqlite(db: SQLite, name: str, columns: list[Column], path: Path) -> None:
    csv.field_size_limit(4 * BLOB_BYTES)
    values = ("from_hex(?)" if each.kind == "bytea" else "nullif(?, 'NULL')" for each in columns)
    with closing(sqlite3.connect(db.path)) as file, file, path.open(newline="") as text:
        file.create_function("from_hex", 1, bytes.fromhex)
        file.executemany(f"insert into {name} values ({', '.join(values)})", csv.reader(text))


def create_empty(db: Database, shape: str, name: str) -> None:
    spellings = OTHER_SPELLINGS.get(db.scheme, {})
    layout = ", ".join(f"{c.name} {spellings.get(c.kind, c.kind)}" for c in SHAPES[shape])
    db.sql(f"create table {name} ({layout}, primary key (id))")


def create(db: Database, shape: str, name: str, rows: int) -> None:
    create_empty(db, shape, name)
    with csv_stream(shape, rows, "\\x" if db.scheme == "postgresql" else "") as path:
        if isinstance(db, SQLite):
            load_sqlite(db, name, SHAPES[shape], path)
        elif db.scheme == "mysql":
            load_mysql(db, name, SHAPES[shape], path)
        else:
            load_postgres(db, name, path)
    if int(db.sql(f"select count(*) from {name}")) != rows:
        raise RuntimeError(f"{name} lacks some of its {rows} rows")


def text_options(shape: str) -> list[str]:
    """Ladle's options for text that reads back."""
    if shape == "escapes":
        return ["--escaped-by", "\\", "--optionally-enclosed-by", '"']
    return ["--fields-terminated-by", "\\t"]
