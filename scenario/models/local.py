"""What the engines that run on this machine have in common."""

from __future__ import annotations

import atexit
import importlib.util
import os
import weakref
from collections.abc import Callable

from scenario.core.wording import one_line
from scenario.errors import SimulationError
from scenario.models.base import WorldModel
from scenario.models.control_tokens import unescape
from scenario.models.messages import Completion, Usage


class LocalModel(WorldModel):
    def _own(self, stop: Callable[[], None]) -> None:
        """Has `stop` called once: at `close`, when the model is collected, or at exit. It must not hold the model."""
        self._pid = os.getpid()
        self._stop = weakref.finalize(self, _in_process, self._pid, stop)
        # Registered last, so it runs first: before the loop and multiprocessing wind down.
        atexit.register(self._stop)

    def close(self) -> None:
        super().close()
        self._stop()
        atexit.unregister(self._stop)

    def _require_open(self) -> None:
        super()._require_open()
        if os.getpid() != self._pid:
            raise self._confined()

    def __reduce__(self) -> str:
        raise self._confined()

    def _confined(self) -> SimulationError:
        return SimulationError(
            f"The model {self.name} cannot be used outside the process that loaded it: "
            "run it as a server, such as `vllm serve`, and give other processes its URL."
        )


def _in_process(pid: int, stop: Callable[[], None]) -> None:
    if os.getpid() == pid:
        stop()


def opens_thinking(prompt: str) -> bool:
    return prompt.rstrip().endswith("<think>")


def completion(text: str, began_thinking: bool, cut_off: bool, usage: Usage) -> Completion:
    """If the chat template wrote `<think>` and the model never closes it, the whole text is thinking."""
    text = unescape(text)
    if began_thinking and "</think>" not in text:
        return Completion("", text, cut_off, usage)
    return Completion(text, "", cut_off, usage)


def require(extra: str, *packages: str) -> None:
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise SimulationError(f"This model needs the package {package}: run pip install 'scenarist[{extra}]'.")


def load_failure(engine: str, name: str, error: Exception, advice: str) -> SimulationError:
    text = str(error)
    absent = ("not a valid model identifier", "Invalid repository ID", "Repo id must", "couldn't connect", "gated repo")
    if isinstance(error, OSError) or any(sign in text for sign in absent):
        advice = "give a folder or a Hugging Face name that exists and that you have access to"
    return SimulationError(f"{engine} could not load {name} ({one_line(error, 300)}): {advice}.")
