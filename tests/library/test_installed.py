"""The people job, built against an installed copy."""

import os
import subprocess

import pytest

from support.program import BUILD, ROOT, lines

PEOPLE = ROOT / "examples/people.c"
EXPECTED = ["0\t1\t张三\t175.0\t1.75", "1\t2\t李四\t168.5\t1.685"]


def shell(script, **options):
    return subprocess.run(
        script, shell=True, check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell(f"cmake --install {BUILD} --prefix {folder}")
    return folder


@pytest.fixture
def people(mariadb, ladle, prefix):
    """Runs a built job, with this target."""
    mariadb.sql("""create table people (id int primary key, name varchar(255), height double);
        insert into people values (1, '张三', 175), (2, '李四', 168.5), (3, null, null)""")
    (ladle.folder / "secret").write_text(mariadb.password)

    def run(program, target):
        ladle.path = ladle.folder / program
        arguments = [mariadb.url, mariadb.user, f"file://{ladle.folder}/secret", target]
        ladle(*arguments, env={"LD_LIBRARY_PATH": f"{prefix}/lib"})

    return run


def compile_with_pkg_config(prefix, folder, libraries):
    env = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    shell(f"cc {PEOPLE} $(pkg-config --cflags ladle) {libraries} -o people", cwd=folder, env=env)


def test_only_ladle_symbols_are_exported(prefix):
    for listing in (
        f"nm -Dj --defined-only {prefix}/lib/libladle.so",
        f"nm -gj --defined-only {prefix}/lib/libladle.a",
    ):
        names = [name for name in shell(listing).split() if not name.endswith(":")]
        assert "ladle_job_run" in names and all(name.startswith("ladle_") for name in names)


@pytest.mark.xdist_group("hdfs")
def test_the_people_job_writes_to_hdfs(prefix, people, tmp_path, hadoop, etl, hdfs_folder):
    assert len(PEOPLE.read_text().splitlines()) < 60
    compile_with_pkg_config(prefix, tmp_path, "$(pkg-config --libs ladle)")
    people("people", f"{hdfs_folder}/people")
    assert hadoop.read(f"{hdfs_folder}/people/part-m-00000").decode().splitlines() == EXPECTED


def test_the_static_library(prefix, people, tmp_path):
    libraries = "$(pkg-config --static --libs ladle | sed s/-lladle/-l:libladle.a/)"
    compile_with_pkg_config(prefix, tmp_path, libraries)
    assert "libladle" not in shell("ldd people", cwd=tmp_path)
    people("people", "out")
    assert lines(tmp_path / "out") == EXPECTED


def test_the_cmake_package(prefix, people, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.20)
        project(people C)
        find_package(ladle 0.1 REQUIRED)
        add_executable(people {PEOPLE})
        target_link_libraries(people ladle::ladle)""")
    shell(f"cmake -B b -DCMAKE_PREFIX_PATH={prefix} && cmake --build b", cwd=tmp_path)
    people("b/people", "out")
    assert lines(tmp_path / "out") == EXPECTED
