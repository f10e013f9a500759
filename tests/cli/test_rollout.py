import json
import re
import signal
import sys
from pathlib import Path

import pexpect
import pytest

from scenario import ScenarioError
from tests.support.rollouts import PARCELS, REFUND_DESK, identities, invoke, launch, records, wait_for_lines
from tests.support.scripted import source


def test_traces_go_to_standard_output_and_the_summary_to_standard_error(capsys):
    result = invoke(capsys, "rollout", REFUND_DESK, "--seeds", "0..4", "--group", 2, "--set", "flakiness=0")
    assert result.status == 0 and [json.loads(line)["seed"] for line in result.out.splitlines()][::2] == [*range(5)]
    assert re.search(r"refund_desk flakiness=0.0 +10 +1.000 +3.0 +0.0%\n  lost_confirmation +10 +1.000", result.err)
    assert all(word in result.err for word in ("tokens", "cache hits", "shared replies", "Invalid: 0 (0.0%)"))


def test_a_terminal_shows_a_progress_bar(tmp_path):
    arguments = ["-m", "scenario", "rollout", str(REFUND_DESK), "--seeds", "1..30", "-o", str(tmp_path / "o")]
    shown = pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=120, env={"TERM": "xterm"}).read()
    assert "━" in shown and "30/30" in shown


def test_a_folder_is_played_without_its_modules_and_set_reaches_the_files_that_have_it(capsys, tmp_path):
    (tmp_path / "a.scn").write_text(source("param n = 1\nsolution { submit(n) }"))
    (tmp_path / "b.scn").write_text(source('import "./c.scn" as c\nsolution { submit(c.x) }'))
    (tmp_path / "c.scn").write_text("let x = 9")
    result = invoke(capsys, "rollout", tmp_path, "--seeds", 0, "--set", "n=5")
    assert [json.loads(line)["reply"] for line in result.out.splitlines()] == ["5", "9"]
    assert "no parameter `m`" in invoke(capsys, "rollout", tmp_path, "--seeds", 0, "--set", "m=5").err


def test_the_command_line_wins_over_a_mix(capsys, tmp_path):
    mix = {"seeds": "0..9", "group": 3, "scenarios": [{"file": str(REFUND_DESK), "sweep": {"flakiness": [0, 1]}}]}
    (tmp_path / "mix.yaml").write_text(json.dumps(mix))
    result = invoke(capsys, "rollout", tmp_path / "mix.yaml", "--seeds", 4, "--group", 1, "--set", "flakiness=0.5")
    assert [(row["seed"], row["params"]) for row in map(json.loads, result.out.splitlines())] == [
        (4, {"flakiness": 0.5})
    ]


def test_a_function_in_a_file_can_be_the_agent(capsys, tmp_path):
    (tmp_path / "me.py").write_text("def idle(messages, tools):\n    return 'No.'")
    result = invoke(capsys, "rollout", REFUND_DESK, "--seeds", 0, "--agent", f"{tmp_path}/me.py:idle")
    assert (json.loads(result.out)["agent"], json.loads(result.out)["reply"]) == ("idle", "No.")


def test_a_run_with_no_valid_episode_fails_and_says_why(capsys, tmp_path):
    (tmp_path / "p.scn").write_text(PARCELS)
    result = invoke(capsys, "rollout", tmp_path / "p.scn", "--seeds", "0..2", "-o", tmp_path / "o")
    assert result.status == 1 and re.search("3× .* needs a model", result.err) and len(records(tmp_path / "o")) == 3


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_with_whole_lines_and_a_way_to_go_on(tmp_path, sent):
    with launch("rollout", REFUND_DESK, "--seeds", "0..999999", "-o", tmp_path / "o") as process:
        wait_for_lines(tmp_path / "o", 20, process)
        process.send_signal(sent)
        log = process.stderr.read()
    assert process.returncode == 130 and "Add --resume to continue." in log and "Traceback" not in log
    assert identities(tmp_path / "o")[:20] == [(seed, 0) for seed in range(20)]


def test_a_closed_pipe_stops_it_quietly():
    with launch("rollout", REFUND_DESK, "--seeds", "0..999999", stdout=-1) as process:
        assert json.loads(process.stdout.readline())["seed"] == 0
        process.stdout.close()
        assert process.stderr.read() == ""


@pytest.mark.parametrize(
    ("words", "ray"),
    [
        ([], False),
        (["--ray"], True),
        (["--ray", "--group", 2], True),
        (["--ray=head"], "head"),
        *(
            (words, address)
            for address in ["auto", "127.0.0.1:6379", "ray://head.example:10001", "[::1]:6379"]
            for words in (["--ray", address], [f"--ray={address}"])
        ),
    ],
)
@pytest.mark.parametrize("path_first", [False, True])
def test_rays_address_is_told_from_the_paths(capsys, monkeypatch, words, ray, path_first):
    def rollout(mix, seeds, **options):
        raise ScenarioError(f"{[part.label for part in mix.parts]} on {options['ray']!r}")

    monkeypatch.setattr("scenario.rollouts.api.rollout", rollout)
    arguments = [REFUND_DESK, *words] if path_first else [*words, REFUND_DESK]
    assert invoke(capsys, "rollout", "--seeds", 0, *arguments).err == f"error: ['refund_desk'] on {ray!r}\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "--seeds 0..99"),
        (["--seeds", "9..0"], 2, "a range such as"),
        (["--seeds", 0, "--group", 0], 2, "--group"),
        (["--seeds", 0, "--resume"], 1, "Only a file can be resumed"),
        (["--seeds", 0, "--resume", "--overwrite"], 1, "choose one"),
        (["--seeds", 0, "--retry-invalid"], 1, "add --resume"),
        (["--seeds", 0, "-o", "p.scn", "--overwrite"], 1, "also an input"),
        (["--seeds", 0, "-o", "."], 1, "it is a folder"),
        (["--seeds", 0, "--agent", "gone.py:f"], 1, "Cannot read"),
    ],
)
def test_a_wrong_call_is_named(capsys, tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    Path("p.scn").write_text(PARCELS)
    result = invoke(capsys, "rollout", "p.scn", *arguments)
    assert (result.status, result.out) == (status, "") and message in result.err
