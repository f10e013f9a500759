"""vLLM's async engine, in this process."""

from __future__ import annotations

import asyncio
import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

from scenario.core import loop
from scenario.core.wording import one_line
from scenario.errors import SimulationError
from scenario.models.base import overflow
from scenario.models.control_tokens import escape
from scenario.models.local import LocalModel, completion, opens_thinking, require
from scenario.models.messages import Completion, Request, Usage
from scenario.models.options import Sampling, engine_seed
from scenario.models.vllm_start import start

_STOP_SECONDS = 20


class VllmModel(LocalModel):
    def __init__(self, model: str, options: Mapping[str, Any]) -> None:
        self._options = Sampling.read({key: options[key] for key in options if key in Sampling.model_fields})
        self.name = self._options.name or model
        require("vllm", "vllm")
        given = {key.replace("-", "_"): options[key] for key in options if key not in Sampling.model_fields}
        self._engine = engine = start(model, given)
        self._pending: set[asyncio.Task[Any]] = set()
        self._settings = engine.model_config.get_diff_sampling_param() | self._options.settings(model)
        self._window: int = engine.model_config.max_model_len
        self._parses_thinking = bool(engine.vllm_config.structured_outputs_config.reasoning_parser)
        self._numbers = itertools.count()
        self._own(lambda: _shut_down(engine))

    def close(self) -> None:
        self.closed = True
        for task in list(self._pending):  # a stopped engine would never answer them
            task.get_loop().call_soon_threadsafe(task.cancel)
        super().close()

    async def complete(self, request: Request) -> Completion:
        self._require_open()
        return await loop.hop(self._complete(request))

    async def _complete(self, request: Request) -> Completion:
        task = asyncio.create_task(self._generate(request))
        self._pending.add(task)
        try:
            return await task
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and not caller.cancelling():  # Else nobody would see the error.
                self._require_open()
            raise
        except SimulationError:
            raise
        except Exception as error:
            raise self._failure(error) from error
        finally:
            self._pending.discard(task)

    def _failure(self, error: Exception) -> SimulationError:
        if "maximum context length" in str(error) or "maximum model length" in str(error):
            return overflow(self.name, self._window)
        cause = one_line(error if str(error) else error.__cause__ or error)
        return SimulationError(f"vLLM failed to run {self.name} ({cause}): see its log on standard error.")

    async def _generate(self, request: Request) -> Completion:
        from vllm.exceptions import VLLMClientError

        self._require_open()
        try:
            return await self._sample(request)
        except (VLLMClientError, ValueError):
            if not _has_grammar(request):
                raise
        # Most likely a grammar that it cannot compile. The caller checks the reply in any case.
        return await self._sample(dataclasses.replace(request, schema=None, regex=None))

    async def _sample(self, request: Request) -> Completion:
        from vllm.renderers import ChatParams

        # Without a reasoning parser a grammar holds from the first token, which leaves no place for thinking.
        free = self._parses_thinking or not _has_grammar(request)
        template = self._options.template_arguments(request.thinking and free)
        chat = ChatParams(chat_template_kwargs={"add_generation_prompt": True, **template})
        renderer = self._engine.renderer
        _, (prompt,) = await renderer.render_chat_async([escape(request.messages)], chat)
        tokens = prompt["prompt_token_ids"]
        if len(tokens) >= self._window:
            raise overflow(self.name, self._window, len(tokens))
        parameters = self._parameters(request, self._window - len(tokens))
        outputs = self._engine.generate(
            prompt, parameters, str(next(self._numbers)), reasoning_parser_kwargs={"chat_template_kwargs": template}
        )
        began_thinking = free and opens_thinking(renderer.tokenizer.decode(tokens[-8:], skip_special_tokens=False))
        return self._completion([output async for output in outputs][-1], len(tokens), began_thinking)

    def _parameters(self, request: Request, room: int) -> Any:
        from vllm.sampling_params import RequestOutputKind, SamplingParams, StructuredOutputsParams

        grammar = None
        if request.schema is not None:
            grammar = StructuredOutputsParams(json=request.schema)
        elif request.regex is not None:
            grammar = StructuredOutputsParams(regex=request.regex)
        return SamplingParams(
            **self._settings | {"max_tokens": min(self._options.max_tokens, room)},
            seed=engine_seed(request),
            structured_outputs=grammar,
            output_kind=RequestOutputKind.FINAL_ONLY,
        )

    def _completion(self, output: Any, size: int, began_thinking: bool) -> Completion:
        (choice,) = output.outputs
        usage = Usage(size, output.num_cached_tokens or 0, len(choice.token_ids))
        if choice.finish_reason in ("abort", "error"):
            raise SimulationError(f"vLLM aborted a request to {self.name}: see its log on standard error.")
        cut_off = choice.finish_reason != "stop"
        if choice.finish_reason == "length" and usage.generated < self._options.max_tokens:
            raise overflow(self.name, self._window, size)
        return completion(choice.text, began_thinking, cut_off, usage)


def _has_grammar(request: Request) -> bool:
    return request.schema is not None or request.regex is not None


def _shut_down(engine: Any) -> None:
    engine.shutdown(timeout=_STOP_SECONDS)
    engine.shutdown = lambda: None  # its __del__ calls this again, which prints an error while Python exits
