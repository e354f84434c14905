"""How a path is resolved, what the configuration files say, and which files a path stands for."""

import pytest

from support.hadoop import write_site
from support.program import data_files, lines

BASE = "mapreduce.output.basename"
INCLUDES = 'xmlns:xi="http://www.w3.org/2001/XInclude"'


def entry(name, value, more=""):
    return f"<property><name>{name}</name><value>{value}</value>{more}</property>"


@pytest.fixture
def site(ladle, tmp_path):
    """Writes a file into HADOOP_CONF_DIR."""
    folder = tmp_path / "conf"
    folder.mkdir()
    ladle.env["HADOOP_CONF_DIR"] = str(folder)
    return lambda name, body: (folder / name).write_text(
        f"<configuration {INCLUDES}>{body}</configuration>"
    )


@pytest.fixture
def base_name(ladle, import_four, tmp_path):
    """The value of BASE, as the files of an import show it."""

    def find(*options, **variables):
        ladle(*import_four, "out", "--delete-target-dir", *options, env=variables)
        return data_files(tmp_path / "out")[0].name.removesuffix("-m-00000")

    return find


def test_precedence(site, base_name, tmp_path):
    site("core-site.xml", entry(BASE, "core"))
    assert base_name() == "core"
    site("mapred-site.xml", f'<property name=" {BASE} " value="mapred"/>')
    assert base_name() == "mapred"
    write_site(tmp_path / "sqoop-site.xml", {BASE: "sqoop"})
    assert base_name(SQOOP_CONF_DIR=str(tmp_path)) == "sqoop"
    site("core-site.xml", entry(BASE, "fixed", "<final>true</final>"))
    assert base_name(SQOOP_CONF_DIR=str(tmp_path)) == "fixed"
    assert base_name("-D", f"{BASE}=given") == "given"


def test_hadoop_home(base_name, tmp_path):
    (tmp_path / "etc" / "hadoop").mkdir(parents=True)
    write_site(tmp_path / "etc" / "hadoop" / "core-site.xml", {BASE: "home"})
    assert base_name(HADOOP_HOME=str(tmp_path)) == "home"


@pytest.mark.parametrize(
    ("written", "expanded"),
    [
        ("${a}-${b}", "1-x1"),
        ("${v${a}}", "nested"),
        ("${env.SET}${env.UNSET:-u}${env.EMPTY:-e}${env.EMPTY-no}", "sue"),
        ("${a}${missing}${a}", "1${missing}${a}"),
        ("${loop}", "${loop}"),
        ("${mapreduce.job.name}", "old"),
    ],
)
def test_expansion(site, base_name, written, expanded):
    values = {BASE: written, "a": 1, "b": "x${a}", "v1": "nested", "loop": "${loop}"}
    values["mapred.job.name"] = "old"
    site("core-site.xml", "".join(entry(*pair) for pair in values.items()))
    assert base_name(SET="s", EMPTY="") == expanded


def test_includes(site, base_name):
    fallback = f"<xi:fallback>{entry(BASE, 'fallback')}</xi:fallback>"
    site("core-site.xml", f'<xi:include href="more.xml">{fallback}</xi:include>')
    assert base_name() == "fallback"
    site("more.xml", entry(BASE, "included"))
    assert base_name() == "included"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("<property>", "core-site.xml, line 1: mismatched tag"),
        ('<xi:include href="gone.xml"/>', "gone.xml"),
        ('<xi:include href="core-site.xml"/>', "core-site.xml"),
        (entry("fs.ladle.lock.timeout", "soon"), "not a duration"),
    ],
)
def test_bad_configuration(ladle, import_four, site, body, words):
    site("core-site.xml", body)
    assert words in ladle.fails(*import_four, "out")


def test_a_missing_configuration_folder_is_not_taken_for_none(ladle, import_four):
    assert "HADOOP_CONF_DIR" in ladle.fails(*import_four, "out", env={"HADOOP_CONF_DIR": "gone"})


def test_hadoops_umask_holds_for_local_files(ladle, import_four, tmp_path):
    ladle(*import_four, "out", "-D", "fs.permissions.umask-mode=077")
    modes = [
        path.stat().st_mode & 0o777 for path in (tmp_path / "out", *data_files(tmp_path / "out"))
    ]
    assert modes == [0o700, 0o600, 0o600]


def test_default_file_system(ladle, import_four, site, bucket, tmp_path):
    site("core-site.xml", entry("fs.default.name", bucket.url))
    ladle(*import_four, "/one")
    ladle(*import_four, "s3a:///two")
    ladle(*import_four, "three", env={"HADOOP_USER_NAME": "ann"})
    ladle(*import_four, f"file:{tmp_path}//x/../four/.")
    marked = [key for key in bucket.names() if key.endswith("_SUCCESS")]
    assert marked == ["one/_SUCCESS", "two/_SUCCESS", "user/ann/three/_SUCCESS"]
    assert lines(tmp_path / "four") == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("s3n://lake/x", "write s3a://"),
        ("abfss://box@account/x", "abfss:// is not supported"),
        ("viewfs://all/x", "mount table"),
        ("file://tmp/x", "three slashes"),
        ("s3a://KEY:top/Secret@lake/x", "cannot hold a user or a secret"),
    ],
)
def test_refused_paths(ladle, import_four, minio, path, words):
    complaint = ladle.fails(*import_four, path, env=minio.environment)
    assert words in complaint and "Secret" not in complaint


FILES = ["d/a1", "d/a2", "d/b1", "d/sub/deep/c", "e[1]/x", "d/_tmp/x", "d/.x", "d/x._COPYING_"]
PATTERNS = {
    "d": [0, 1, 2, 3],
    "d/*": [0, 1, 2, 3],
    "d/a?": [0, 1],
    "d/[^a]1": [2],
    "*/[a-b]1": [0, 2],
    "{d/{a1,sub/deep},e*}": [0, 3, 4],
    "{d,d/sub,d/a*}": [0, 1, 2, 3],
    "e[1]": [4],
    r"e\[1\]/*": [4],
}


@pytest.mark.parametrize("place", ["local", "s3"], indirect=True)
def test_patterns(ladle, place, sqlite):
    place.fill({name: b"%d\n" % number for number, name in enumerate(FILES)})
    command = ["export", *sqlite.login, "--table", "t", "--export-dir"]
    for pattern, numbers in PATTERNS.items():
        sqlite.sql("drop table if exists t; create table t (n int)")
        ladle(*command, f"{place.url}/{pattern}")
        assert list(map(int, sqlite.sql("select n from t order by n").split())) == numbers, pattern
    for pattern, words in {"z*": "nothing matches", "z": "does not exist", "{d": "a {"}.items():
        assert words in ladle.fails(*command, f"{place.url}/{pattern}")


def test_a_loop_of_links_is_reported(ladle, sqlite, tmp_path):
    sqlite.sql("create table t (n int)")
    (tmp_path / "d").mkdir()
    (tmp_path / "d" / "again").symlink_to(".")
    assert "nested" in ladle.fails("export", *sqlite.login, "--table", "t", "--export-dir", "d")
