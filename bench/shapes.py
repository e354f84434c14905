"""The tables that benchmarks read. The server makes the rows from a counter `n`, repeatably."""

from collections.abc import Callable

from support.servers import Server

# A column's name, type and value.
Column = tuple[str, str, str]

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


def draw(salt: int, below: int) -> str:
    """A pseudo-random integer from 0 to `below` - 1."""
    mixed = f"((n * {48271 + 7919 * salt} + {104729 * salt}) % 2147483647)"
    return f"(({mixed} * {mixed} % 2147483629) % {below})"


def pick(salt: int, choices: list[str]) -> str:
    cases = " ".join(f"when {i} then '{choice}'" for i, choice in enumerate(choices))
    return f"case {draw(salt, len(choices))} {cases} end"


def cut(text: str, salt: int, least: int, most: int) -> str:
    start, length = draw(salt, len(text) - most), draw(salt + 1, most - least + 1)
    return f"substr('{text}', cast(1 + {start} as integer), cast({least} + {length} as integer))"


def day(server: Server, days: str) -> str:
    if server.scheme == "mysql":
        return f"date '1992-01-02' + interval {days} day"
    return f"date '1992-01-02' + cast({days} as integer)"


def lineitem(server: Server) -> list[Column]:
    """TPC-H's largest table, with values in the ranges of its specification."""
    instructions = ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"]
    modes = ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"]
    return [
        ("l_orderkey", "bigint", "n - n % 4"),
        ("l_partkey", "int", f"1 + {draw(1, 200000)}"),
        ("l_suppkey", "int", f"1 + {draw(2, 10000)}"),
        ("l_linenumber", "int", "1 + n % 4"),
        ("l_quantity", "decimal(15,2)", f"1 + {draw(3, 50)}"),
        ("l_extendedprice", "decimal(15,2)", f"(90000 + {draw(4, 10400000)}) * 0.01"),
        ("l_discount", "decimal(15,2)", f"{draw(5, 11)} * 0.01"),
        ("l_tax", "decimal(15,2)", f"{draw(6, 9)} * 0.01"),
        ("l_returnflag", "char(1)", pick(7, ["A", "N", "R"])),
        ("l_linestatus", "char(1)", pick(8, ["F", "O"])),
        ("l_shipdate", "date", day(server, draw(9, 2526))),
        ("l_commitdate", "date", day(server, draw(10, 2466))),
        ("l_receiptdate", "date", day(server, draw(11, 2554))),
        ("l_shipinstruct", "varchar(25)", pick(12, instructions)),
        ("l_shipmode", "varchar(10)", pick(13, modes)),
        ("l_comment", "varchar(44)", f"concat({cut(WORDS, 14, 5, 21)}, {cut(WORDS, 16, 5, 22)})"),
    ]


def wide(server: Server) -> list[Column]:
    """120 columns, four values in five NULL."""
    kinds: list[tuple[str, Callable[[int], str]]] = [
        ("int", lambda salt: draw(salt, 1000000)),
        ("varchar(30)", lambda salt: cut(WORDS, salt, 4, 24)),
        ("decimal(12,2)", lambda salt: f"{draw(salt, 10000000)} * 0.01"),
        ("date", lambda salt: day(server, draw(salt, 9000))),
        ("double precision", lambda salt: f"{draw(salt, 100000000)} / 7e0"),
    ]
    return [
        (f"c{i}", kind, f"case when {draw(300 + i, 5)} = 0 then {value(i)} end")
        for i, (kind, value) in enumerate(kinds * 24)
    ]


def prose(server: Server) -> list[Column]:
    """About 2 KB of Chinese, Korean, Japanese and Russian text a row."""
    pieces = ", ".join(cut(PROSE, 2 * i, 20, 100) for i in range(16))
    return [("title", "varchar(60)", cut(PROSE, 40, 10, 40)), ("body", "text", f"concat({pieces})")]


def narrow(server: Server) -> list[Column]:
    return [
        ("quantity", "int", draw(1, 1000)),
        ("price", "decimal(10,2)", f"{draw(2, 1000000)} * 0.01"),
        ("sold", "date", day(server, draw(3, 9000))),
        ("note", "varchar(30)", cut(WORDS, 4, 5, 25)),
    ]


SHAPES = {"lineitem": lineitem, "wide": wide, "prose": prose, "narrow": narrow}


def create(server: Server, shape: str, name: str, rows: int) -> None:
    columns = [("id", "bigint primary key", "n"), *SHAPES[shape](server)]
    layout = ", ".join(f"{column} {kind}" for column, kind, _ in columns)
    values = ", ".join(value for _, _, value in columns)
    if server.scheme == "mysql":
        counter, settle = f"(select seq as n from seq_1_to_{rows}) counter", "analyze table"
    else:
        counter, settle = f"generate_series(1::bigint, {rows}) n", "vacuum freeze analyze"
    server.sql(f"create table {name} ({layout});")
    server.sql(f"insert into {name} select {values} from {counter}; {settle} {name};")
