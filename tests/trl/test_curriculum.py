"""A curriculum in a real `GRPOTrainer`. Decoding is constrained, so that the policy's skill is known."""

import json
import os
import re
import socket
import subprocess
import sys
from dataclasses import replace

import pytest
from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

import scenario
from scenario.adapters.trl import environment_factory, follow_curriculum
from tests.support.docstrings import run_examples
from tests.support.scripted import ROOT, call
from tests.trl.test_grpo import MODEL, one_step, tiny_policy


def quiz(name, more=""):
    return scenario.loads(f"""
    scenario {name} {{ domain: mcp }}
    param difficulty: 1..5 = 5
    task {{ system: f"Quiz {name} {{difficulty}}.", prompt: "Go." }}
    tool ask() {{ return simulate("A hint.") }}
    reward right {{ score: reply == "right" }}
    {more}
    """)


def down(messages):
    raise scenario.SimulationError("The simulator is down.")


def make(folder, curriculum, move, batch=32, **settings):
    """`move` gives a rollout's call from its scenario, level and row. The list gets each generation's quizzes."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL, chat_template=qwen2_5_chat_template)
    policy, asked = tiny_policy(), []
    generate = policy.generate

    def steered(input_ids, **options):
        texts, scripts = tokenizer.batch_decode(input_ids), [[]] * len(input_ids)
        if "<tool_response>" not in texts[0]:
            asked.append([re.search(r"system\nQuiz (\w+) (\d)", text).groups() for text in texts])
            calls = [json.dumps(move(name, int(level), row)) for row, (name, level) in enumerate(asked[-1])]
            scripts = [tokenizer.encode(f"<tool_call>\n{one}\n</tool_call>") for one in calls]

        def allowed(row, so_far):
            return scripts[row][len(so_far) - input_ids.shape[1] :][:1] or [tokenizer.eos_token_id]

        return generate(input_ids=input_ids, prefix_allowed_tokens_fn=allowed, **options)

    policy.generate = steered
    trainer = GRPOTrainer(
        policy,
        args=replace(one_step(str(folder), batch, 4), generation_batch_size=None, top_k=1, **settings),
        processing_class=tokenizer,
        train_dataset=Dataset.from_dict({"seed": range(100)}),
        environment_factory={
            one.name: environment_factory(one, down, invalid_reward=0) for one in curriculum.scenarios
        },
    )
    follow_curriculum(trainer, curriculum)
    return trainer, asked


def passes_two_levels(name, level, row):
    return call("submit", reply="right" if level <= 2 or row % 2 else "wrong")


def test_the_next_generation_has_the_new_level_and_a_checkpoint_keeps_it(tmp_path):
    settings = {"gradient_accumulation_steps": 2, "steps_per_generation": 2, "save_strategy": "steps", "save_steps": 2}
    curriculum = scenario.Curriculum(quiz("one"))
    trainer, asked = make(tmp_path, curriculum, passes_two_levels, 16, max_steps=2, **settings)
    trainer.train()
    assert asked == [[("one", "1")] * 32, [("one", "2")] * 32]
    assert curriculum.standings["one"] == (3, None, 1, 16)

    resumed = scenario.Curriculum(quiz("one"))
    trainer, asked = make(tmp_path, resumed, passes_two_levels, 16, max_steps=3, **settings)
    trainer.train(resume_from_checkpoint=True)
    assert asked == [[("one", "3")] * 32] and resumed.standings["one"] == (3, 0.5, 1, 24)
    assert {(one.trace.seed, one.trace.params["difficulty"]) for one in trainer.environments} == {
        (seed, 3) for seed in range(16, 24)
    }


def test_in_a_mix_a_group_has_one_scenario_and_an_outage_is_no_failure(tmp_path):
    curriculum = scenario.Curriculum([quiz("sound"), quiz("broken")])
    drawn = [curriculum.draw(seed).label for seed in range(4)]
    trainer, asked = make(tmp_path, curriculum, lambda name, *_: call("ask" if name == "broken" else "submit"), 16)
    trainer.train()
    assert set(drawn) == {"sound", "broken"} and asked == [[(name, "1") for name in drawn for _ in range(4)]]
    sound, broken = curriculum.standings.values()
    assert (sound.pass_rate, sound.groups, broken.pass_rate, broken.groups) == (0, drawn.count("sound"), None, 0)
    with pytest.raises(scenario.ScenarioError, match="already"):
        follow_curriculum(trainer, curriculum)


def test_two_processes_learn_the_same_from_a_group_that_spans_them(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "GLOO_SOCKET_IFNAME": "lo"}
    shared = {**os.environ, **place, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "tests.trl.test_curriculum", tmp_path]
    ranks = [subprocess.Popen(command, cwd=ROOT, env=shared | {"RANK": n, "LOCAL_RANK": n}) for n in "01"]
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    first, second = (json.loads((tmp_path / f"{n}.json").read_text()) for n in "01")
    assert first == second and first["scenarios"]["one"]["recent"] == [[4, 4, False], [2, 4, True], [0, 4, False]]


def test_what_would_stop_the_training_later_stops_it_now(tmp_path):
    with pytest.raises(scenario.ScenarioError, match="difficulty=1 has other tool schemas"):
        make(tmp_path, scenario.Curriculum(quiz("one", "tool pick(n: int = difficulty) { return n }")), None)
    twins = [quiz("one"), scenario.loads("scenario one { domain: mcp }\nreward r { score: 1 }", name="twin.scn")]
    with pytest.raises(scenario.ScenarioError, match="a name of its own"):
        make(tmp_path, scenario.Curriculum(twins), None)


def test_the_docstrings_example_runs(tmp_path):
    run_examples(follow_curriculum, tmp_path)


def one_of_two_processes(folder, rank):
    """Each has six rollouts of three groups of four, and only the first process passes."""
    curriculum = scenario.Curriculum(quiz("one"))
    trainer, _ = make(folder, curriculum, lambda *_: call("submit", reply="right" if rank == "0" else "wrong"), 6)
    trainer.train()
    with open(f"{folder}/{rank}.json", "w") as file:
        json.dump(curriculum.state_dict(), file)


if __name__ == "__main__":
    one_of_two_processes(sys.argv[1], os.environ["RANK"])
