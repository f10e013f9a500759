import json

import pytest

import scenario
from scenario import rollout
from scenario_compiler.text.mentions import mentions
from tests.support.rollouts import PARCELS, REFUND_DESK, invoke, locator, records
from tests.support.scripted import EXAMPLES

MARS = EXAMPLES / "mars_colony.scn"


@pytest.fixture
def traces(tmp_path):
    """Rewards of 1, 0 and none, and a line separator in the text."""
    replies = iter(["P-1 \u2028", "", None])

    def agent(messages, tools):
        if len(messages) == 2:
            return {"name": "locate", "arguments": {"id": "P-1"}}
        reply = next(replies)
        return reply and reply + messages[1]["content"]

    out = tmp_path / "traces.jsonl"
    rollout(scenario.loads(PARCELS), range(3), agent=agent, model=locator, out=out, concurrency=1)
    return out


@pytest.mark.parametrize("kind", ["chat", "trl", "agentworld", "agentworld-asked"])
def test_invalid_episodes_are_left_out_and_counted(capsys, traces, kind):
    result = invoke(capsys, "export", traces, "--format", kind)
    assert [json.loads(line)["version"] for line in result.out.splitlines()] == [1, 1]
    assert (result.status, result.err) == (0, "Wrote 2 rows. Episodes left out: 1 invalid.\n")


def test_min_reward_keeps_the_good_episodes(capsys, traces, tmp_path):
    assert invoke(capsys, "export", traces, "--min-reward", 1, "-o", tmp_path / "sft.jsonl").status == 0
    assert [(row["seed"], row["reward"]) for row in records(tmp_path / "sft.jsonl")] == [(0, 1)]


def test_a_failed_export_leaves_the_output_as_it_was(capsys, traces, tmp_path):
    (out := tmp_path / "sft.jsonl").write_text("before")
    assert "nothing to export" in invoke(capsys, "export", traces, "--min-reward", 2, "-o", out).err
    traces.write_bytes(traces.read_bytes()[:-9])
    assert "traces.jsonl:3" in invoke(capsys, "export", traces, "-o", out).err
    assert "also an input" in invoke(capsys, "export", traces, "-o", traces).err
    assert out.read_text() == "before"


def test_each_tasks_answer_is_on_its_last_page_of_evidence(capsys, tmp_path):
    for what in ("corpus", "tasks"):
        options = ["--seeds", "3..5", "--set", "colonists=40", "-o", tmp_path / what]
        assert invoke(capsys, "export", MARS, f"--{what}", *options).status == 0
    pages = {(page["variant"], page["url"]): page for page in records(tmp_path / "corpus")}
    assert len(pages) == len(records(tmp_path / "corpus")) == 3 * (40 + 4 + 4)
    assert [task["seed"] for task in records(tmp_path / "tasks")] == [3, 4, 5]
    for task in records(tmp_path / "tasks"):
        compiled = scenario.load(MARS, {"colonists": 40}).compile(task["seed"])
        assert (task["question"], task["answer"]) == (compiled.task, compiled.answer)
        assert mentions(pages[task["variants"]["mars"], task["evidence"][-1]]["text"], task["answer"])


def test_a_world_that_many_seeds_share_is_written_once_even_from_a_module(capsys, tmp_path):
    (tmp_path / "w.scn").write_text("world w {\n variants: 2\n entity Person[3] { name: unique(person_name()) }\n}")
    result = invoke(capsys, "export", tmp_path / "w.scn", "--corpus", "--seeds", "1..999")
    assert [json.loads(line)["variant"] for line in result.out.splitlines()] == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([REFUND_DESK], 2, "--corpus or --tasks"),
        (["traces.jsonl", "--corpus"], 2, "one .scn file"),
        ([MARS, "--corpus", "--tasks"], 2, "each with its own output file"),
        ([MARS, "--tasks", "--format", "chat"], 2, "cannot be used with --corpus"),
        (["traces.jsonl", "--seeds", "0..9"], 2, "can only be used with --corpus"),
        ([REFUND_DESK, "--corpus"], 1, "has no `world`"),
        (["gone.jsonl"], 1, "Cannot read gone.jsonl"),
    ],
)
def test_a_wrong_call_is_named(capsys, arguments, status, message):
    result = invoke(capsys, "export", *arguments)
    assert (result.status, result.out) == (status, "") and message in result.err
