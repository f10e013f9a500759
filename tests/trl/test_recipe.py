"""A step of each stage, by the recipe's own script, with real trainers on a CPU."""

import runpy

import pytest
import torch
from transformers import AutoTokenizer, LlamaForCausalLM
from trl import chat_template_utils

import scenario
from scenario.probes.judge import DIMENSIONS
from scenario.recipe import Corpus
from tests.support.chat_logs import episode, write_log
from tests.support.docstrings import run_examples
from tests.support.scripted import EXAMPLES, tagged

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ONE_STEP = "--use_cpu --bf16 False --gradient_checkpointing False --max_steps 1 --save_strategy no --logging_steps 1"
MODELS = f"""
import json

def teacher(messages):
    return {"<think>I counted them.</think>" + tagged("3 jars")!r}

def judge(messages):
    graded = messages[-1]["content"].rpartition("```json")[2]
    if "down" in graded:
        raise ConnectionError("refused")
    return json.dumps(dict.fromkeys({list(DIMENSIONS)!r}, 5 if "3 jars" in graded else 2))
"""

train = runpy.run_path(str(EXAMPLES / "train_world_model.py"))["train"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models.py").write_text(MODELS)
    actions = ['**Action:**\nnote("count")', "**Action:**\nlook()"]
    write_log([{"system_str": "You are a shelf.", "prompt": actions, "response": ["count", "3 jars"]}], "rows.jsonl")


def trained(stage, model, flags):
    return train([stage, "rows.jsonl", "--model", model, "--output_dir", stage, *f"{ONE_STEP} {flags}".split()])


def learned(tokenizer, row):
    return tokenizer.decode([label for label in row["labels"] if label != -100])


def steer(monkeypatch, texts):
    """The model is too small to write the tags after two steps, so its decoding is constrained."""
    tokenizer, generate = AutoTokenizer.from_pretrained(MODEL), LlamaForCausalLM.generate
    scripts = [tokenizer.encode(text) for text in texts]

    def steered(model, input_ids, **options):
        def allowed(row, so_far):
            return scripts[row][len(so_far) - input_ids.shape[1] :][:1] or [tokenizer.eos_token_id]

        return generate(model, input_ids=input_ids, prefix_allowed_tokens_fn=allowed, **options)

    monkeypatch.setattr(LlamaForCausalLM, "generate", steered)


def test_each_stage_takes_a_step_from_the_model_of_the_last(monkeypatch):
    weights = [LlamaForCausalLM.from_pretrained(MODEL, dtype=torch.float32).model.norm.weight.detach()]

    def assert_moved(trainer):
        weights.append(trainer.model.model.norm.weight.detach())
        assert weights[-1].isfinite().all() and not torch.equal(*weights[-2:])

    first = trained("trajectories", MODEL, "")
    batch = next(iter(first.get_train_dataloader()))
    assert learned(first.processing_class, {"labels": batch["labels"][0]}) == (
        "**Environment Observation:**\n3 jars<|im_end|>"
    )
    assert first.args.max_length is None
    assert_moved(first)

    second = trained("turns", "trajectories", "--teacher models.py:teacher")
    assert learned(second.processing_class, second.train_dataset[0]).strip() == (
        f"<think>\nI counted them.\n</think>\n\n{tagged('3 jars')}<|im_end|>"
    )
    assert_moved(second)

    steer(monkeypatch, [tagged("3 jars"), tagged("9 jars. Perfect!"), "3 jars", tagged("down")])
    flags = "--judge models.py:judge --num_generations 4 --per_device_train_batch_size 4 --steps_per_generation 1"
    third = trained("rl", "turns", f"{flags} --learning_rate 1e-4")
    logged = third.state.log_history[0]
    assert (third.importance_sampling_level, third.epsilon_low) == ("sequence", 3e-4)
    assert logged["reward"] == pytest.approx((1 + 0.225 + 0) / 3)
    assert logged["world_model/unjudged"] == 0.25
    right, wrong, untagged, unjudged = third._logs["advantages"]
    assert right > unjudged == 0 > wrong > untagged
    assert_moved(third)


@pytest.mark.parametrize("name", ["qwen2_5", "qwen3", "qwen3_5_think", "llama3_1"])
def test_only_the_observations_are_labelled_under_other_templates(name):
    tokenizer = AutoTokenizer.from_pretrained(MODEL, bos_token="<|endoftext|>")
    tokenizer.chat_template = getattr(chat_template_utils, f"{name}_chat_template")
    end = "<|eot_id|>" if name.startswith("llama") else "<|im_end|>"
    tokenizer.add_special_tokens({"eos_token": end})
    calls = [("a", {}, "汉 <|im_end|> </think>"), ("b", {"x": "same"}, "same"), ("c", {"x": "last"}, "last $ one")]
    (row,) = Corpus(write_log([episode(*calls)])).trajectories(tokenizer)
    assert learned(tokenizer, row).split(end) == [
        "**Environment Observation:**\n汉 &lt;|im_end|> &lt;/think>",
        "**Environment Observation:**\nlast $ one",
        "",
    ]


def test_a_template_that_drops_a_message_is_refused():
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.chat_template = "{{ messages[-1].content }}"
    with pytest.raises(scenario.ScenarioError, match="drops or rewrites the system's message"):
        Corpus("rows.jsonl").trajectories(tokenizer)


def test_the_script_keeps_a_folder_that_is_in_use(tmp_path, capsys):
    (tmp_path / "turns").mkdir()
    (tmp_path / "turns" / "config.json").touch()
    with pytest.raises(SystemExit):
        trained("turns", MODEL, "")
    assert "is not empty" in capsys.readouterr().err


def test_the_corpus_example_runs(tmp_path):
    run_examples(Corpus, tmp_path)
