"""`scenario play` in a pseudo-terminal, read through a terminal emulator."""

import contextlib
import os
import sys
import time

import pexpect
import pyte
import pytest

from scenario.traces.files import read_traces
from tests.cli.console.shop import SHOP

UP, TAB, ENTER, CTRL_C, CTRL_D = "\x1b[A", "\t", "\r", "\x03", "\x04"


class Terminal:
    def __init__(self, folder):
        self.screen = pyte.Screen(100, 50)
        self.stream = pyte.ByteStream(self.screen)
        environment = {**os.environ, "TERM": "xterm"}
        arguments = ["-m", "scenario", "play", "shop.scn"]
        self.child = pexpect.spawn(sys.executable, arguments, cwd=folder, env=environment, dimensions=(50, 100))
        self.screen.write_process_input = self.child.send

    def _until(self, holds):
        deadline = time.monotonic() + 30
        while not holds():
            assert time.monotonic() < deadline, "\n".join(self.screen.display)
            with contextlib.suppress(pexpect.TIMEOUT):
                self.stream.feed(self.child.read_nonblocking(65536, 0.05))

    def type(self, keys, line, *elsewhere):
        """Waits until the cursor is at the end of `line`, and the screen has each of the rest."""
        self.child.send(keys)
        screen = self.screen
        self._until(
            lambda: (
                screen.display[screen.cursor.y][: screen.cursor.x] == line
                and all(text in "\n".join(screen.display) for text in elsewhere)
            )
        )


@pytest.fixture
def terminal(tmp_path):
    (tmp_path / "shop.scn").write_text(SHOP)
    terminal = Terminal(tmp_path)
    terminal.type("", "turn 1> ", "Sell two pens.", "Tab completes")
    yield terminal
    terminal.child.close(force=True)


def test_completion_history_undo_and_saving(terminal, tmp_path):
    terminal.type("se" + TAB, "turn 1> sell(", 'sell(item: "pens" | "ink", count?: integer)')
    terminal.type(TAB, "turn 1> sell(", "count=", "What to sell.")
    terminal.type("it" + TAB, "turn 1> sell(item=")
    terminal.type('"p' + TAB, 'turn 1> sell(item="pens"')
    terminal.type(")" + ENTER, "turn 2> ", '{"left": 4}', "state: stock.pens = 4")
    terminal.type(UP, 'turn 2> sell(item="pens")')
    terminal.type(ENTER, "turn 3> ", '{"left": 3}')
    terminal.type(":submit" + ENTER, "over> ", "Reward: 1")
    terminal.type(":un" + TAB, "over> :undo")
    terminal.type(" 2" + ENTER, "turn 2> ", "Back before turn 2.")
    terminal.type(":state st" + TAB, "turn 2> :state stock")
    terminal.type(ENTER, "turn 2> ", '"pens": 4')
    terminal.type(":save t.jsonl" + ENTER, "turn 2> ", "Saved")
    assert [len(trace.turns) for trace in read_traces(tmp_path / "t.jsonl")] == [1]


def test_only_ctrl_d_ends_the_session_and_reset_reads_the_file_again(terminal, tmp_path):
    terminal.type("review()" + ENTER, "turn 1> ", "needs a model")
    terminal.type("half a li", "turn 1> half a li")
    terminal.type(CTRL_C, "turn 1> ")
    (tmp_path / "shop.scn").write_text(SHOP + "let x = nope")
    terminal.type(":reset" + ENTER, "turn 1> ", "shop.scn:12:9")
    (tmp_path / "shop.scn").write_text(SHOP.replace("Sell two pens.", "Sell the lot."))
    terminal.type(":reset" + ENTER, "turn 1> ", "Sell the lot.")
    terminal.child.send(CTRL_D)
    terminal.child.expect(pexpect.EOF)
    assert terminal.child.wait() == 0
