"""`verify` with the options of an import into Hive."""

import pytest


@pytest.mark.parametrize(
    "target",
    [
        "--hive-import --hive-drop-import-delims --null-string \\\\N --hive-database",
        "--hive-import --as-parquetfile --hive-partition-key day --hive-partition-value 1"
        " --hive-database",
        "--hcatalog-table t --create-hcatalog-table --hcatalog-database",
    ],
)
def test_verify_reads_the_hive_table(ladle, postgres, hive, target):
    postgres.sql("""create table t (id int primary key, s text, d numeric(9,2), at timestamptz);
        insert into t values (1, e'a\\nb', 1.5, '2020-01-02 03:04:05'), (2, null, null, null)""")
    line = [*postgres.login, "--table", "t", *target.split(), hive.database]
    ladle("import", *line)
    assert "2 rows" in ladle("verify", *line).stdout
    postgres.sql("update t set d = 7 where id = 2")
    assert "id = 2: d is 7.00 in the table and NULL in" in ladle.run("verify", *line).stdout
