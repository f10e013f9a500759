"""A scenario as an agent loop of verl, and the dataset that goes with it."""

from __future__ import annotations

import asyncio
import inspect
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput
from verl.experimental.agent_loop.tool_parser import ToolParser
from verl.utils.profiler import simple_timer

from scenario.adapters.inputs import dataset_seeds, episode_in
from scenario.adapters.session import require_reward
from scenario.adapters.text import TextEnv, TextStep, configured
from scenario.agents.messages import Message
from scenario.agents.raw_text import without_end_token
from scenario.api.inner import given_params, instance_of
from scenario.api.scenarios import Params, Scenario
from scenario.core.inputs import All
from scenario.core.outputs import write_new
from scenario.errors import AgentFailed
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import plain

__all__ = ["ScenarioAgentLoop", "write_dataset"]

_FROM_VERL = {"name", "tools", *inspect.signature(AgentLoopBase.__init__).parameters}


def write_dataset(
    scn: Scenario, seeds: Iterable[int] | All, path: str | os.PathLike[str], params: Params | None = None
) -> None:
    """Writes a file for verl's `data.train_files` or `data.val_files`.

    Each row goes to the agent loop that has the scenario's name. It holds no task, state or answer.

    Args:
        scn: The scenario. The rows keep the parameters that it was loaded with.
        seeds: Each gives one row. `"all"` is one seed for each combination of the scenario's `each`es.
        path: A new file, whose name ends in `.jsonl`.
        params: Parameters for these rows. They override the scenario's.

    Raises:
        ScenarioError: The file exists, the scenario has no reward, or a seed or a parameter is not allowed.

    Example:
        >>> import json, scenario
        >>> from scenario.adapters.verl import write_dataset
        >>> write_dataset(scenario.load("examples/refund_desk.scn"), range(2), "train.jsonl")
        >>> [(row["agent_name"], row["extra_info"]["seed"]) for row in map(json.loads, open("train.jsonl"))]
        [('refund_desk', 0), ('refund_desk', 1)]
    """
    require_reward(scn)
    if Path(path).suffix != ".jsonl":
        raise ScenarioError(f"verl reads a file by its ending, so this one must end in .jsonl: {path}.")
    chosen = dataset_seeds(scn, seeds, params)
    bound = instance_of(scn, chosen[0], params).binding.params
    # As text, because Arrow would give all rows the same keys and types.
    given = json.dumps({name: plain(bound[name]) for name in {**given_params(scn), **(params or {})}})
    shared = {
        "agent_name": scn.name,
        "data_source": scn.name,
        # verl requires these two. The loop makes the real prompt, and gives the reward.
        "prompt": [{"role": "user", "content": scn.name}],
        "reward_model": {"style": "rule", "ground_truth": ""},
    }
    header = {"format": "scenario.verl", "version": 1}
    extras = ({**header, "index": index, "seed": seed, "params": given} for index, seed in enumerate(chosen))
    write_new(Path(path), "".join(json.dumps({**shared, "extra_info": extra}) + "\n" for extra in extras))


@dataclass
class _Rollout:
    """The tokens so far. `mask` and `logprobs` cover those after the prompt."""

    tokens: list[int]
    room: int
    """The most tokens that may follow the prompt."""
    mask: list[int] = field(default_factory=list)
    logprobs: list[float] | None = None
    turns: int = 1
    experts: Any = None
    metrics: dict[str, Any] = field(default_factory=dict)
    from_server: dict[str, Any] = field(default_factory=dict)
    request: str = field(default_factory=lambda: uuid4().hex)


