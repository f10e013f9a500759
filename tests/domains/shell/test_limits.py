"""A line that would never end fails, and holds nothing up."""

import asyncio
import os
import signal

import pytest

from scenario.domains.shell import interpreter
from scenario.domains.shell.disk import Disk
from scenario.domains.shell.machine import MOST_HANDOVERS
from tests.support.scripted import Scripted, call
from tests.support.shells import BUILD, playing, printed, terminal


@pytest.mark.parametrize(
    "line",
    [
        "while :; do :; done",
        "while :; do sleep 1; done",
        "f() { f; }; f",
        "echo 'sudo sh s' > s; sh s",
        "yes",
        "seq 1 1000000000 | tail -1",
        "s=$(seq 9999); while :; do echo $s; done",
        "s=x; while :; do s=$s$s; done",
        "jq -n 'def f: f; f'",
    ],
)
def test_a_runaway_is_killed(line, monkeypatch):
    monkeypatch.setattr(interpreter, "_WORKER_SECONDS", (0.5,))
    env = terminal()
    step = env.step(call("bash", command=line))
    assert step.failed
    assert step.observation.split("\n")[-2] == "Killed"
    assert len(step.observation) < 31_000
    assert printed(env, "echo $? ${#s}") == "137 0"


def test_files_cannot_grow_without_end():
    assert "Disk quota exceeded" in printed(terminal(), "seq 99999 > f; while cat f f > g; do mv g f; done")


def test_folders_cannot_nest_without_end():
    shown = printed(terminal(), f"mkdir -p {'a/' * 500}; cp -r a b; du -s b; ls -R a | wc -l; rm -r a b; ls")
    assert "File name too long" in shown
    assert shown.endswith("\nnotes.txt")


def test_a_loop_asks_the_model_only_so_often():
    model = Scripted(playing(lambda _: "x"))
    assert printed(terminal(BUILD, model), "while :; do curl x; done") == "x\n" * MOST_HANDOVERS + "Killed"


def test_a_line_that_moves_to_a_worker_does_each_thing_once(monkeypatch):
    monkeypatch.setattr(interpreter, "_INLINE_SECONDS", 0.003)
    env = terminal("shell {}\nhidden { runs: 0 }\ncommand count { runs += 1 }")
    assert printed(env, "for i in {1..100}; do count; echo $i >> f; done; wc -l < f") == "100"
    assert env.state["runs"] == 100


def test_other_episodes_go_on_and_a_cancelled_line_changes_nothing():
    async def play():
        stuck, other = terminal(), terminal()
        before = stuck.state
        running = asyncio.create_task(stuck.astep(call("bash", command="rm notes.txt; make; jq -n 'def f: f; f'")))
        await asyncio.sleep(0)
        assert not (await other.astep(call("bash", command="ls"))).failed
        assert not running.done()
        running.cancel()
        await asyncio.wait([running])
        assert (stuck.state, printed(stuck, "ls")) == (before, "notes.txt")

    asyncio.run(play())


def test_an_interrupt_during_a_line_is_raised_and_the_turn_undone(monkeypatch):
    monkeypatch.setattr(interpreter, "_INLINE_SECONDS", 20)
    env = terminal()
    before, earlier = env.state, signal.signal(signal.SIGINT, signal.default_int_handler)
    write = Disk.write
    monkeypatch.setattr(Disk, "write", lambda *given: (signal.raise_signal(signal.SIGINT), write(*given)))
    with pytest.raises(KeyboardInterrupt):
        printed(env, "echo a > f; make")
    signal.signal(signal.SIGINT, earlier)
    assert env.state == before


def test_live_episodes_hold_no_open_files():
    printed(terminal(), "ls")
    before, live = len(os.listdir("/dev/fd")), [terminal() for _ in range(30)]
    for env in live:
        printed(env, "x=1; ls")
    assert len(os.listdir("/dev/fd")) <= before
