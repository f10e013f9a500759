"""The options that every engine and server takes, and the settings that known models need."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from scenario.errors import SimulationError
from scenario.models.messages import Request

_AGENTWORLD = re.compile("qwen-agentworld", re.IGNORECASE)
_ITS_ARCHITECTURE = re.compile("qwen3_5_?moe", re.IGNORECASE)
AGENTWORLD_SAMPLING = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}


@lru_cache(maxsize=32)
def is_agentworld(name: str) -> bool:
    """Also true of a copy that keeps the name, and of a folder, under any name, with weights of its architecture."""
    try:
        config = Path(name, "config.json").read_text("utf-8", "replace")
    except (OSError, ValueError):
        config = ""
    return bool(_AGENTWORLD.search(name) or _AGENTWORLD.search(config) or _ITS_ARCHITECTURE.search(config))


def unknown_option(name: str, known: Iterable[str], otherwise: str) -> SimulationError:
    near = difflib.get_close_matches(name, known, n=1, cutoff=0.7)
    advice = f"did you mean `{near[0]}`?" if near else f"{otherwise}."
    return SimulationError(f"This model has no option `{name}`: {advice}")


class Options(BaseModel):
    # Options can come from a command line, where `name=7` arrives as a number and `max_tokens=64` may be text.
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        for name in sorted(given.keys() - cls.model_fields.keys()):
            raise unknown_option(name, cls.model_fields, f"it takes {', '.join(sorted(cls.model_fields))}")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
        # Raised out here because pydantic's error holds the value, which may be a key.
        reason = fault["msg"].replace("Input should", "it should")
        raise SimulationError(f"The model option `{fault['loc'][0]}` is wrong: {reason}.")


class Sampling(Options):
    """An option left as None takes the model's own default."""

    name: str | None = Field(None, min_length=1)
    max_tokens: int = Field(32_768, ge=1)
    thinking: bool | None = None
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=-1)

    def chosen(self) -> dict[str, Any]:
        """The sampling settings that the user gave."""
        return {key: value for key in AGENTWORLD_SAMPLING if (value := getattr(self, key)) is not None}

    def settings(self, model: str) -> dict[str, Any]:
        return (AGENTWORLD_SAMPLING if is_agentworld(model) else {}) | self.chosen()

    def template_arguments(self, may_think: bool) -> dict[str, bool]:
        thinking = self.thinking if may_think else False
        return {} if thinking is None else {"enable_thinking": thinking}


def engine_seed(request: Request) -> int | None:
    """Some engines hold a seed in 32 signed bits."""
    return None if request.seed is None else request.seed % 2**31
