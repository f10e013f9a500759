"""Runs a language model on many sequences, and computes each prefix that they share only once."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from transformers import DynamicCache, PreTrainedModel


class PrefixTree:
    """Each node is a token that attends to its ancestors. It keeps what it computed, so drop it when weights change."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._cache = DynamicCache()
        self._nodes: dict[tuple[int, int], int] = {}
        self._states = torch.empty(0, model.config.hidden_size)

    def states(self, sequences: Sequence[Sequence[int]]) -> list[torch.Tensor]:
        """The last layer's state at each token of each sequence."""
        paths, tokens, lineages = [], [], []
        for sequence in sequences:
            path: list[int] = []
            for token in sequence:
                count = len(self._nodes)
                path.append(self._nodes.setdefault((path[-1] if path else -1, token), count))
                if path[-1] == count:
                    tokens.append(token)
                    lineages.append(path.copy())
            paths.append(path)
        if tokens:
            self._grow(tokens, lineages)
        return [self._states[path] for path in paths]

    def _grow(self, tokens: list[int], lineages: list[list[int]]) -> None:
        mask = torch.zeros(len(tokens), len(self._nodes), dtype=torch.bool)
        for row, lineage in zip(mask, lineages, strict=True):
            row[lineage] = True
        output = self._model.base_model(
            input_ids=torch.tensor([tokens]),
            position_ids=torch.tensor([[len(lineage) - 1 for lineage in lineages]]),
            attention_mask=mask[None, None],
            past_key_values=self._cache,
        )
        self._states = torch.cat([self._states, output.last_hidden_state[0]])
