"""A real `GRPOTrainer` on a CPU. The model is too small to write a valid call, so its decoding is constrained."""

import json

import pytest
import torch
from datasets import concatenate_datasets
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

import scenario
from scenario.adapters.trl import dataset, environment_factory
from tests.adapters.cases import AWKWARD_CALL, REFUND_DESK, SCHEMA, SECRET, recipe, solution_calls, vault, world
from tests.support.scripted import call, tagged
from tests.support.server import status

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def tokenizer():
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.chat_template = qwen2_5_chat_template
    return tokenizer


def tiny_policy():
    """For the tests that are about TRL's loop, and not about learning."""
    sizes = {"num_hidden_layers": 1, "hidden_size": 18, "head_dim": 2, "intermediate_size": 8}
    return AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(MODEL, **sizes), dtype=torch.float32)


def steer(policy, tokenizer, rollouts):
    """Has each rollout make its calls in its first turn, and end its second at once. Gives the prompts, as text."""
    generate, prompts = policy.generate, []
    texts = ["\n".join(f"<tool_call>\n{json.dumps(one)}\n</tool_call>" for one in calls) for calls in rollouts]

    def steered(input_ids, **options):
        scripts = [[] if prompts else tokenizer.encode(text) for text in texts]
        prompts.extend(tokenizer.batch_decode(input_ids))

        def allowed(row, so_far):
            return scripts[row][len(so_far) - input_ids.shape[1] :][:1] or [tokenizer.eos_token_id]

        return generate(input_ids=input_ids, prefix_allowed_tokens_fn=allowed, **options)

    policy.generate = steered
    return prompts


def one_step(folder, batch, group=None):
    return GRPOConfig(
        output_dir=folder,
        use_cpu=True,
        bf16=False,
        max_steps=1,
        per_device_train_batch_size=batch,
        num_generations=group or batch,
        max_completion_length=512,
        learning_rate=1e-3,
        gradient_checkpointing=False,
        shuffle_dataset=False,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )


def test_the_recipe_takes_an_optimiser_step_on_the_rewards_of_real_tool_calls(tmp_path, tokenizer):
    policy = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    policy.requires_grad_(False)
    weight = policy.model.norm.weight.requires_grad_()  # The last layer's, so that the backward pass is short.
    before = weight.detach().clone()
    refund = next(action for action in solution_calls(0) if action["name"] == "refund")
    prompts = steer(policy, tokenizer, [[refund], [call("submit", reply="No.")]])
    names = {"policy": policy, "tokenizer": tokenizer, "config": one_step(tmp_path, 2)}
    with world() as server:
        exec(recipe("TRL", addresses={8000: server.url}), names)

    trainer = names["trainer"]
    paid, idle = (environment.trace for environment in trainer.environments)
    assert paid.task in prompts[0] and paid.turns[0].observation in prompts[2]
    assert (paid.turns[0].tool, paid.turns[0].fired) == ("refund", ["lost_confirmation"])
    assert (paid.reward, idle.reward, idle.reply) == (0.75, 0.0, "No.")
    log = trainer.state.log_history[0]
    assert (log["rewards/refund_desk/mean"], log["tools/call_frequency"], trainer.state.global_step) == (0.375, 1, 1)
    assert log["grad_norm"] > 0 and not torch.equal(weight, before)


@pytest.fixture
def train(tmp_path, tokenizer):
    def run(rollouts, rows, factory, group=None):
        policy = tiny_policy()
        prompts = steer(policy, tokenizer, rollouts)
        config = one_step(tmp_path, len(rollouts), group)
        trainer = GRPOTrainer(
            policy, args=config, processing_class=tokenizer, train_dataset=rows, environment_factory=factory
        )
        trainer.train()
        return trainer, prompts

    return run


@pytest.mark.parametrize(("invalid_reward", "mean", "sign"), [(None, 0.75, 0), (-3, -0.5, -1)])
def test_a_killed_world_model_leaves_its_rollout_out_or_gives_the_invalid_reward(
    tmp_path, train, invalid_reward, mean, sign
):
    scn, done = vault(tmp_path), call("submit", reply="done")
    with world() as server, scenario.world_model(server.url, retries=0) as model:
        server.reply = lambda body: server.stop() or status(500)
        factory = environment_factory(scn, model, invalid_reward=invalid_reward, trace=tmp_path / "t.jsonl")
        trainer, prompts = train([[AWKWARD_CALL, done], [call("reset"), done], [done]], dataset(scn, [0]), factory)
    assert server.count == 1 and "127.0.0.1" not in str(prompts)
    assert trainer.state.log_history[0]["reward"] == mean
    assert torch.tensor(trainer._logs["advantages"][0]).sign() == sign
    assert (factory.invalid, factory.episodes, type(factory.last_error)) == (1, 3, scenario.SimulationError)
    assert [trace.reward for trace in scenario.read_traces(tmp_path / "t.jsonl")] == [invalid_reward, 1.0, 0.5]


def test_in_a_mix_each_row_gets_its_own_task_and_whole_schemas(tmp_path, train):
    scn, desk = vault(tmp_path), scenario.load(REFUND_DESK)
    rows = concatenate_datasets([dataset(scn, [5], {"size": 2}), dataset(desk, [9])])
    factories = {one.name: environment_factory(one, lambda messages: tagged({"opened": 1})) for one in (scn, desk)}
    counting = [AWKWARD_CALL, call("reset", n=2)]
    trainer, prompts = train([counting, counting, [call("submit")], [call("submit")]], rows, factories, group=2)
    assert json.dumps(SCHEMA) in prompts[0] and "refund" not in prompts[0] and desk.compile(9).task in prompts[2]
    assert "system\nBe brief." in prompts[0] and prompts[0].count("Be brief.") == 1
    assert "user\nCount to 2." in prompts[0] and SECRET not in str(prompts)
    trace = trainer.environments[0].trace
    assert (trace.seed, trace.turns[0].args, trace.reward) == (5, AWKWARD_CALL["arguments"], 0.5)


def test_an_authors_bug_stops_the_training(tmp_path, train):
    scn = vault(tmp_path)
    with pytest.raises(scenario.EvaluationError, match=SECRET):
        train([[call("_buggy")], [call("reset")]], dataset(scn, [0]), environment_factory(scn, invalid_reward=0))


@pytest.mark.parametrize("seeds", [[], [2**63], [1.5], "0..9"])
def test_a_dataset_refuses_what_is_no_seed(seeds):
    with pytest.raises(scenario.ScenarioError, match="seed"):
        dataset(scenario.load(REFUND_DESK), seeds)
