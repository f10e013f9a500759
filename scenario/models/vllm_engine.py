"""vLLM's async engine, in this process."""

from __future__ import annotations

import asyncio
import dataclasses
import itertools
import os
from collections.abc import Mapping
from typing import Any

from scenario import loop
from scenario.errors import SimulationError
from scenario.models.base import one_line, overflow
from scenario.models.escaping import escape, unescape
from scenario.models.local import LocalModel, load_failure, require
from scenario.models.messages import Completion, Request, Usage
from scenario.models.options import Sampling, engine_seed, is_agentworld, unknown_option

# vLLM logs to standard output, which is for data. Its own processes inherit these.
_ENVIRONMENT = {"VLLM_LOGGING_STREAM": "ext://sys.stderr", "VLLM_LOGGING_LEVEL": "WARNING"}
_EVERYWHERE = {"enable_prefix_caching": True, "disable_log_stats": True}
# A length of -1 is the longest window that the cache can hold.
_ON_CPU = {"enforce_eager": True, "dtype": "bfloat16", "kv_cache_memory_bytes": 2 << 30, "max_model_len": -1}
_AGENTWORLD = {"max_model_len": 262_144, "reasoning_parser": "qwen3", "language_model_only": True}
_START_ADVICE = "see its log above, and in a script make the model under `if __name__ == '__main__':`"


def engine_arguments(model: str, given: Mapping[str, Any], gpus: int | None) -> dict[str, Any]:
    """`gpus` is None where vLLM runs on the CPU."""
    arguments: dict[str, Any] = {"model": model, **_EVERYWHERE}
    if is_agentworld(model):
        arguments |= _AGENTWORLD
        arguments["trust_remote_code"] = model.startswith("Qwen/")  # anyone can publish under a similar name
        if not given.keys() & {"data_parallel_size", "pipeline_parallel_size"}:
            arguments["tensor_parallel_size"] = max(size for size in (1, 2, 4) if size <= (gpus or 1))
    return arguments | (_ON_CPU if gpus is None else {}) | dict(given)


class VllmModel(LocalModel):
    def __init__(self, model: str, options: Mapping[str, Any]) -> None:
        self._options = Sampling.read({key: options[key] for key in options if key in Sampling.model_fields})
        self.name = self._options.name or model
        require("vllm", "vllm")
        given = {key.replace("-", "_"): options[key] for key in options if key not in Sampling.model_fields}
        engine = _start(model, given)
        self._engines = [engine]
        """Emptied at the stop: an engine that is still referenced when Python exits prints an error."""
        self._pending: set[asyncio.Task[Any]] = set()
        self._settings = engine.model_config.get_diff_sampling_param() | self._options.settings(model)
        self._window: int = engine.model_config.max_model_len
        self._numbers = itertools.count()
        engines = self._engines
        self._own(lambda: engines.pop().shutdown())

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
        from vllm.renderers import ChatParams

        self._require_open()
        template = self._options.template_arguments(request.thinking)
        chat = ChatParams(chat_template_kwargs={"add_generation_prompt": True, **template})
        _, (prompt,) = await self._engines[0].renderer.render_chat_async([escape(request.messages)], chat)
        size = len(prompt["prompt_token_ids"])
        if size >= self._window:
            raise overflow(self.name, self._window, size)
        try:
            output = await self._sample(prompt, self._parameters(request, self._window - size), template)
        except (VLLMClientError, ValueError):
            if request.schema is None and request.regex is None:
                raise
            # A grammar that it cannot compile. The caller checks the reply in any case.
            free = dataclasses.replace(request, schema=None, regex=None)
            output = await self._sample(prompt, self._parameters(free, self._window - size), template)
        return self._completion(output, size)

    async def _sample(self, prompt: Any, parameters: Any, template: dict[str, bool]) -> Any:
        outputs = self._engines[0].generate(
            prompt, parameters, str(next(self._numbers)), reasoning_parser_kwargs={"chat_template_kwargs": template}
        )
        return [output async for output in outputs][-1]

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

    def _completion(self, output: Any, size: int) -> Completion:
        (choice,) = output.outputs
        usage = Usage(size, output.num_cached_tokens or 0, len(choice.token_ids))
        if choice.finish_reason in ("abort", "error"):
            raise SimulationError(f"vLLM abandoned a request to {self.name}: see its log on standard error.")
        cut_off = choice.finish_reason != "stop"
        if choice.finish_reason == "length" and usage.generated < self._options.max_tokens:
            raise overflow(self.name, self._window, size)
        return Completion(unescape(choice.text), cut_off=cut_off, usage=usage)


def _start(model: str, given: Mapping[str, Any]) -> Any:
    for variable, value in _ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # an engine binds itself to the loop that it is made in, and it must be ours
        return loop.in_thread(lambda: _start(model, given)).result()
    try:
        return _build(model, given)
    except SimulationError:
        raise
    except Exception as error:
        raise load_failure("vLLM", model, error, _START_ADVICE) from error


def _build(model: str, given: Mapping[str, Any]) -> Any:
    from vllm.engine.arg_utils import AsyncEngineArgs
    from vllm.platforms import current_platform
    from vllm.v1.engine.async_llm import AsyncLLM

    known = {field.name for field in dataclasses.fields(AsyncEngineArgs)}
    for name in sorted(given.keys() - known):
        ours = ", ".join(Sampling.model_fields)
        raise unknown_option(name, [*known, *Sampling.model_fields], f"it takes {ours} and vLLM's engine arguments")
    if not current_platform.device_type:
        raise SimulationError(f"vLLM found no device that it can run on: use a GPU, or the model hf:{model}.")
    gpus = None if current_platform.is_cpu() else current_platform.device_count()
    return AsyncLLM.from_engine_args(AsyncEngineArgs(**engine_arguments(model, given, gpus)))
