import json

import pytest

from tests.support.scripted import EXAMPLES, tagged
from tests.support.server import StandIn, status
from tests.testing.commands import invoke

DESK = EXAMPLES / "refund_desk.scn"


@pytest.fixture
def server():
    with StandIn(tagged({"id": "B-2041"})) as running:
        yield running


def probe(capsys, server, *more, file=DESK):
    return invoke(capsys, "probe", file, "--model", server.url, "--seeds", "0..2", *more)


def test_the_table_goes_to_standard_output_and_progress_to_standard_error(capsys, server):
    code, out, err = probe(capsys, server, "--format", "markdown")
    assert code == 0 and "prompted: 3 of 3 episodes" in err
    assert "| perturb lost_confirmation | 0/3, 0% (0–56) | 0/3 | 3/3, 100% (44–100) | 3/3 |" in out


def test_json_is_versioned_and_counts_the_servers_tokens(capsys, server, tmp_path):
    actions = tmp_path / "actions.yaml"
    actions.write_text("- {name: support_notes, arguments: {id: B-2041}}\n- submit: Done.\n")
    assert probe(capsys, server, "--actions", actions, "--format", "json", "-o", tmp_path / "out.json")[:2] == (0, "")
    data = json.loads((tmp_path / "out.json").read_text())
    assert (data["format"], data["version"], data["seeds"]) == ("scenario.probe", 1, [0, 1, 2])
    for mode in data["modes"].values():
        assert mode["declarations"]["tool support_notes"]["episodes_held"] == 3
        assert (mode["counts"]["turns"], mode["counts"]["prompt_tokens"], mode["counts"]["cached_tokens"]) == (
            3,
            30,
            12,
        )


def test_a_test_can_be_the_agent(capsys, server):
    out = probe(capsys, server, "--test", "a blind retry pays twice")[1]
    assert "tool refund" in out and "tool get_order" not in out and "outage was not measured" in out


def test_a_judge_that_fails_exits_1_after_the_table(capsys, server):
    with StandIn(lambda _: status(403)) as judge:
        code, out, err = probe(capsys, server, "--judge", judge.url)
    assert code == 1 and "tool get_order" in out and "The judge failed" in err


@pytest.mark.parametrize(
    ("file", "more", "code", "words"),
    [
        (EXAMPLES / "ticket_triage.scn", [], 1, "has no `solution`"),
        (DESK, ["--test", "a blind retry pays twic"], 1, "did you mean"),
        (DESK, ["--test", "a", "--actions", "b"], 2, "not both"),
        (DESK, ["--concurrency", "0"], 2, "--concurrency"),
        (DESK, ["-o", DESK], 1, "also an input"),
    ],
)
def test_a_wrong_call_says_why(capsys, server, file, more, code, words):
    found, out, err = probe(capsys, server, *more, file=file)
    assert (found, out) == (code, "") and words in err
