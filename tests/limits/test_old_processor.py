"""The code that the first x86-64 processors get does what the code for newer ones does.

Under QEMU's plainest processor the program and its libraries pick their portable loops, and any
newer instruction stops it.
"""

import platform
import subprocess

import pytest

from support.importing import fill
from support.program import data_files

FORMATS = ["textfile", "parquetfile", "avrodatafile", "orcfile", "sequencefile"]
QUOTES = ["--optionally-enclosed-by", '"', "--escaped-by", "\\"]


@pytest.fixture
def on_old_processor(ladle):
    def run(*arguments):
        command = ["qemu-x86_64", "-cpu", "qemu64", ladle.path, *arguments]
        done = subprocess.run(command, cwd=ladle.folder, env=ladle.env, capture_output=True)
        assert done.returncode == 0, done.stderr

    return run


def fill_with_many_types(db):
    mysql = db.scheme == "mysql"
    day = "date '2000-01-01' + " + ("interval n day" if mysql else "n")
    moment = "interval n * 12345678 microsecond" if mysql else "n * interval '12.345678 second'"
    digests = "repeat(md5(concat(n, '')), n % 9)"
    binary = f"unhex({digests})" if mysql else f"decode({digests}, 'hex')"
    clock = "datetime(6)" if mysql else "timestamp"
    columns = {
        "id bigint primary key": "n",
        "small int": "n % 7 - 3",
        "rare int": "case when n % 11 = 0 then n * n end",
        "price decimal(12,2)": "n * n * -0.37",
        "exact decimal(30,6)": "n * 12345678901.234567",
        "ratio double precision": "n / 7e0",
        "day date": day,
        f"moment {clock}": f"timestamp '2020-01-01 00:00:00' + {moment}",
        "word varchar(20)": "case when n % 2 = 0 then concat('w', n % 40) end",
        "prose text": "case when n % 3 = 0 then repeat('数据, \"x\" ', n % 30) end",
        f"bytes {'blob' if mysql else 'bytea'}": f"case when n % 2 = 1 then {binary} end",
    }
    fill(db, 3000, ", ".join(columns.values()), ", ".join(columns))
    db.sql("create table u as select * from t where id < 0")


def without_markers(path):
    """The random marker ends an Avro file, and follows six zeroes in a SequenceFile's header."""
    data = path.read_bytes()
    if data.startswith(b"SEQ"):
        return data.replace(data[data.index(bytes(6)) + 6 :][:16], b"")
    return data.replace(data[-16:], b"") if data.startswith(b"Obj") else data


if platform.machine() == "x86_64":

    @pytest.mark.parametrize(
        ("db", "kinds"), [("mariadb", FORMATS), ("postgres", FORMATS[:1])], indirect=["db"]
    )
    def test_the_same_files_are_written_and_read(ladle, on_old_processor, db, kinds, tmp_path):
        fill_with_many_types(db)
        for kind in kinds:
            layout = QUOTES if kind == "textfile" else []
            command = ["import", *db.login, "--table", "t", "-m", "1", f"--as-{kind}", *layout]
            command += ["--compression-codec", "none", "--target-dir"]
            ladle(*command, f"new-{kind}")
            on_old_processor(*command, kind)
            [new], [old] = data_files(tmp_path / f"new-{kind}"), data_files(tmp_path / kind)
            assert without_markers(old) == without_markers(new), kind
            db.sql("delete from u")
            on_old_processor("export", *db.login, "--table", "u", "--export-dir", kind, *layout)
            assert db.sql("select * from u order by id") == db.sql("select * from t order by id")
