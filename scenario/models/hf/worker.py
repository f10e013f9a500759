"""The thread that owns a transformers model. Requests join and leave its batch between tokens.

transformers 5.20 has two loops of its own, and neither does the job. `generate` admits no request until its whole batch
has ended, and is no faster. Continuous batching refuses recurrent layers, which Qwen-AgentWorld has, and has no seed
for each request. It also gave 51 tokens a second to this loop's 69 (SmolLM2-135M, 16 requests, one CPU core).
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

import torch

from scenario.core.wording import one_line
from scenario.errors import SimulationError
from scenario.models.base import closed_error, overflow
from scenario.models.control_tokens import escape
from scenario.models.hf.batch import Batch
from scenario.models.hf.sampler import Grammars, Sampler
from scenario.models.local import completion, opens_thinking
from scenario.models.messages import Completion, Request, Usage

if TYPE_CHECKING:
    from scenario.models.hf.engine import TransformersOptions

_NEUTRAL = {"temperature": 1.0, "top_p": 1.0, "top_k": 0}


@dataclass(eq=False, slots=True)
class _Row:
    future: Future[Completion]
    prompt: list[int]
    sampler: Sampler
    began_thinking: bool
    cached: int = 0
    reply: list[int] = field(default_factory=list)


class Worker:
    def __init__(
        self, name: str, network: Any, tokenizer: Any, options: TransformersOptions, settings: dict[str, Any]
    ) -> None:
        self._name, self._tokenizer, self._options = name, tokenizer, options
        own, config = network.generation_config, network.config.get_text_config()
        self._settings = _NEUTRAL | {key: getattr(own, key) for key in _NEUTRAL if getattr(own, key) is not None}
        self._settings |= settings
        endings = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        self._endings = [token for token in dict.fromkeys([tokenizer.eos_token_id, *endings]) if token is not None]
        self._window: int = options.max_model_len or getattr(config, "max_position_embeddings", None) or 2**31
        self._grammars = Grammars(tokenizer, config.vocab_size, self._endings)
        self._batch = Batch(network, options.prefix_cache_bytes)
        self._rows: list[_Row] = []
        self._waiting: SimpleQueue[tuple[Future[Completion], Request] | None] = SimpleQueue()
        self._stopped = False
        self._thread = threading.Thread(target=self._serve, name="scenario-transformers", daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> Future[Completion]:
        """The future is never marked as running, so it can be cancelled at any token."""
        future: Future[Completion] = Future()
        self._waiting.put((future, request))
        if self._stopped:  # the thread may have emptied the queue already
            _settle(future, closed_error(self._name))
        return future

    def stop(self) -> None:
        self._stopped = True
        self._waiting.put(None)  # wakes the thread
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _serve(self) -> None:
        while not self._stopped:
            try:
                with torch.inference_mode():
                    self._admit()
                    self._step()
            except Exception as error:
                for row in self._rows:
                    _settle(row.future, self._failure(error, "if memory ran out, lower the option `max_batch`"))
                self._rows = []
                self._batch.clear()
        for row in self._rows:
            _settle(row.future, closed_error(self._name))
        while not self._waiting.empty():
            if waiter := self._waiting.get():
                _settle(waiter[0], closed_error(self._name))
        del self._batch  # frees the weights

    def _failure(self, error: Exception, advice: str) -> SimulationError:
        failure = SimulationError(f"transformers failed to run {self._name} ({one_line(error)}): {advice}.")
        failure.__cause__ = error
        return failure

    def _admit(self) -> None:
        if self._batch.spliceable:
            for row in self._arrivals():
                self._join(row)
        elif not self._rows and (prompts := [row.prompt for row in self._arrivals()]):
            self._batch.start(prompts)

    def _join(self, row: _Row) -> None:
        cached = self._batch.join(row.prompt, lambda: row.future.cancelled() or self._stopped)
        if cached is None:
            _settle(self._rows.pop().future, closed_error(self._name))
        else:
            row.cached = cached

    def _arrivals(self) -> Iterator[_Row]:
        """Adds waiting requests to the rows while there is room. With no rows, it waits for a request."""
        while len(self._rows) < self._options.max_batch and not (self._rows and self._waiting.empty()):
            if self._stopped or (waiter := self._waiting.get()) is None:
                return
            future, request = waiter
            try:
                if not future.cancelled():
                    self._rows.append(self._prepare(future, request))
                    yield self._rows[-1]
            except SimulationError as error:
                _settle(future, error)
            except Exception as error:
                _settle(future, self._failure(error, "check that its chat template accepts a system message"))

    def _prepare(self, future: Future[Completion], request: Request) -> _Row:
        matcher = self._grammars.matcher(request)
        # A grammar holds from the first token, which leaves no place for thinking.
        template = self._options.template_arguments(request.thinking and matcher is None)
        messages = escape(request.messages)
        text = self._tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False, **template)
        prompt = self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        if len(prompt) >= self._window:
            raise overflow(self._name, self._window, len(prompt))
        return _Row(future, prompt, Sampler(request, self._settings, matcher), matcher is None and opens_thinking(text))

    def _step(self) -> None:
        for index, row in enumerate(self._rows):
            row.reply.append(row.sampler.pick(self._batch.logits[index]))
            if outcome := self._outcome(row):
                _settle(row.future, outcome)
        going = [index for index, row in enumerate(self._rows) if not row.future.done()]
        self._rows = [self._rows[index] for index in going]
        self._batch.keep(going)
        if going:
            self._batch.advance([row.reply[-1] for row in self._rows])

    def _outcome(self, row: _Row) -> Completion | SimulationError | None:
        ended = row.reply[-1] in self._endings
        if ended or len(row.reply) >= self._options.max_tokens:
            text = self._tokenizer.decode(row.reply[: -1 if ended else None], skip_special_tokens=True)
            usage = Usage(len(row.prompt), row.cached, len(row.reply))
            return completion(text, row.began_thinking, not ended or row.sampler.broken, usage)
        if len(row.prompt) + len(row.reply) >= self._window:
            return overflow(self._name, self._window, len(row.prompt))
        return None


def _settle(future: Future[Completion], outcome: Completion | SimulationError) -> None:
    with contextlib.suppress(InvalidStateError):  # its caller has cancelled it
        if isinstance(outcome, Completion):
            future.set_result(outcome)
        else:
            future.set_exception(outcome)
