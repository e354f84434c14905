"""What `make install` and `make deb` leave."""

import os
import subprocess

import pytest

from support.program import BUILD, ROOT


def run(*command, check=True, **options):
    return subprocess.run(command, check=check, capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "with blank"
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_program_needs_nothing_of_the_checkout(prefix, ladle, sqlite):
    ladle.path = prefix / "bin/ladle"
    assert str(ROOT) not in run("readelf", "-d", ladle.path).stdout
    sqlite.sql("create table t (id integer primary key); insert into t values (1)")
    ladle("import", *sqlite.login, "--table", "t")
    assert "Rows: 1\n" in ladle("show", "t").stdout
    assert (prefix / "share/doc/ladle/install.md").exists()
    assert not list(prefix.glob("bin/sqoop*"))


def test_the_manual_page_has_all_that_help_lists(prefix, ladle):
    page = run("man", "--warnings", "-l", prefix / "share/man/man1/ladle.1")
    assert page.stderr == ""
    for tool in "import", "export", "job", "show":
        listed = {word for word in ladle("help", tool).stdout.split() if word.startswith("--")}
        assert listed and listed <= set(page.stdout.split())
    assert "(default \\n)" in page.stdout


@pytest.mark.parametrize(
    "line, offered",
    [
        ("ladle imp", "import import-all-tables"),
        ("ladle help ver", "verify version"),
        ("ladle check exp", "export"),
        ("ladle check job --create x -- export --update-k", "--update-key"),
        ("ladle verify --incr", ""),
        ("ladle import -- ", ""),
        ("ladle import --as-p", "--as-parquetfile"),
        ("ladle export --as-p", ""),
        ("ladle import --incremental ", "append lastmodified"),
        ("ladle job --create x -- import --target", "--target-dir"),
        ("ladle show ", ""),
    ],
)
def test_bash_completion(prefix, line, offered):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _ladle ladle "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    source = prefix / "share/bash-completion/completions/ladle"
    assert (
        sorted(run("bash", "-c", script, source, *line.split(" ")).stdout.split())
        == offered.split()
    )


def test_zsh_completion_in_a_terminal(prefix, tmp_path):
    (tmp_path / ".zshrc").write_text(f"""fpath=('{prefix}/share/zsh/site-functions' $fpath)
        autoload compinit; compinit -u -D; ladle() {{ echo "$@" >>~/completed }}; echo READY""")
    typed = "ladle impo\t --as-p\t--incremental l\t\nladle sho\t--ro\t1\n"
    typed += "ladle check jo\t--cre\tx -- exp\t--update-k\tid\nexit"
    script = """zmodload zsh/zpty; zpty z zsh -d -i; zpty -r z seen '*READY*'
        zpty -w z "$0"; while zpty -r z seen; do :; done"""
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "TERM": "xterm"}
    run("zsh", "-fc", script, typed, env=env, timeout=120)
    assert (tmp_path / "completed").read_text() == (
        "import --as-parquetfile --incremental lastmodified\nshow --rows 1\n"
        "check job --create x -- export --update-key id\n"
    )


def test_sqoop_links_never_replace_a_real_sqoop(prefix, tmp_path):
    (tmp_path / "ladle").symlink_to(prefix / "bin/ladle")
    (tmp_path / "sqoop-job").write_text("the real one")
    refused = run(ROOT / "setup/sqoop-links", tmp_path, check=False)
    assert refused.returncode == 1 and "sqoop-job exists" in refused.stderr
    assert sorted(os.listdir(tmp_path)) == ["ladle", "sqoop-job"]
    (tmp_path / "sqoop-job").unlink()
    for _ in range(2):
        run(ROOT / "setup/sqoop-links", tmp_path)
    assert "usage: ladle export" in run(tmp_path / "sqoop-export", "--help").stdout


def test_the_debian_package(tmp_path):
    run(ROOT / "setup/make-deb", BUILD, tmp_path)
    [package] = tmp_path.glob("ladle_*_*.deb")
    needs = {
        each.split()[0] for each in run("dpkg-deb", "-f", package, "Depends").stdout.split(",")
    }
    assert {"libc6", "libpq5", "libmariadb3", "libcurl4", "tzdata"} <= needs
    assert not [name for name in needs if name.endswith("-dev")]
    run("dpkg-deb", "-x", package, tmp_path / "root")
    assert os.listdir(tmp_path / "root/usr/bin") == ["ladle"]
    assert package.name.split("_")[1] in run(tmp_path / "root/usr/bin/ladle", "version").stdout
