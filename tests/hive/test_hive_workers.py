"""Hive loads whose rows are read by workers in other processes."""

from support.yarn_cases import ROWS, by_command, create_orders


def test_workers_load_partitions_and_export_them(ladle, mariadb, hive):
    create_orders(mariadb)
    source = ["import", *mariadb.login, "--table", "orders", "-m", 2, *by_command(ladle)]
    day = ["--hive-partition-key", "day", "--hive-partition-value", "1"]
    ladle(*source, "--hive-import", "--hive-table", f"{hive.database}.daily", *day)
    assert hive.details("daily partition (day='1')")["numRows"] == str(ROWS)
    assert hive.sql("select id, note, string(placed), day from daily where id = 98") == [
        ("98", "é1", "2021-03-14 00:01:38", "1")
    ]

    hive.sql("create external table short (id int, note varchar(2), placed timestamp)")
    assert "column note of orders" in ladle.fails(
        *source, "--hive-import", "--hive-table", f"{hive.database}.short"
    )

    hive.sql("create external table spread (id int, placed timestamp) partitioned by (note string)")
    table = ["--hcatalog-database", hive.database, "--hcatalog-table", "spread"]
    ladle(*source, *table, "--where", "note in ('é1', 'é2', 'é3')")
    assert len(hive.sql("show partitions spread")) == 3
    mariadb.sql("create table back like orders")
    ladle("export", *mariadb.login, "--table", "back", *table, "--commit-every", 999, *source[-3:])
    expected = mariadb.sql("select * from orders where note in ('é1', 'é2', 'é3') order by id")
    assert mariadb.sql("select * from back order by id") == expected
