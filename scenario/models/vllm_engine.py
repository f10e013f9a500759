"""vLLM's async engine, in this process."""

from __future__ import annotations

import asyncio
import dataclasses
import itertools
import os
from collections.abc import Mapping
from typing import Any

from scenario.core import loop
from scenario.core.wording import one_line
from scenario.errors import SimulationError
from scenario.models.base import overflow
from scenario.models.control_tokens import escape
from scenario.models.local import LocalModel, completion, load_failure, opens_thinking, require
from scenario.models.messages import Completion, Request, Usage
from scenario.models.options import Sampling, engine_seed, is_agentworld, unknown_option

# vLLM logs to standard output, which is for data. It and its processes read these as they start.
_ENVIRONMENT = {"VLLM_LOGGING_STREAM": "ext://sys.stderr", "VLLM_LOGGING_LEVEL": "WARNING"}
_EVERYWHERE = {
    "enable_prefix_caching": True,
    "disable_log_stats": True,
    "use_tqdm_on_load": False,
    # Given free whitespace in JSON, a model can write nothing else until its cap.
    "structured_outputs_config": {"backend": "guidance", "disable_any_whitespace": True},
}
# A length of -1 is the longest window that the cache can hold.
_ON_CPU = {"enforce_eager": True, "dtype": "bfloat16", "kv_cache_memory_bytes": 2 << 30, "max_model_len": -1}
_AGENTWORLD = {"max_model_len": 262_144, "reasoning_parser": "qwen3", "language_model_only": True}
_STOP_SECONDS = 20
_START_ADVICE = "see vLLM's log on standard error. A script must load the model under `if __name__ == '__main__':`"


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
        self._engine = engine = _start(model, given)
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


def _start(model: str, given: Mapping[str, Any]) -> Any:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # an engine binds itself to the loop that it is made in, and it must be ours
        return loop.in_thread(lambda: _start(model, given)).result()
    added = {variable: value for variable, value in _ENVIRONMENT.items() if variable not in os.environ}
    os.environ.update(added)
    try:
        return _build(model, given)
    except SimulationError:
        raise
    except Exception as error:
        raise load_failure("vLLM", model, error, _START_ADVICE) from error
    finally:
        for variable in added:
            os.environ.pop(variable, None)


def _build(model: str, given: Mapping[str, Any]) -> Any:
    from vllm.config import StructuredOutputsConfig
    from vllm.engine.arg_utils import AsyncEngineArgs
    from vllm.platforms import current_platform
    from vllm.v1.engine.async_llm import AsyncLLM

    known = {field.name for field in dataclasses.fields(AsyncEngineArgs)}
    for name in sorted(given.keys() - known):
        advice = f"the options are {', '.join(Sampling.model_fields)} and vLLM's engine arguments"
        raise unknown_option(name, [*known, *Sampling.model_fields], advice)
    if not current_platform.device_type:
        raise SimulationError(f"vLLM found no device that it can run on: use a GPU, or use hf:{model} instead.")
    gpus = None if current_platform.is_cpu() else current_platform.device_count()
    arguments = engine_arguments(model, given, gpus)
    if isinstance(grammars := arguments["structured_outputs_config"], dict):
        arguments["structured_outputs_config"] = StructuredOutputsConfig(**grammars)
    return AsyncLLM.from_engine_args(AsyncEngineArgs(**arguments))
