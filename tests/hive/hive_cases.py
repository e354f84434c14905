"""Rows with every type and every awkward value, and how Hive and Spark should show them."""

STRINGS = [
    "plain",
    "",
    "中文：你好，世界 😀",
    "line\nbreak\r\nand\rreturn",
    "\x01\x02\x03\t,",
    "\\N",
    "back\\slash\\n",
    "null",
]

TYPES = {
    "id": ("int primary key", "int"),
    "flag": ("tinyint(1)", "boolean"),
    "tiny": ("tinyint", "tinyint"),
    "utiny": ("tinyint unsigned", "smallint"),
    "small": ("smallint", "smallint"),
    "big": ("bigint", "bigint"),
    "ubig": ("bigint unsigned", "decimal(20,0)"),
    "single": ("float", "float"),
    "twice": ("double", "double"),
    "price": ("decimal(6,2)", "decimal(6,2)"),
    "money": ("decimal(20,2)", "decimal(20,2)"),
    "huge": ("decimal(65,30)", "string"),
    "born": ("date", "date"),
    "clock": ("time(6)", "string"),
    "moment": ("datetime(6)", "timestamp"),
    "coarse": ("datetime(3)", "timestamp"),
    "raw": ("varbinary(8)", "binary"),
    "words": ("text", "string"),
}

_HUGE = "12345678901234567890123456789012345.123456789012345678901234567890"
_VALUES = [
    [
        *("true", "127", "255", "32767", "9223372036854775807", "18446744073709551615"),
        *("1.2345678", "0.1", "9999.99", "123456789012345678.91", _HUGE),
        *("9999-12-31", "23:59:59.5", "2021-03-14 02:30:00.123456", "1991-04-14 02:30:00.125"),
        "00FF0A01",
    ],
    [
        *("false", "-128", "0", "-32768", "-9223372036854775808", "0"),
        *("-0.5", "1.0E-300", "-0.01", "-0.01", f"-{_HUGE}"),
        *("1582-10-15", "-30:00:00", "1582-10-15 23:59:59.999999", "1899-12-31 23:59:59.001"),
        "",
    ],
]
_NULLS = [None] * (len(TYPES) - 2)

# Each as text, binary values and strings in hexadecimal.
EXPECTED = [
    (
        str(number),
        *(_VALUES[number] if number < 2 else _NULLS),
        text and text.encode().hex().upper(),
    )
    for number, text in enumerate([*STRINGS, None])
]
SHOWN = ", ".join(
    f"hex({name})" if name in ("raw", "words") else f"cast({name} as string)" for name in TYPES
).replace("cast(flag as string)", "lower(cast(flag as string))")


def _literal(name, value):
    if value is None:
        return "null"
    if name in ("raw", "words"):
        return f"x'{value}'"
    return value if name == "flag" else f"'{value}'"


def create_all_types(mariadb, table="all_types"):
    columns = ", ".join(f"{name} {declared}" for name, (declared, _) in TYPES.items())
    rows = ", ".join(f"({', '.join(map(_literal, TYPES, row))})" for row in EXPECTED)
    mariadb.sql(
        f"create table {table} ({columns}) charset utf8mb4; insert into {table} values {rows}"
    )


def create_people(db, rows="(1, 'ann'), (2, 'bob'), (3, null)"):
    db.sql("create table people (id int primary key, name varchar(40))")
    db.sql(f"insert into people values {rows}")


PEOPLE = [("1", "ann"), ("2", "bob"), ("3", None)]


def into_hive(db, hive, *more, table="people"):
    """The arguments of an import into the table of the same name in Hive's current database."""
    target = ["--hive-import", "--hive-database", hive.database]
    return ["import", *db.login, "--table", table, *target, *more]


def hcatalog(tool, db, hive, *more, table="people", hive_table=None):
    target = ["--hcatalog-database", hive.database, "--hcatalog-table", hive_table or table]
    return [tool, *db.login, "--table", table, *target, *more]


def day(value):
    return ["--hive-partition-key", "day", "--hive-partition-value", value]


def rows(hive, query):
    """Sorted here: ORDER BY would cost Hive a job."""
    return sorted(hive.sql(query), key=lambda row: [cell or "" for cell in row])
