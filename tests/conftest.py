import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")
from support.program import Program  # noqa: E402

# A shell's background job ignores these, and the programs that tests signal would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)

HERE = Path(__file__).parent
pytest_plugins = [f"support.{path.stem}" for path in sorted(HERE.glob("support/fixtures_*.py"))]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each folder in one process, so that its servers start once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture
def ladle(tmp_path, tmp_path_factory):
    """Runs in tmp_path."""
    return Program("ladle", tmp_path, tmp_path_factory.mktemp("home"))


@pytest.fixture
def sqoop(ladle):
    return Program("sqoop", ladle.folder, Path(ladle.env["HOME"]))
