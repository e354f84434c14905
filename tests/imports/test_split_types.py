"""Whatever the type of the column that a table is cut by, each row comes once."""

import pytest

from support.importing import MYSQLS, SERVERS, fill, imported, report
from support.servers import MariaDB

ROWS = 60_000
HEX = "left(sha2(n, 256), 32)"
MYSQL_COLUMNS = {
    "year": "if(n % 10 = 0, 0, 1950 + n % 120)",
    "bit(64)": "cast(n as unsigned) * 300000000000000",
    "bigint unsigned zerofill": "18446744073709551615 - n * n",
    "float": "(n - 30000) / 7e30",
    "double(8,3)": "n / 1000",
    "time(3)": "sec_to_time((n - 30000) * 90.001)",
    "date": "if(n % 9 = 0, '0000-00-00', concat(1990 + n % 30, '-', n % 13, '-', n % 29))",
    "timestamp(6) null": "if(n % 9 = 0, null, from_unixtime(n * 30000.5))",
    "enum('z', 'a', 'm')": "1 + n % 3",
    "varchar(9)": f"if(n % 2, upper(left({HEX}, n % 9)), concat('z', n % 99, ' '))",
    "varchar(9) collate utf8mb4_bin": f"if(n % 2, upper(left({HEX}, 8)), concat('z', n))",
    "varchar(9) collate utf8mb4_czech_ci": "concat(elt(1 + n % 4, 'c', 'ch', 'h', 'i'), n)",
    "varbinary(9)": f"unhex(left({HEX}, n % 8 * 2))",
}
MARIADB_COLUMNS = {
    "uuid": f"concat(left({HEX}, 12), '4', mid({HEX}, 14, 3), '8', right({HEX}, 15))",
    "inet6": "concat('2001:db8::', hex(n))",
    "inet4": "concat('10.0.', n div 256, '.', n % 256)",
}
POSTGRES_COLUMNS = {
    "uuid": "md5(n::text)::uuid",
    "inet": "'10.0.0.0'::inet + n",
    "char(9)": "case n % 2 when 0 then upper(left(md5(n::text), 8)) else concat('z', n) end",
    "text": "case n % 2 when 0 then upper(md5(n::text)) else concat('z', n) end",
    "numeric": "case n % 99 when 0 then 'NaN' else n * 0.001 end",
    "real": "case n % 99 when 0 then '-Infinity' else n * 1e-9 end",
    "timestamptz": "case n % 99 when 0 then 'infinity' else to_timestamp(n * 30000) end",
    "interval": "n * interval '1 hour'",
}
CASES = [
    *(("mariadb", *each) for each in (MYSQL_COLUMNS | MARIADB_COLUMNS).items()),
    *(("mysql", *each) for each in MYSQL_COLUMNS.items() if each[0].startswith(("y", "v", "d"))),
    *(("postgres", *each) for each in POSTGRES_COLUMNS.items()),
]


@pytest.mark.parametrize(
    ("db", "kind", "value"), CASES, indirect=["db"], ids=[f"{a}-{b}" for a, b, _ in CASES]
)
def test_each_row_comes_once(ladle, db, kind, value):
    lax = "set sql_mode = ''" if isinstance(db, MariaDB) else ""
    fill(db, ROWS, f"{value}, n", f"k {kind}, v int", before=lax)
    db.sql("create index by_k on t (k)")
    every = list(range(1, ROWS + 1))
    assert sorted(map(int, imported(ladle, db, "--columns", "v", "-m", 7))) == every
    assert report(ladle)["connections"] > 1 or kind.startswith("enum")
    query = "select k, v from t where v <= 500 and $CONDITIONS"
    lines = imported(ladle, db, "--query", query, "--split-by", "k", "-m", 7, "--allow-lossy")
    assert sorted(int(line.rsplit(",", 1)[1]) for line in lines) == every[:500]


@SERVERS
@pytest.mark.parametrize(("ends", "count"), [("min(k), max(k) from t;", 100), ("2.2, 3.3", 2)])
def test_a_boundary_query_keeps_the_floats_at_its_ends(ladle, db, ends, count):
    fill(db, 100, "case when n in (2, 3) then n * 1.1 else n * 1.2345678 end", "k float(24)")
    bounds = ("--split-by", "k", "--boundary-query", f"select {ends}")
    assert len(imported(ladle, db, *bounds)) == count


def numbers(lines):
    return sorted(int(line.rsplit(",", 1)[-1]) for line in lines)


@pytest.mark.parametrize(
    ("db", "kind", "value", "item"),
    [
        ("mariadb", "date", "'2020-01-01' + interval n * 3 day", "k + 0 as k"),
        ("mysql", "date", "'2020-01-01' + interval n * 3 day", "date_format(t.k, '%d/%m') `k`"),
        ("postgres", "date", "'2020-01-01'::date + n * 3", "extract(epoch from k) as k"),
        ("sqlite", "text", "n * 30", "cast(k as integer) as k"),
    ],
    indirect=["db"],
)
def test_a_query_that_gives_the_split_columns_name_to_another_type(ladle, db, kind, value, item):
    fill(db, 100, f"{value}, n", f"k {kind}, v int")
    query = f"select {item}, v from t where $CONDITIONS"
    assert numbers(imported(ladle, db, "--query", query, "--split-by", "k")) == [*range(1, 101)]
    assert report(ladle)["chunks"] == 4


def test_a_split_value_that_differs_in_each_range(ladle, db):
    fill(db, 100, "n, n")
    chance = "rand()" if db.scheme == "mysql" else "random()"
    assert numbers(imported(ladle, db, "--split-by", f"{chance} * 9")) == [*range(1, 101)]
    inner = f"select {chance} as r, row_number() over () as n, v from t"
    db.sql(f"create view w as select r, s.n, v from ({inner}) s")
    for column, chunks in ("r", 1), ("n", 1), ("v", 4):
        lines = imported(ladle, db, "--table", "w", "--split-by", column)
        assert (numbers(lines), report(ladle)["chunks"]) == ([*range(1, 101)], chunks)


@MYSQLS
def test_no_range_ends_in_an_hour_that_the_sessions_clock_repeats(ladle, db):
    change = 1603587600
    db._admin(f"""use mysql; replace into time_zone values (3, 'N');
        replace into time_zone_name values ('Test/Berlin', 3);
        replace into time_zone_transition_type values (3, 0, 7200, 1, 'D'), (3, 1, 3600, 0, 'S');
        replace into time_zone_transition values (3, 1, 0), (3, {change}, 1)""")
    fill(
        db, 1000, f"from_unixtime({change} + (n - 500) * 40), n", "k timestamp null, v int, key (k)"
    )
    url = "?sessionVariables=time_zone='Test/Berlin'"
    lines = imported(ladle, db, "--split-by", "k", "--columns", "v", "-m", 16, url=url)
    assert numbers(lines) == [*range(1, 1001)]
    assert 1 < report(ladle)["chunks"] < 16


@pytest.mark.parametrize("db", ["mariadb", "sqlite"], indirect=True)
@pytest.mark.parametrize("expression", ["not id % 7", "id%7=3", "id between 3 and 9"])
def test_a_split_expression_with_a_loose_operator(ladle, db, expression):
    fill(db, 100, "n, n")
    assert numbers(imported(ladle, db, "--split-by", expression)) == [*range(1, 101)]
