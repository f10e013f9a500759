"""Model back ends. Each is imported only when a spec asks for it."""

from __future__ import annotations

import inspect
import os
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, cast

from scenario.core.functions import function_named
from scenario.errors import ContextOverflow, SimulationError
from scenario.models.base import WorldModel
from scenario.models.function import FunctionModel, ModelFunction
from scenario.models.messages import Completion, Request, Usage
from scenario_compiler.core.registry import PluginError, Registry

__all__ = ["Completion", "ContextOverflow", "Request", "Usage", "WorldModel", "world_model"]

ModelSpec: TypeAlias = str | Sequence[str] | ModelFunction | WorldModel

_FORMS = (
    "vllm:NAME, hf:NAME, a server's URL such as http://localhost:8000/v1, a list of URLs, FILE.py:NAME, or a function"
)


def _back_end(name: str, make: Any) -> Callable[[str, dict[str, Any]], WorldModel]:
    if not (isinstance(make, type) and issubclass(make, WorldModel)):
        raise TypeError("it is not a subclass of scenario.WorldModel")
    return cast(Callable[[str, dict[str, Any]], WorldModel], make)


_ENGINES = Registry("scenario.models", "model back end", _back_end)


def world_model(spec: ModelSpec, **options: Any) -> WorldModel:
    """Makes a model. Close it, or use it in a `with` block, to free its engine or connections.

    Args:
        spec: `"vllm:NAME"`, `"hf:NAME"`, a plug-in's `"BACKEND:NAME"`, the URL of an OpenAI-compatible server, a list
            of URLs, a function (plain or async) from chat messages to text, or `"FILE.py:NAME"` for such a function in
            a file. A `WorldModel` is returned as it is.
        **options: `name`, `max_tokens`, `thinking`, `temperature`, `top_p`, `top_k`, and the back end's own, which
            docs/models.md lists. A function takes only `name`.

    Returns:
        The model. No server is contacted until a request needs it.

    Raises:
        SimulationError: The spec names no model, an option is unknown, or the engine cannot start.

    Example:
        >>> import scenario
        >>> with scenario.world_model(lambda messages: "42 files", name="fixed") as model:
        ...     model.name
        'fixed'
    """
    if isinstance(spec, WorldModel):
        if options:
            raise SimulationError(f"The model {spec.name} is already made: give {', '.join(options)} when you make it.")
        return spec
    if callable(spec):
        return FunctionModel(spec, **options)
    if engine := _engine_of(spec):
        name = str(spec).partition(":")[2].strip()
        if not name:
            raise SimulationError(f"Name a model after `{engine}:`, as in {engine}:Qwen/Qwen-AgentWorld-35B-A3B.")
        try:
            make = _ENGINES[engine]
        except PluginError as error:
            raise SimulationError(f"There is no model: {error}.") from error
        return make(name, options)
    if function := function_named(spec):
        return FunctionModel(function, **{"name": function.name, **options})
    from scenario.models.openai_chat import ServerModel

    return ServerModel(_urls(spec), options)


def _engine_of(spec: object) -> str | None:
    """The back end that a spec names before its colon."""
    engine = spec.strip().partition(":")[0] if isinstance(spec, str) else "http"
    return engine if engine.lower() not in ("http", "https") and engine in _ENGINES else None


def _urls(spec: object) -> list[str]:
    parts = spec.split(",") if isinstance(spec, str) else spec
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        raise SimulationError(f"A model cannot be made from this {type(spec).__name__}: give {_FORMS}.")
    urls = [part.strip() for part in parts if part.strip()]
    if not urls or not all(url.lower().startswith(("http://", "https://")) for url in urls):
        # What looks like an address may hold a key, so only a plain name is repeated.
        shown = repr(spec) if isinstance(spec, str) and not set(spec) & set("@?=") else "That"
        raise SimulationError(f"{shown} names no model: give {_FORMS}.")
    return urls


_KEPT = 8
_lock = threading.RLock()
_live: weakref.WeakValueDictionary[Hashable, WorldModel] = weakref.WeakValueDictionary()
_recent: dict[Hashable, WorldModel] = {}


def shared_model(spec: ModelSpec) -> WorldModel:
    """The one live model for this spec. It lasts while anyone holds it, or it is among the last few asked for."""
    if isinstance(spec, WorldModel):
        return spec
    key = _identity(spec)
    with _lock:
        model = _live.get(key)
        if model is None or model.closed:
            model = _live[key] = world_model(spec)
        _recent.pop(key, None)
        _recent[key] = model
        if len(_recent) > _KEPT:
            del _recent[next(iter(_recent))]
        return model


def _identity(spec: object) -> Hashable:
    """An `id` is safe as a key here, since the model that it finds keeps its function alive."""
    if inspect.ismethod(spec):
        return id(spec.__self__), id(spec.__func__)
    if callable(spec):
        return id(spec)
    if _engine_of(spec):
        return str(spec).strip()
    return function_named(spec) or tuple(_urls(spec))


def _new_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_lock)
