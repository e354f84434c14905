"""Make a small SQLite shop, import it to text and to Parquet, and show the result."""

import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow.parquet

ROOT = Path(__file__).resolve().parent.parent


def import_table(table: str, *options: str) -> None:
    arguments = ["import", "--connect", "jdbc:sqlite:shop.db", "--table", table, "-m", "2"]
    arguments += [*options, "--target-dir", f"file://{Path.cwd() / table}", "--delete-target-dir"]
    print(f"\n$ ladle {shlex.join(arguments)}", flush=True)
    subprocess.run([ROOT / "build/ladle", *arguments], check=True)
    print(*sorted(os.listdir(table)), sep="  ")


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build/demo"
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    Path("shop.db").unlink(missing_ok=True)
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.executescript((ROOT / "examples/shop.sql").read_text(encoding="utf-8"))

    import_table("customers")
    print(*Path("customers/part-m-00000").read_text(encoding="utf-8").splitlines()[:5], sep="\n")

    import_table("orders", "--as-parquetfile")
    orders = pyarrow.parquet.read_table("orders")
    print(f"As pyarrow reads it, {orders.num_rows} rows:\n{orders.schema}")
    for row in orders.slice(0, 5).to_pylist():
        print(*row.values(), sep="  ")
    print(f"\nThe database and the files are in {folder}")


if __name__ == "__main__":
    main()
