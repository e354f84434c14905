"""The classic three scripts, and the command in docs/hive.md that replaces them."""

import subprocess

from hive_cases import day, rows

from support.hive import three_script_flow


def test_three_scripts_and_one_command_give_the_same_rows(ladle, sqoop, mariadb, hive):
    mariadb.sql(
        "create table customers (id int, name varchar(20), balance decimal(9,2), last_mod datetime)"
        " charset utf8mb4; insert into customers values (1, 'old', 1, '2018-06-22 10:00:00'),"
        " (2, '张三', 12.5, '2018-06-23 08:00:00'), (3, null, null, '2018-06-23 23:59:59')"
    )
    changed = ["import", *mariadb.login, "--table", "customers", "--check-column", "last_mod"]
    changed += ["--incremental", "lastmodified", "--last-value", "2018-06-22 23:59:59"]
    columns = "id int, name string, balance decimal(9,2), last_mod timestamp"
    script = three_script_flow(hive, [sqoop.path, *changed], "classic", columns, "20180624")
    script = script.replace(" --delete-target-dir", "")  # Sqoop refuses it with --incremental
    done = subprocess.run(
        ["sh", "-c", script], env=sqoop.env, cwd=sqoop.folder, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    expected = [
        ("2", "张三", "12.50", "2018-06-23 08:00:00.0", "20180624"),
        ("3", None, None, "2018-06-23 23:59:59.0", "20180624"),
    ]
    assert rows(hive, "select * from classic") == expected

    # Into a new table, twice, and into the one that the scripts made.
    for table in ("customers", "customers", "classic"):
        target = ["--hive-import", "--hive-overwrite", "--hive-table", f"{hive.database}.{table}"]
        ladle(*changed, "--as-parquetfile", *target, *day("20180624"))
        assert rows(hive, f"select * from {table}") == expected
    assert hive.columns("customers") == hive.columns("classic")
