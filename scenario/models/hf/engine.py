"""transformers as a model, on the best device there is."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field

from scenario.errors import SimulationError
from scenario.models.local import LocalModel, load_failure, require
from scenario.models.messages import Completion, Request
from scenario.models.options import Sampling


class TransformersOptions(Sampling):
    device: str | None = None
    dtype: str | None = None
    revision: str | None = None
    trust_remote_code: bool = False
    max_model_len: int | None = Field(None, ge=2)
    max_batch: int = Field(16, ge=1)
    prefix_cache_bytes: int = Field(1 << 30, ge=0)


class TransformersModel(LocalModel):
    def __init__(self, model: str, options: Mapping[str, Any]) -> None:
        chosen = TransformersOptions.read(options)
        self.name = chosen.name or model
        require("transformers", "torch", "transformers")
        try:
            from scenario.models.hf.worker import Worker

            with _no_progress_bars():
                network, tokenizer = _load(model, chosen)
            self._worker = Worker(self.name, network, tokenizer, chosen, chosen.settings(model))
        except SimulationError:
            raise
        except Exception as error:
            raise load_failure("transformers", model, error, "check the model's name and options") from error
        self._own(self._worker.stop)

    async def complete(self, request: Request) -> Completion:
        self._require_open()
        return await asyncio.wrap_future(self._worker.submit(request))


def _load(model: str, options: TransformersOptions) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    best = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    device = options.device or best
    source = {"revision": options.revision, "trust_remote_code": options.trust_remote_code}
    tokenizer = AutoTokenizer.from_pretrained(model, **source)
    if not tokenizer.chat_template:
        raise SimulationError(f"The model {model} has no chat template: use an instruction-tuned model.")
    # Most CPUs are slow in 16 bits, and rounding in 16 bits lets a reused prefix change the reply.
    dtype = options.dtype or ("float32" if device == "cpu" else "auto")
    if device == "auto" or (options.device is None and torch.cuda.device_count() > 1):
        return AutoModelForCausalLM.from_pretrained(model, dtype=dtype, device_map="auto", **source), tokenizer
    return AutoModelForCausalLM.from_pretrained(model, dtype=dtype, **source).to(device), tokenizer


@contextlib.contextmanager
def _no_progress_bars() -> Iterator[None]:
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()
