"""The manual's recipe on verl's own entry point, dataset and workers, with a real tokenizer.

The policy's server is scripted. No Ray cluster is started, so a dict stands in for the queue that the worker writes to.
"""

import asyncio
import json
import shlex
import sys
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from omegaconf import OmegaConf
from verl import DataProto
from verl.experimental.agent_loop import AgentLoopWorker
from verl.trainer import main_ppo
from verl.trainer.ppo.utils import create_rl_dataset
from verl.trainer.ppo.v1 import agent_loop_tq
from verl.utils import tensordict_utils
from verl.utils.dataset.rl_dataset import collate_fn
from verl.workers.rollout.replica import TokenOutput

import scenario
from scenario.adapters.verl import ScenarioAgentLoop, write_dataset
from scenario.agents.slips import UNREAD
from tests.adapters import cases
from tests.adapters.cases import AWKWARD_CALL, SCHEMA, SECRET, vault, vault_file, world, written
from tests.support.docstrings import run_examples
from tests.support.scripted import call

POLICY = "HuggingFaceTB/SmolLM2-135M-Instruct"
END = "<|im_end|>"
ABORT = object()
# SmolLM2's own template takes no tools.
TEMPLATE = (
    "{% if tools %}<|im_start|>tools\n{{ tools | tojson }}<|im_end|>{% endif %}"
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


class Server:
    """Each rollout gets the next script. As on verl's vLLM server, a message cut at the limit is "completed"."""

    def __init__(self, scripts):
        self.scripts, self.playing, self.prompts = iter(scripts), {}, []

    async def generate(self, request_id, *, prompt_ids, sampling_params):
        if request_id not in self.playing:
            self.playing[request_id] = enumerate(next(self.scripts))
        turn, text = next(self.playing[request_id])
        self.prompts.append(self.tokenizer.decode(prompt_ids))
        if text is ABORT:
            return TokenOutput(token_ids=[], stop_reason="aborted")
        tokens = self.tokenizer.encode(text + END)[: sampling_params.pop("max_tokens")]
        logprobs = [-1.0] * len(tokens) if sampling_params.pop("logprobs") else None
        versions = {"min_global_steps": turn, "max_global_steps": turn}
        return TokenOutput(token_ids=tokens, log_probs=logprobs, stop_reason="completed", extra_fields=versions)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """The manual's files, and the configuration that verl's command has loaded and validated."""
    folder, loaded = tmp_path_factory.mktemp("recipe"), []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        exec(cases.recipe("verl"), {})
        Path("grpo.yaml").write_text(cases.recipe("verl", "yaml", number=1))
        patch.setattr(sys, "argv", shlex.split(cases.recipe("verl", "sh").replace("$PWD", str(folder)))[2:])
        patch.setattr(main_ppo, "run_ppo", lambda config, **_: loaded.append(config))
        main_ppo.main()
    loaded[0].actor_rollout_ref.model.path = snapshot_download(POLICY, allow_patterns=["*.json", "*.txt"])
    return folder, loaded[0]


@pytest.fixture
def run(recipe, tmp_path, monkeypatch):
    folder, config = recipe[0], recipe[1].copy()
    monkeypatch.chdir(tmp_path)
    config.actor_rollout_ref.model.custom_chat_template = TEMPLATE
    config.actor_rollout_ref.rollout.calculate_log_probs = True
    config.data.train_files = str(folder / config.data.train_files)
    with world() as model:
        loops = OmegaConf.create(cases.recipe("verl", "yaml", {8000: model.url}))
        yield Run(config, loops, model, monkeypatch)


class Run:
    def __init__(self, config, loops, model, monkeypatch):
        self.config, self.loops, self.model, self.patch = config, loops, model, monkeypatch

    def use_vault(self, params=None, **settings):
        folder = Path.cwd()
        write_dataset(vault(folder), [0], "vault.jsonl", params)
        self.config.data.train_files = str(folder / "vault.jsonl")
        self.loops[0].update(name="vault", file=str(vault_file(folder)), model_options={"retries": 0}, **settings)

    def started(self, kind, scripts, row):
        OmegaConf.save(self.loops, self.config.actor_rollout_ref.rollout.agent.agent_loop_config_path)
        self.server = Server(scripts)
        worker = kind(self.config, self.server)
        self.tokenizer = self.server.tokenizer = worker.tokenizer
        data = self.config.data
        return worker, create_rl_dataset(data.train_files, data, worker.tokenizer, None)[row]

    def group(self, *scripts, row=0):
        """Plays a row once for each script, on the default trainer's worker. Gives the rollouts that it stored."""
        stored = []

        async def put(key, partition_id, tag):
            self.status = tag["status"]

        async def put_batch(keys, fields, tags, partition_id):
            ((fields,), (tag,)) = fields, tags
            stored.append(SimpleNamespace(**dict(fields.items()), tag=tag, reward=fields["rm_scores"].sum().item()))

        async def play():
            worker, given = self.started(agent_loop_tq.AgentLoopWorkerTQ.__ray_actor_class__, scripts, row)
            batch = tensordict_utils.get_tensordict(collate_fn([given]) | {"uid": np.array(["group"], dtype=object)})
            tensordict_utils.assign_non_tensor_data(batch, "global_steps", 0)
            await worker.generate_sequences(batch)
            await asyncio.gather(*worker.background_tasks)

        queue = SimpleNamespace(init=lambda: None, async_kv_put=put, async_kv_batch_put=put_batch)
        self.patch.setattr(agent_loop_tq, "tq", queue)
        self.config.actor_rollout_ref.rollout.n = len(scripts)
        asyncio.run(play())
        return sorted(stored, key=lambda rollout: -rollout.reward)

    def batch(self, *scripts):
        """The same on the older trainer's worker, which pads its rollouts into a batch and lets an error through."""

        async def play():
            worker, given = self.started(AgentLoopWorker, scripts, 0)
            return await worker.generate_sequences(DataProto.from_single_dict(collate_fn([given] * len(scripts))))

        return asyncio.run(play())

    def spans(self, rollout):
        """The response's text, cut wherever the mask changes."""
        pairs = zip(rollout.response_mask.tolist(), rollout.responses.tolist(), strict=True)
        runs = groupby(pairs, key=lambda pair: pair[0])
        return [(mask, self.tokenizer.decode([token for _, token in tokens])) for mask, tokens in runs]


def reply(role, *contents):
    return 0, "".join(f"<|im_start|>{role}\n{content}{END}" for content in contents) + "<|im_start|>assistant\n"


def test_the_recipe_gives_a_right_reward_and_a_wrong_one(run):
    right, wrong = run.group([*map(written, cases.solution_calls(7)), "Done."], ["Done."], row=7)
    assert (right.reward, wrong.reward, run.status) == (1.0, 0.0, "finished")
    assert scenario.load(cases.REFUND_DESK).compile(7).task in run.tokenizer.decode(right.prompts)
    assert sorted((trace.seed, trace.reward) for trace in scenario.read_traces("traces.jsonl")) == [(7, 0), (7, 1)]


def test_only_the_policys_own_tokens_are_trained_on(run):
    run.use_vault({"size": 2})
    run.loops[0].file = str(Path("longer.scn").absolute())
    Path("longer.scn").write_text(cases.VAULT.replace("max_turns: 3", "max_turns: 9"))
    texts = [written(AWKWARD_CALL, call("reset", n=2)), "<tool_call>{", "done"]
    (rollout,) = run.group(texts)
    first, second, last = ((1, text + END) for text in texts)
    results = reply("tool", '{"opened": 1}', '{"count": 2}')
    assert run.spans(rollout) == [first, results, second, reply("user", UNREAD), last]
    assert rollout.rollout_log_probs.tolist() == (-rollout.response_mask).tolist()
    assert run.server.prompts[-1] + last[1] == run.tokenizer.decode(rollout.input_ids)
    assert json.dumps(SCHEMA) in run.server.prompts[0] and SECRET not in str(run.server.prompts)
    assert (rollout.reward, rollout.tag["min_global_steps"], rollout.tag["max_global_steps"]) == (1, 0, 2)


def test_an_outage_leaves_its_rollout_out_and_is_not_a_reward_of_0(run):
    run.use_vault()
    run.model.stop()
    stored = run.group([written(AWKWARD_CALL)], [written(call("reset")), "done"], [ABORT])
    assert ([rollout.reward for rollout in stored], run.status) == ([1.0], "failure")
    assert {(trace.invalid, trace.reward) for trace in scenario.read_traces("traces.jsonl")} == {
        (True, None),
        (False, 1),
    }
    with pytest.raises(scenario.SimulationError):
        run.batch([written(AWKWARD_CALL)])


def test_the_invalid_reward_is_for_an_outage_and_not_for_a_bug(run):
    run.use_vault(invalid_reward=-1)
    run.model.stop()
    batch = run.batch([written(AWKWARD_CALL)], ["done"])
    outcomes = zip(batch.batch["rm_scores"].sum(1).tolist(), batch.non_tensor_batch["invalid"], strict=True)
    assert sorted(outcomes) == [(-1, 1), (0.5, 0)]
    with pytest.raises(scenario.EvaluationError):
        run.batch([written(call("_buggy"))])


def test_a_rollout_with_no_room_is_scored_on_its_state(run):
    run.use_vault()
    run.config.data.max_response_length = 70
    counting = written(call("reset"))
    stored = run.group([counting, "done" + " " * 900 + "!" * 900], [counting, written(call("unknown"))[:-25]])
    outcomes = [(rollout.reward, rollout.extra_fields.data["reward_extra_info"]["truncated"]) for rollout in stored]
    assert outcomes == [(0.5, 1)] * 2
    assert all(len(rollout.responses) <= 70 and rollout.response_mask[-1] == 1 for rollout in stored)
    assert [trace.reply for trace in scenario.read_traces("traces.jsonl")] == ["", ""]


def test_a_call_is_not_run_inside_thinking_that_the_template_opened(run):
    run.use_vault()
    run.config.actor_rollout_ref.model.custom_chat_template = TEMPLATE.replace("assistant\n", "assistant\n<think>\n")
    (rollout,) = run.group([f"Perhaps {written(call('reset'))}", "No.</think>done"])
    (trace,) = scenario.read_traces("traces.jsonl")
    assert (rollout.reward, [turn.failed for turn in trace.turns]) == (0.5, [True])


def test_a_template_that_drops_the_tools_is_refused_until_they_are_in_the_prompt(run):
    run.use_vault()
    run.config.actor_rollout_ref.model.custom_chat_template = None
    with pytest.raises(scenario.ScenarioError, match="tools_in_prompt"):
        run.batch(["done"])
    run.loops[0].tools_in_prompt = True
    (rollout,) = run.group([written(call("reset")), "done"])
    assert rollout.reward == 1 and json.dumps(SCHEMA) in run.server.prompts[0]


def test_a_long_prompt_and_a_misspelt_setting_are_refused(run):
    run.config.data.max_prompt_length = 50
    with pytest.raises(scenario.ScenarioError, match="max_prompt_length` is 50"):
        run.batch(["Done."])
    run.loops[0].invalid_rewrd = 0
    with pytest.raises(TypeError, match="invalid_rewrd"):
        run.batch(["Done."])


def test_a_dataset_keeps_the_scenarios_params_and_overwrites_nothing(tmp_path):
    scn, path = scenario.load(vault_file(tmp_path), {"size": 4}), tmp_path / "rows.jsonl"
    for seeds, file, params in [([], path, None), ([0], path, {"size": 99}), ([0], tmp_path / "rows.parquet", None)]:
        with pytest.raises(scenario.ScenarioError):
            write_dataset(scn, seeds, file, params)
    write_dataset(scn, [5], path)
    with pytest.raises(scenario.ScenarioError, match="already exists"):
        write_dataset(scn, [6], path)
    extra = json.loads(path.read_text())["extra_info"]
    assert (extra["seed"], extra["params"]) == (5, '{"size": 4}')


@pytest.mark.parametrize("owner", [ScenarioAgentLoop, write_dataset])
def test_the_examples_run(owner, tmp_path):
    run_examples(owner, tmp_path)
