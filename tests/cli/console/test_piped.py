import io
import re

import pytest

from scenario.cli import main
from scenario.replays.player import replay
from scenario.traces.files import read_traces
from tests.cli.console.shop import SHOP
from tests.support.phone import PHONE


@pytest.fixture
def play(tmp_path, monkeypatch, capsys):
    (tmp_path / "shop.scn").write_text(SHOP)
    monkeypatch.chdir(tmp_path)

    def playing(text, *options, file="shop.scn"):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        with pytest.raises(SystemExit) as stop:
            main(["play", str(file), *options])
        return stop.value.code, *capsys.readouterr()

    return playing


def test_undone_moves_leave_no_mark_on_the_trace(play):
    lines = ['sell("pens")', 'sell("pens", 4)', ":submit wrong", ":undo 2", 'sell(item="pens")', 'submit("done")']
    code, out, _ = play("\ufeff" + "\r\n".join(lines), "--trace", "t.jsonl")
    [trace] = read_traces("t.jsonl")
    assert (code, re.findall(r"Reward: (\d)", out)) == (0, ["0", "1"])
    assert [turn.observation for turn in trace.turns] == ['{"left": 4}', '{"left": 3}']
    assert (trace.reply, replay(trace).difference) == ("done", None)


def test_a_failure_of_the_simulator_or_the_author_does_not_end_the_session(play):
    code, out, err = play('review()\nsell("ink")\nsell("pens")\n')
    assert "needs a model" in err
    assert "shop.scn:4" in err
    assert "1. sell(" in out
    assert code == 1


def test_the_state_the_answer_and_the_prompt_can_be_seen(play):
    _, out, _ = play('sell("pens")\n:state stock.pens\n:state sold[0]\n:answer\n:prompt state\n')
    assert '> :state stock.pens\n4\n> :state sold[0]\n"pens"\n> :answer\nthree left\n' in out
    assert '`stock` = {"pens": 5}' in out


def test_the_last_turn_ends_the_episode_and_reset_starts_another(play):
    _, out, err = play('shout("a")\n' * 6 + ':reset 7\nshout("b")\n:quit\nshout("c")')
    assert "Out of turns." in out
    assert "episode is over" in err
    assert re.search(r'seed 7.*1\. shout\(text="b"\)', out, re.DOTALL)
    assert '"c"' not in out


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (":undo", "nothing to undo"),
        (":undo x", "number of moves"),
        (":stat nope", "it has stock, sold"),
        (":prompt nope", "role, actions"),
        (":promt", "did you mean `prompt`"),
        (":s", "could be"),
        (":save shop.scn", "also an input"),
        (":save ~nobody-at-all/x", "Cannot write"),
        ("submit(answer=1)", "one argument"),
    ],
)
def test_a_wrong_command_says_why(play, line, said):
    code, _, err = play(line)
    assert code == 1
    assert said in err


def test_an_observation_cannot_drive_the_terminal(play):
    _, out, _ = play('shout("\\x1b[2J[red]x")')
    assert "\x1b" not in out
    assert "\\x1b[2J[red]x" in out


def test_the_author_can_call_the_users_tools_in_their_place(play, tmp_path):
    (tmp_path / "phone.scn").write_text(PHONE)
    _, out, err = play("set_airplane(false)\n:for_user\n:for_user set_airplane(false)\n:submit\n", file="phone.scn")
    assert "set_airplane(on: boolean)" in err and "1. as the user: set_airplane(on=false)" in out
    assert "Reward: 1" in out
