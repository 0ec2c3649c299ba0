"""The initial copy shows its progress on a terminal, and keeps a log file plain."""

import os
import pty
import re
import termios
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("engine", ["sqlite"])]

REDRAW = re.compile(r"\r(?!\n)|\x1b\[")


@pytest.fixture(autouse=True)
def _large_table(source):
    source.execute(
        """CREATE TABLE readings AS SELECT n, md5(n::text) FROM generate_series(1, 400000) n;
           ANALYZE readings"""
    )


def read_until_closed(screen):
    shown = b""
    # Linux reports the end of a terminal's output as an error.
    with suppress(OSError):
        while chunk := os.read(screen, 65536):
            shown += chunk
    os.close(screen)
    return shown.decode()


def test_a_terminal_shows_the_table_and_how_far_it_is(pipeline):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    run = pipeline.start("run", "--until-caught-up", env={"TERM": "xterm"}, terminal=terminal)
    os.close(terminal)
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read_until_closed, screen)
        run.wait()
        shown = reading.result()

    frames = [frame for frame in REDRAW.split(shown)[1:] if "readings" in frame]
    assert any(re.search(r"\d ?%", frame) for frame in frames), shown
    assert shown.endswith("\n"), "the shell's prompt would land on the progress line"


def test_a_log_file_gets_no_control_characters(pipeline):
    output = pipeline.catch_up(env={"TERM": "xterm"}).output
    assert "readings" in output
    assert not REDRAW.search(output)
