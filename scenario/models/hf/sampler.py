"""Picks each request's next token, with its own seed and grammar, so that its batch does not change its reply."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping
from typing import Any

import torch

from scenario.models.messages import Request
from scenario.models.options import engine_seed

# Given free whitespace, a small model writes nothing else.
_JSON_STYLE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class Grammars:
    """Compiles schemas and patterns with llguidance, if it is installed."""

    def __init__(self, tokenizer: Any, vocabulary: int, endings: list[int]) -> None:
        self._arguments = (tokenizer, max(vocabulary, len(tokenizer)), endings)
        self._usable = bool(tokenizer.is_fast) and importlib.util.find_spec("llguidance") is not None
        self._tokenizer: Any = None

    def matcher(self, request: Request) -> Any:
        """None where there is no grammar, or it cannot be compiled: the caller checks the reply in any case."""
        if not self._usable or (request.schema is None and request.regex is None):
            return None
        guidance = importlib.import_module("llguidance")
        try:
            if self._tokenizer is None:  # it takes about a second
                self._tokenizer = importlib.import_module("llguidance.hf").from_tokenizer(*self._arguments)
            if request.schema is not None:
                grammar = guidance.LLMatcher.grammar_from_json_schema(request.schema, _JSON_STYLE)
            else:
                grammar = guidance.LLMatcher.grammar_from_regex(request.regex)
        except ValueError:
            return None
        matcher = guidance.LLMatcher(self._tokenizer, grammar, log_level=0)
        return None if matcher.is_error() else matcher


class Sampler:
    def __init__(self, request: Request, settings: Mapping[str, Any], matcher: Any) -> None:
        self._temperature, self._top_p, self._top_k = settings["temperature"], settings["top_p"], settings["top_k"]
        self._matcher = matcher
        self._generator = torch.Generator()
        if (seed := engine_seed(request)) is None:
            self._generator.seed()
        else:
            self._generator.manual_seed(seed)

    @property
    def broken(self) -> bool:
        """The grammar gave up part-way, and forces an end that the model did not choose."""
        return self._matcher is not None and bool(self._matcher.is_error())

    def pick(self, logits: Any) -> int:
        if self._matcher is None:
            return self._draw(logits)
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        token = self._draw(logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf))
        if not self._matcher.is_stopped():
            self._matcher.consume_token(token)
        return token

    def _draw(self, logits: Any) -> int:
        # transformers' logits warpers draw other tokens for the same seed, and sort the whole vocabulary. They took
        # 14 ms a token where this takes 0.4 (248,320 logits, `top_k` 20, `top_p` 0.95, one CPU core).
        if self._temperature < 1e-5:
            return int(logits.argmax())
        tokens = None
        if self._top_k > 0 or self._top_p < 1:
            logits, tokens = logits.topk(min(self._top_k, len(logits)) if self._top_k > 0 else len(logits))
        chances = torch.softmax(logits / self._temperature, dim=0)
        if self._top_p < 1:
            chances = chances.masked_fill(chances.cumsum(0) - chances >= self._top_p, 0)
        drawn = int(torch.multinomial(chances, 1, generator=self._generator))
        return drawn if tokens is None else int(tokens[drawn])
