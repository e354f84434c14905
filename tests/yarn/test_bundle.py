"""The bundle, in a chroot that holds nothing else: no shell, no C library, no /etc, no /proc."""

import os
import shutil
import subprocess

from support.program import lines
from support.yarn_cases import create_orders


def test_bundle_needs_nothing_of_its_host(ladle, mysql, bucket, tmp_path):
    root = tmp_path / "root"
    (root / "b").mkdir(parents=True)
    archive = subprocess.run([ladle.path, "bundle"], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", root / "b"], input=archive, check=True)
    assert subprocess.check_output([root / "b/ladle", "version"]).startswith(b"Ladle")

    mysql.sql("create table t (id int primary key, word text); insert into t values (1, '汉字')")
    enter = [] if os.geteuid() == 0 else [shutil.which("unshare"), "--map-root-user"]
    enter += [shutil.which("chroot", path="/usr/sbin:/usr/bin"), root]
    enter += ["/b/lib/ld.so", "--library-path", "/b/lib", "/b/libexec/ladle"]
    # MySQL's login, the character set, LZO and HTTP are each loaded only when they are needed.
    command = ["import", *mysql.login, "--table", "t", "-m", "1", "--target-dir"]
    for more in (
        ["/gbk", "--encoding", "GBK"],
        ["/lzo", "--compression-codec", "lzo"],
        [f"{bucket.url}/t"],
    ):
        done = subprocess.run([*enter, *command, *more], env=ladle.env, capture_output=True)
        assert done.returncode == 0, done.stderr
    assert (root / "gbk/part-m-00000").read_bytes() == "1,汉字\n".encode("gbk")
    assert bucket.read("t/part-m-00000") == "1,汉字\n".encode()


def test_bundle_brings_its_time_zones(ladle, postgres, tmp_path):
    create_orders(postgres, 1)
    archive = subprocess.run([ladle.path, "bundle"], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)
    zones = tmp_path / "share/zoneinfo"
    shutil.copy(zones / "Asia/Tokyo", zones / "Europe/Paris")
    ladle.path, ladle.env["TZ"] = str(tmp_path / "ladle"), "Europe/Paris"
    ladle("import", *postgres.login, "--table", "orders")
    assert lines(tmp_path / "orders") == ["1,é1,0.01,2021-03-14 09:00:01.0"]