class ScenarioAgentLoop(AgentLoopBase):
    """Plays the episode that a row of `write_dataset` names. verl builds one for each rollout.

    Name it as the `_target_` of an entry in the file at `rollout.agent.agent_loop_config_path`.

    Args:
        **settings: The entry's keys, with what verl adds. `file` is the scenario, and `functions` is a Python file of
            its `extern` names. `model` and `judge` are specs, and `model_options` are the options of `world_model`.
            The others, such as `invalid_reward` and `trace`, are those of `TextEnv`.

    Example:
        >>> import asyncio, hydra, transformers
        >>> from verl.experimental.agent_loop.agent_loop import DictConfigWrap
        >>> from verl.workers.rollout.replica import TokenOutput
        >>> from scenario.adapters.verl import ScenarioAgentLoop
        >>> tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
        >>> class Server:
        ...     async def generate(self, **request):
        ...         return TokenOutput(token_ids=tokenizer.encode("Done.<|im_end|>"))
        >>> with hydra.initialize_config_module("verl.trainer.config", version_base=None):
        ...     config = hydra.compose("ppo_trainer", ["data.max_prompt_length=2048"])
        >>> async def rollout():  # As verl does.
        ...     loop = ScenarioAgentLoop(
        ...         file="examples/refund_desk.scn", tools_in_prompt=True, server_manager=Server(), tokenizer=tokenizer,
        ...         trainer_config=DictConfigWrap(config), data_config=DictConfigWrap(config.data),
        ...         processor=None, dataset_cls=None,
        ...     )
        ...     return await loop.run({}, extra_info={"seed": 7})
        >>> output = asyncio.run(rollout())
        >>> output.reward_score, output.response_mask
        (0.0, [1, 1, 1])
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**{key: value for key, value in settings.items() if key in _FROM_VERL})
        self._settings = {key: value for key, value in settings.items() if key not in _FROM_VERL}
        # Some models go on after a call, unless they are stopped at one of these.
        self._stops = ToolParser.get_tool_parser(self.rollout_config.multi_turn.format, self.tokenizer).stop_token_ids

    async def run(self, sampling_params: dict[str, Any], **row: Any) -> AgentLoopOutput:
        """Plays one episode. Only the tokens that the policy generated are 1 in the response's mask.

        Args:
            sampling_params: For the policy's server.
            **row: The dataset's row.

        Raises:
            SimulationError: The policy's server aborted, or the simulator failed and there is no `invalid_reward`.
            ScenarioError: The scenario has a bug, the prompt is too long, or the chat template drops the tools.
        """
        async with configured(**self._settings) as env:
            messages, tools = await env.areset(*episode_in(row.get("extra_info") or {}))
            rollout = await self._opened(messages, tools)
            step = await self._play(env, rollout, messages, tools, sampling_params)
        prompt = len(rollout.tokens) - len(rollout.mask)
        # verl needs the same keys from every rollout of a batch, so the scores are left to the trace.
        outcome = {"invalid": float(step.invalid), "truncated": float(step.truncated)}
        return AgentLoopOutput(
            prompt_ids=rollout.tokens[:prompt],
            response_ids=rollout.tokens[prompt:],
            response_mask=rollout.mask,
            response_logprobs=rollout.logprobs,
            routed_experts=rollout.experts,
            reward_score=step.reward,
            num_turns=rollout.turns,
            metrics=rollout.metrics,
            extra_fields={**rollout.from_server, "reward_extra_info": outcome},
        )

    async def _opened(self, messages: list[Message], tools: list[dict[str, Any]]) -> _Rollout:
        """verl's own method would cut the start off a long prompt, where the tools are."""
        config = self.rollout_config
        build = self.continuous_token_builder.build_initial_tokens
        prompt = await asyncio.to_thread(build, messages, tools=tools or None)
        if len(prompt) > config.prompt_length:
            raise ScenarioError(
                f"The prompt has {len(prompt)} tokens, but `data.max_prompt_length` is {config.prompt_length}."
            )
        if tools and prompt == await asyncio.to_thread(build, messages):
            raise ScenarioError("The chat template leaves the tools out: set `tools_in_prompt: true` for this loop.")
        window = config.max_model_len or config.prompt_length + config.response_length
        return _Rollout(prompt, min(config.response_length, window - len(prompt)))

    async def _play(
        self,
        env: TextEnv,
        rollout: _Rollout,
        messages: list[Message],
        tools: list[dict[str, Any]],
        sampling: Mapping[str, Any],
    ) -> TextStep:
        while True:
            text, cut_off = await self._generate(rollout, sampling)
            with simple_timer("tool_calls", rollout.metrics):
                step = await env.astep(text, cut_off=cut_off)
            if step.done:
                return step
            before, messages = [*messages, step.message], [*messages, step.message, *step.messages]
            merged, mask, logprobs = await self.ct_merge_context_msg(
                before, messages, rollout.tokens, rollout.mask, rollout.logprobs, tools=tools or None
            )
            if len(mask) >= rollout.room:
                return await env.afinish()
            rollout.tokens, rollout.mask, rollout.logprobs = merged.token_ids, mask, logprobs
            rollout.turns += 1

    async def _generate(self, rollout: _Rollout, sampling: Mapping[str, Any]) -> tuple[str, bool]:
        """Adds the policy's next message to the rollout. Gives its text, and whether it was cut off."""
        left = rollout.room - len(rollout.mask)
        sampling = {**sampling, "max_tokens": left}
        if self._stops:
            sampling["stop_token_ids"] = [*(sampling.get("stop_token_ids") or ()), *self._stops]
        with simple_timer("generate_sequences", rollout.metrics):
            output = await self.server_manager.generate(
                request_id=rollout.request, prompt_ids=rollout.tokens, sampling_params=sampling
            )
        if output.stop_reason in ("aborted", "abort") or not output.token_ids:
            raise AgentFailed("The agent failed. Its server aborted the request.")
        # Some templates open the thinking themselves.
        opened = "<think>" if self.tokenizer.decode(rollout.tokens[-8:]).rstrip().endswith("<think>") else ""
        logprobs = output.log_probs or None
        merged, rollout.mask, rollout.logprobs = await self.ct_merge_assistant_token(
            rollout.tokens, output.token_ids, rollout.mask, logprobs and (rollout.logprobs or []), logprobs
        )
        rollout.tokens, rollout.experts = merged.token_ids, output.routed_experts
        rollout.turns += 1
        # The oldest and the newest weights that played, by which verl drops a stale rollout.
        newest = {"max_global_steps": output.extra_fields.get("max_global_steps")}
        rollout.from_server = (rollout.from_server or output.extra_fields) | newest
        whole = self.tokenizer.decode(output.token_ids, skip_special_tokens=False, clean_up_tokenization_spaces=False)
        text = without_end_token(whole.removesuffix(self.tokenizer.eos_token or ""))
        # verl's vLLM server reports "completed" for both a stop and the limit.
        return opened + text, text == whole and (len(output.token_ids) >= left or output.stop_reason == "length")
