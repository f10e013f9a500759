"""SmolLM2 as a policy whose whole turn is one token: the name of a tool, or `stop`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.learning.episodes import STOP, choices_in
from benchmarks.learning.prefixes import PrefixTree
from benchmarks.measuring import SMALL_MODEL

# Only the task's first paragraph is shown. The adapter's second tells of `submit`, for which `stop` stands here.
CHAT_TEMPLATE = r"""
{%- for message in messages -%}
  {%- if message.role == "system" -%} {{ message.content + "\n" }}
  {%- elif message.role == "user" -%} {{ message.content.split("\n\n")[0] }}
  {%- elif message.role == "tool" -%} {{ ": " + message.content }}
  {%- else -%}
    {%- for call in message.tool_calls -%}
      {{ "\n> " + call.function.name }}{{ call.function.arguments or "" }}
    {%- endfor -%}
  {%- endif -%}
{%- endfor -%}
{{ "\n>" if add_generation_prompt else "" }}"""

RESPONSE_TEMPLATE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "\n>",
    "fields": {
        "tool_calls": {
            "open_pattern": rf" (?!{STOP}$)",
            "repeats": True,
            "transform": {"type": "function", "function": {"name": "{content}", "arguments": {}}},
        },
        "content": {},
    },
}


class Policy:
    """The top layers' attention is trained. The rest stays as it was published."""

    def __init__(self, trained_layers: int) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
        self.tokenizer.chat_template = CHAT_TEMPLATE
        self.tokenizer.response_template = RESPONSE_TEMPLATE
        self.model = AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32).requires_grad_(False)
        top = self.model.model.layers[-trained_layers:]
        self.trained = torch.nn.ModuleList(layer.self_attn for layer in top).requires_grad_()

    def token(self, word: str) -> int:
        (token,) = self.tokenizer.encode(f" {word}")
        return int(token)

    def prompt(self, messages: Sequence[dict[str, Any]]) -> list[int]:
        return list(self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False))

    def tree(self) -> PrefixTree:
        return PrefixTree(self.model)

    def choices(self, prompt: Sequence[int]) -> list[int]:
        return [self.token(choice) for choice in choices_in(self.tokenizer.decode(prompt))]

    def log_probs(self, states: torch.Tensor, choices: torch.Tensor) -> torch.Tensor:
        """The model's own next-token distribution at each of a row's states, held to that row's choices."""
        return (states @ self.model.lm_head.weight[choices].mT).log_softmax(-1)

    def next_log_probs(self, tree: PrefixTree, prompts: Sequence[list[int]]) -> torch.Tensor:
        states = torch.stack([states[-1:] for states in tree.states(prompts)])
        return self.log_probs(states, torch.tensor([self.choices(prompt) for prompt in prompts]))[:, 0]
