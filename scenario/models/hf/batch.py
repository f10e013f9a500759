"""The tensors of a running batch, and the store of prompt prefixes that new requests start from."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch.nn.functional import pad
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

Layers: TypeAlias = list[tuple[Any, Any]]
"""Each layer's keys and values, shaped (row, head, position, channel)."""

_PREFIXES = 256
_CHUNK = 512


class PrefixStore:
    """The keys and values of recent prompts, within a budget of bytes. The least recently used go first."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._prefixes: list[tuple[Any, Layers, int]] = []  # tokens, layers and bytes

    def longest(self, tokens: Any) -> tuple[int, Layers]:
        lengths = [_shared(stored, tokens) for stored, _, _ in self._prefixes]
        if not (length := max(lengths, default=0)):
            return 0, []
        self._prefixes.append(self._prefixes.pop(lengths.index(length)))
        return length, _cut(self._prefixes[-1][1], slice(length))

    def add(self, tokens: Any, layers: Layers) -> None:
        size = sum(keys.nbytes + values.nbytes for keys, values in layers)
        if size <= self._budget:
            self._prefixes = [old for old in self._prefixes if _shared(old[0], tokens) < len(old[0])]
            self._prefixes.append((tokens, layers, size))
        while sum(old[2] for old in self._prefixes) > self._budget or len(self._prefixes) > _PREFIXES:
            del self._prefixes[0]


class Batch:
    """Rows that are decoded together, padded on the left. `logits` holds each row's scores for its next token."""

    def __init__(self, network: Any, prefix_bytes: int) -> None:
        self._network = network
        takes = inspect.signature(network.forward).parameters
        self._last_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        kinds = {type(layer) for layer in DynamicCache(config=network.config).layers}
        self.spliceable = kinds <= {DynamicLayer, DynamicSlidingWindowLayer}
        """False for a model with recurrent layers, whose state cannot be cut at a prefix or padded afterwards."""
        self._prefixes = PrefixStore(prefix_bytes)
        self.clear()

    def clear(self) -> None:
        self._cache: Any = None
        self._mask: Any = None
        self.logits: Any = None

    def start(self, prompts: list[list[int]]) -> None:
        """Fills an empty batch in one pass, with no use of stored prefixes."""
        width = max(map(len, prompts))
        self._mask = torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts])
        tokens = torch.tensor([prompt[:1] * (width - len(prompt)) + prompt for prompt in prompts])
        self.logits, self._cache = self._forward(tokens, self._mask, None)

    def join(self, prompt: list[int], abandoned: Callable[[], bool]) -> int | None:
        """Adds a row, and returns how many of its tokens were stored already; None if it was abandoned meanwhile."""
        tokens = torch.tensor(prompt)
        cached, layers = self._prefixes.longest(tokens[:-1])  # the last token must be run, for its logits
        cache, mask = _cache(layers), torch.ones(1, len(prompt), dtype=torch.long)
        for at in range(cached, len(prompt), _CHUNK):
            if abandoned():
                return None
            logits, cache = self._forward(tokens[None, at : at + _CHUNK], mask[:, : at + _CHUNK], cache)
        self._prefixes.add(tokens, _layers(cache))
        if self._cache is not None:
            pairs = zip(_layers(self._cache), _layers(cache), strict=True)
            cache = _cache([(_stack(old[0], new[0], 2), _stack(old[1], new[1], 2)) for old, new in pairs])
            mask, logits = _stack(self._mask, mask, 1), torch.cat([self.logits, logits])
        self._cache, self._mask, self.logits = cache, mask, logits
        return cached

    def keep(self, rows: list[int]) -> None:
        if not rows:
            self.clear()
        elif len(rows) < len(self._mask):
            self._cache.reorder_cache(torch.tensor(rows))
            self._mask = self._mask[rows]
            if self.spliceable and (padding := int((self._mask.sum(0) == 0).sum())):
                self._mask = self._mask[:, padding:]
                self._cache = _cache(_cut(_layers(self._cache), slice(padding, None)))

    def advance(self, tokens: list[int]) -> None:
        self._mask = pad(self._mask, (0, 1), value=1)
        self.logits, self._cache = self._forward(torch.tensor(tokens)[:, None], self._mask, self._cache)

    def _forward(self, tokens: Any, mask: Any, cache: Any) -> tuple[Any, Any]:
        device = self._network.device
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        output = self._network(
            input_ids=tokens.to(device),
            attention_mask=mask.to(device),
            position_ids=positions.to(device),
            past_key_values=cache,
            use_cache=True,
            **self._last_only,
        )
        return output.logits[:, -1].float().cpu(), output.past_key_values


def _shared(first: Any, second: Any) -> int:
    return int((first[: len(second)] == second[: len(first)]).cumprod(0).sum())


def _layers(cache: Any) -> Layers:
    return [(layer.keys, layer.values) for layer in cache.layers]


def _cut(layers: Layers, positions: slice) -> Layers:
    return [(keys[:, :, positions], values[:, :, positions]) for keys, values in layers]


def _cache(layers: Layers) -> Any:
    cache = DynamicCache()  # With no config, sliding layers keep every position too. The mask applies their window.
    for index, (keys, values) in enumerate(layers):
        cache.update(keys, values, index)
    return cache


def _stack(upper: Any, lower: Any, along: int) -> Any:
    """Puts rows beneath rows, padding the shorter on the left of the dimension `along`."""
    width = max(upper.shape[along], lower.shape[along])
    later = (0, 0) * (upper.dim() - 1 - along)
    return torch.cat([pad(rows, (*later, width - rows.shape[along], 0)) for rows in (upper, lower)])
