"""Starts vLLM's engine with arguments that suit the model and the device, or says why it cannot start."""

from __future__ import annotations

import asyncio
import dataclasses
import json
import os
import re
import tempfile
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from scenario.core import loop
from scenario.errors import SimulationError
from scenario.models.local import load_failure
from scenario.models.options import Sampling, is_agentworld, unknown_option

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
_AGENTWORLD = {
    "max_model_len": -1,
    "reasoning_parser": "qwen3",
    "language_model_only": True,
    "max_num_batched_tokens": 8192,
}
# Estimates for Qwen-AgentWorld: its weights and activations, and how many sequences' recurrent states fit in the rest.
_AGENTWORLD_GIB, _SEQUENCES_A_GIB, _USABLE = 68, 12, 0.9

_TOO_MANY_SEQUENCES = re.compile(r"lower max_num_seqs to at most (\d+)")
_RAISED = re.compile(r"^[\w.]*(?:Error|Exception): (.+)", re.MULTILINE)
_ADVICE = {
    "out of memory|free memory|available memory|kv cache|cache blocks": (
        "free the device, use more of them with `tensor_parallel_size`, or change `gpu_memory_utilization` or "
        "`max_model_len`"
    ),
    # The engine's process died before it could log anything, as it does when it runs the script again.
    "engine core initialization failed": (
        "see vLLM's log on standard error. If this is a script, load the model under `if __name__ == '__main__':`"
    ),
    "": "see vLLM's log on standard error",
}


def engine_arguments(model: str, given: Mapping[str, Any], gpus: int | None, gib: float = 80) -> dict[str, Any]:
    """`gpus` is None where vLLM runs on the CPU, and `gib` is the memory of each."""
    arguments: dict[str, Any] = {"model": model, **_EVERYWHERE}
    if is_agentworld(model):
        arguments |= _AGENTWORLD
        arguments["trust_remote_code"] = model.startswith("Qwen/")  # anyone can publish under a similar name
        if not given.keys() & {"data_parallel_size", "pipeline_parallel_size"}:
            arguments["tensor_parallel_size"] = max(size for size in (1, 2, 4) if size <= (gpus or 1))
        spare = _USABLE * gib * {**arguments, **given}.get("tensor_parallel_size", 1) - _AGENTWORLD_GIB
        arguments["max_num_seqs"] = min(max(int(spare * _SEQUENCES_A_GIB), 32), 1024)
    return arguments | (_ON_CPU if gpus is None else {}) | dict(given)


def start(model: str, given: Mapping[str, Any]) -> Any:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # an engine binds itself to the loop that it is made in, and it must be ours
        return loop.in_thread(lambda: start(model, given)).result()
    added = {variable: value for variable, value in _ENVIRONMENT.items() if variable not in os.environ}
    os.environ.update(added)
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            return _start_logged(model, given, Path(folder, "errors.log"))
    finally:
        for variable in added:
            os.environ.pop(variable, None)


def _start_logged(model: str, given: Mapping[str, Any], log: Path) -> Any:
    try:
        return _build(model, given, log)
    except SimulationError:
        raise
    except Exception as error:
        # What the engine's own processes raised reaches us only through their log.
        logged = _RAISED.search(log.read_text("utf-8", "replace")) if log.exists() else None
        cause = RuntimeError(logged[1]) if logged else error
        if (most := _TOO_MANY_SEQUENCES.search(str(cause))) is None or "max_num_seqs" in given:
            advice = next(text for signs, text in _ADVICE.items() if re.search(signs, str(cause), re.IGNORECASE))
            raise load_failure("vLLM", model, cause, advice) from error
    # A hybrid model's cache limits its batch, and only a start can measure that.
    return _start_logged(model, {**given, "max_num_seqs": int(most[1])}, log.with_name("again.log"))


def _also_logging_to(log: Path) -> Any:
    """vLLM's usual logging, with its errors copied to a file. None if the user has configured its logging."""
    from vllm.config import LoggingConfig
    from vllm.logger import DEFAULT_LOGGING_CONFIG

    usual = LoggingConfig()
    if usual.pylogging_config_file or not usual.configure_logging:
        return None
    config = deepcopy(DEFAULT_LOGGING_CONFIG)
    config["handlers"]["vllm"] |= {"stream": os.environ["VLLM_LOGGING_STREAM"], "level": usual.log_level}
    config["handlers"]["errors"] = {"class": "logging.FileHandler", "filename": str(log), "level": "ERROR"}
    config["loggers"]["vllm"] |= {"handlers": ["vllm", "errors"], "level": usual.log_level}
    log.with_suffix(".json").write_text(json.dumps(config), "utf-8")
    return LoggingConfig(pylogging_config_file=str(log.with_suffix(".json")))


def _build(model: str, given: Mapping[str, Any], log: Path) -> Any:
    from vllm.config import StructuredOutputsConfig
    from vllm.engine.arg_utils import AsyncEngineArgs
    from vllm.platforms import current_platform
    from vllm.usage.usage_lib import UsageContext
    from vllm.v1.engine.async_llm import AsyncLLM

    known = {field.name for field in dataclasses.fields(AsyncEngineArgs)}
    for name in sorted(given.keys() - known):
        advice = f"the options are {', '.join(Sampling.model_fields)} and vLLM's engine arguments"
        raise unknown_option(name, [*known, *Sampling.model_fields], advice)
    if not current_platform.device_type:
        raise SimulationError(f"vLLM found no device that it can run on: use a GPU, or use hf:{model} instead.")
    if current_platform.is_cpu():
        arguments = engine_arguments(model, given, None)
    else:
        gib = current_platform.get_device_total_memory() / 2**30
        arguments = engine_arguments(model, given, current_platform.device_count(), gib)
    arguments.setdefault("logging_config", _also_logging_to(log))
    if isinstance(grammars := arguments["structured_outputs_config"], dict):
        arguments["structured_outputs_config"] = StructuredOutputsConfig(**grammars)
    # With no usage context, the engine runs at most 128 sequences and 2,048 tokens at once, whatever the device.
    return AsyncLLM.from_engine_args(AsyncEngineArgs(**arguments), usage_context=UsageContext.LLM_CLASS)
