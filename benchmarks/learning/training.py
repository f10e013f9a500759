"""The warm-up, the training with TRL, and the test."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import torch
from transformers import PrinterCallback, TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from benchmarks.learning.design import Design
from benchmarks.learning.episodes import FAULTS, STOP, Episode, play
from benchmarks.learning.policy import Policy
from benchmarks.learning.prefixes import PrefixTree
from scenario import Scenario
from scenario.adapters.trl import dataset, environment_factory

SEEDS_APART = 1_000_000  # Each training seed has its own episodes: the warm-up's below its first, and GRPO's above.
TEST_BATCH = 20


def warm_up(policy: Policy, scn: Scenario, seed: int, design: Design) -> None:
    """Imitates the right calls of clean episodes. The labels are smoothed, so that a group's rollouts will differ."""
    optimizer = torch.optim.AdamW(policy.trained.parameters(), design.warm_up_rate, weight_decay=0, fused=True)
    seeds = count(seed * SEEDS_APART - 1, -1)
    for step in range(design.warm_up_steps):
        optimizer.param_groups[0]["lr"] = design.warm_up_rate * (1 - step / design.warm_up_steps)
        prompts, labels = [], []
        for _ in range(design.warm_up_episodes):
            episode = Episode(scn, next(seeds), "none")
            for right, smoothing in [(episode.wanted, 0), (STOP, design.smoothing)]:
                prompts.append(policy.prompt(episode.messages))
                labels.append([(1 - smoothing) * (choice == right) + smoothing / 3 for choice in episode.choices])
                episode.act(right)
        log_probs = policy.next_log_probs(policy.tree(), prompts)
        torch.nn.functional.cross_entropy(log_probs, torch.tensor(labels)).backward()
        torch.nn.utils.clip_grad_norm_(policy.trained.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()


@torch.no_grad()
def passes_of(policy: Policy, scn: Scenario, episodes: int) -> dict[str, list[bool]]:
    """For each fault, whether a policy that always takes its likeliest choice passes each seed."""

    def choose(tree: PrefixTree, live: Sequence[Episode]) -> list[str]:
        log_probs = policy.next_log_probs(tree, [policy.prompt(episode.messages) for episode in live])
        return [episode.choices[index] for episode, index in zip(live, log_probs.argmax(-1), strict=True)]

    passes: dict[str, list[bool]] = {fault: [] for fault in FAULTS}
    for first in range(0, episodes, TEST_BATCH):
        player = partial(choose, policy.tree())
        for fault in FAULTS:
            passes[fault] += play(scn, range(episodes)[first : first + TEST_BATCH], fault, player)
    return passes


class HeldTrainer(GRPOTrainer):
    """TRL's trainer, which here samples and scores among the valid choices only. The rest of its loop is unchanged."""

    def __init__(self, policy: Policy, **options: Any) -> None:
        super().__init__(policy.model, processing_class=policy.tokenizer, **options)
        self._policy = policy

    def _generate(self, prompts: list[Any]) -> Any:
        """Each batch is used for one update, so its tree keeps the gradients' graph and serves the loss as well."""
        self._tree = self._policy.tree()
        return super()._generate(prompts)

    @torch.enable_grad()
    def _generate_single_turn(self, prompt_ids: list[list[int]], *_: Any, **__: Any) -> tuple[Any, None, None]:
        drawn = self._policy.next_log_probs(self._tree, prompt_ids).exp().multinomial(1)
        return torch.tensor([self._policy.choices(ids) for ids in prompt_ids]).gather(1, drawn).tolist(), None, None

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: torch.Tensor, attention_mask: torch.Tensor, logits_to_keep: int, **_: Any
    ) -> tuple[torch.Tensor, torch.Tensor, None]:
        """A token that is no choice gets 0. It is part of a reply, so TRL masks it.

        The choices' mean log-probability takes the entropy's place in TRL's bonus. The entropy's gradient vanishes as a
        choice becomes rare, and this one's does not, so no choice drops out before it has been tried.
        """
        followed = attention_mask[:, :-1].bool() & attention_mask[:, 1:].bool()
        sequences = [ids[mask].tolist() for ids, mask in zip(input_ids[:, :-1], followed, strict=True)]
        states = torch.zeros(*followed.shape, self._policy.model.config.hidden_size)
        states[followed] = torch.cat(self._tree.states(sequences))
        choices = torch.tensor([self._policy.choices(sequence) for sequence in sequences])
        log_probs = self._policy.log_probs(states[:, -logits_to_keep:], choices)
        chosen = input_ids[:, -logits_to_keep:, None] == choices[:, None]
        return (log_probs * chosen).sum(-1), log_probs.mean(-1), None


def train(
    policy: Policy, scn: Scenario, faults: list[str], seed: int, design: Design, after_step: Callable[[int], None]
) -> dict[str, Any]:
    """Gives the number of episodes that the adapter scored, and each step's mean reward."""

    class AfterStep(TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            after_step(state.global_step)

    first = seed * SEEDS_APART
    factory = environment_factory(scn)
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            output_dir=folder,
            seed=seed,
            max_steps=design.steps,
            per_device_train_batch_size=design.groups * design.group_size,
            num_generations=design.group_size,
            learning_rate=design.rate,
            lr_scheduler_type="constant_with_warmup",
            warmup_steps=5,
            entropy_coef=design.exploration,
            max_tool_calling_iterations=4,
            shuffle_dataset=False,
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = HeldTrainer(
            policy,
            args=config,
            train_dataset=dataset(scn, range(first, first + design.steps * design.groups), {"faults": faults}),
            environment_factory=factory,
            callbacks=[AfterStep()],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    rewards = [round(log["reward"], 4) for log in trainer.state.log_history if "reward" in log]
    return {"episodes": factory.episodes, "invalid": factory.invalid, "training_rewards": rewards}
