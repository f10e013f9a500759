"""Trains a world model with TRL, one stage a run. docs/world-model.md describes the stages.

    python train_world_model.py trajectories ROWS.jsonl --model NAME --output_dir stage1
    python train_world_model.py turns ROWS.jsonl --model stage1 --teacher URL --output_dir stage2
    python train_world_model.py rl ROWS.jsonl --model stage2 --judge URL --output_dir stage3

Any other flag sets a field of TRL's `SFTConfig` or, for `rl`, of its `GRPOConfig`.
"""

import argparse
import logging
import sys
from pathlib import Path
from typing import Any

from accelerate.utils import broadcast_object_list
from datasets import Dataset
from transformers import AutoTokenizer, HfArgumentParser
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from scenario import ScenarioError
from scenario.recipe import Corpus, Reward

# TRL would cut each row at 1,024 tokens, which leaves a long prompt with nothing to learn.
SFT = {"max_length": None}
# GSPO clips the ratio of the whole sequence, within a narrow range. A batch is used for four steps, since the ratio
# is 1 on the first. TRL's cap of 512 new tokens would cut off nearly all thinking.
GSPO = {
    "importance_sampling_level": "sequence",
    "loss_type": "grpo",
    "epsilon": 3e-4,
    "epsilon_high": 4e-4,
    "beta": 0.0,
    "steps_per_generation": 4,
    "max_completion_length": 8192,
}


def options_in(arguments: list[str] | None) -> tuple[argparse.Namespace, Any]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("stage", choices=["trajectories", "turns", "rl"])
    parser.add_argument("rows", nargs="+", help="agentworld exports, or chat logs")
    parser.add_argument("--model", required=True, help="the model to train: a name or a folder")
    parser.add_argument("--output_dir", required=True, type=Path, help="a new folder for the trained model")
    parser.add_argument("--teacher", help="for turns: the model whose thinking is kept")
    parser.add_argument("--judge", help="for turns and rl: the model that scores predictions")
    parser.add_argument("--tools", help="for chat logs: a file of the tools' definitions")
    parser.add_argument("--token_budget", type=int, help="leaves out the turns that are longer")
    parser.add_argument("--per_episode", type=int, default=1, help="for turns and rl: turns drawn from each episode")
    options, rest = parser.parse_known_args(arguments)
    if (options.teacher and options.stage != "turns") or (options.judge and options.stage == "trajectories"):
        parser.error("--teacher is for turns, and --judge for turns and rl")
    configs = HfArgumentParser(GRPOConfig if options.stage == "rl" else SFTConfig)
    configs.set_defaults(**(GSPO if options.stage == "rl" else SFT))
    (config,) = configs.parse_args_into_dataclasses([*rest, "--output_dir", str(options.output_dir)])
    if any(options.output_dir.glob("*")) and not config.resume_from_checkpoint:
        parser.error(f"{options.output_dir} is not empty: name a new folder, or add --resume_from_checkpoint")
    return options, config


def train(arguments: list[str] | None = None) -> Any:
    options, config = options_in(arguments)
    corpus = Corpus(options.rows, tools=options.tools, token_budget=options.token_budget, seed=config.seed)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    common = {"model": options.model, "args": config, "processing_class": tokenizer}
    if options.stage == "rl":
        rows = corpus.prompts(per_episode=options.per_episode)
        trainer = GRPOTrainer(reward_funcs=Reward(options.judge), train_dataset=Dataset.from_list(rows), **common)
    else:
        if options.stage == "trajectories":
            rows = corpus.trajectories(tokenizer)
        else:  # A teacher's samples vary, so one process draws them for all.
            is_main = config.process_index == 0
            rows = (
                corpus.turns(options.teacher, judge=options.judge, per_episode=options.per_episode) if is_main else []
            )
            (rows,) = broadcast_object_list([rows])
        trainer = SFTTrainer(train_dataset=Dataset.from_list(rows), **common)
    print(f"Training on {len(rows):,} rows. Left out: {len(corpus.skipped):,}.", *corpus.skipped[:3], sep="\n")
    trainer.train(resume_from_checkpoint=config.resume_from_checkpoint)
    trainer.save_model()
    return trainer


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("scenario").setLevel(logging.INFO)
    try:
        train()
    except ScenarioError as error:
        sys.exit(str(error))
