"""Opening the browser on each system: the real `webbrowser`, down to a stand-in for the system's opener."""

import subprocess
import sys

import pytest

LINK = "http://127.0.0.1:6006/?runFilter=a%7Cb&smoothing=0#linreg&run=lr%3D0.1%20x&compare=b,c"
# `webbrowser` looks at the platform as it is imported, and only Windows has `os.startfile`.
PROGRAM = """
import importlib, os, pathlib, sys, webbrowser
from linreg_tb.views.launcher import open_in_browser
sys.platform, link = sys.argv[1:]
os.startfile = pathlib.Path("opened").write_text
os.popen = lambda command, mode, popen=os.popen: popen(os.path.basename(command), mode)  # ours, from PATH
importlib.reload(webbrowser)
open_in_browser(link)
print("went on")
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")


@pytest.fixture
def opened(tmp_path):
    """What the system was asked to open, or None."""

    def on(platform, programs=(), **environment):
        for name, body in dict(programs).items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        environment |= {"PATH": str(tmp_path), "PYTHONPATH": ":".join(sys.path)}
        command = [sys.executable, "-c", PROGRAM, platform, LINK]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60
        )
        assert (done.stdout, done.stderr) == ("went on\n", "")
        return (tmp_path / "opened").read_text() if (tmp_path / "opened").exists() else None

    return on


NOTE = 'printf %s "$1" > opened'


@pytest.mark.parametrize("screen", [{"DISPLAY": ":0"}, {"WAYLAND_DISPLAY": "wayland-0"}])
def test_a_linux_desktop_gets_the_whole_link(opened, screen):
    assert opened("linux", {"xdg-open": NOTE}, **screen) == LINK


def test_with_no_screen_no_text_browser_takes_the_terminal(opened):
    assert opened("linux", {"lynx": NOTE, "xdg-open": NOTE}, TERM="xterm") is None


def test_a_named_browser_is_used_and_not_waited_for(opened, tmp_path):
    stays_open = f"{NOTE}; exec >&- 2>&-; while [ ! -e closed ]; do /bin/sleep 0.1; done"
    try:
        assert opened("linux", {"mine": stays_open}, BROWSER="mine") == LINK
    finally:
        (tmp_path / "closed").touch()


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="it no longer goes through osascript")
def test_macos_gets_the_whole_link(opened):
    assert f'open location "{LINK}"' in opened("darwin", {"osascript": "/bin/cat > opened"})


def test_windows_gets_the_whole_link(opened):
    assert opened("win32") == LINK
