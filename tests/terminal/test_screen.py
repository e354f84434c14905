"""What a person sees, in tmux and through pipes."""

import os
import shlex
import subprocess
import time

import pytest

from support.importing import command, fill


class Window:
    def __init__(self, ladle):
        self.ladle = ladle

    def tmux(self, *arguments):
        line = ["tmux", "-f", "/dev/null", "-S", "tmux.socket", *map(str, arguments)]
        return subprocess.check_output(line, cwd=self.ladle.folder, env=self.ladle.env, text=True)

    def wait_for(self, seen):
        """The lines on the screen and above it, once `seen` takes them."""
        deadline = time.monotonic() + 60
        while not seen(shown := self.tmux("capture-pane", "-p", "-S", "-").rstrip().splitlines()):
            assert time.monotonic() < deadline, shown
            time.sleep(0.05)
        return shown


@pytest.fixture
def window(ladle, sqlite):
    """A slow import, 100 columns wide, below some earlier lines."""
    fill(sqlite, 100_000, "n, n")
    counted = ["--count-query", "select count(*) from t"]
    slow = shlex.join([ladle.path, *command(sqlite, *counted, "--max-rate", "1000")])
    opened = Window(ladle)
    script = f"trap : INT; seq 30; {slow}; echo status $?; read end"
    opened.tmux("new-session", "-d", "-x", 100, "-y", 10, "sh", "-c", script)
    yield opened
    opened.tmux("kill-server")


def test_the_bar_follows_the_window_and_leaves_nothing(window):
    earlier = [str(n) for n in range(1, 31)]
    window.wait_for(lambda shown: shown[30:] and shown[30].startswith("["))
    for width, has_bar in [(40, False), (120, True), (12, False)]:
        window.tmux("resize-window", "-x", width)
        shown = window.wait_for(
            lambda shown, bar=has_bar: len(shown) == 31 and shown[30].startswith("[") == bar
        )
        assert shown[:30] == earlier and "%" in shown[30]
    window.tmux("resize-window", "-x", 200)
    window.tmux("send-keys", "C-c")
    shown = window.wait_for(lambda shown: shown[-1] == "status 1")
    assert shown[:30] == earlier and shown[30].startswith("error: ")


def test_a_reader_that_has_left_gets_no_message_and_a_full_disk_does(ladle):
    reading, writing = os.pipe()
    os.close(reading)
    assert ladle.fails("help", stdout=writing) == ""
    os.close(writing)
    with open("/dev/full", "w") as full:
        assert "No space left" in ladle.fails("help", stdout=full)
