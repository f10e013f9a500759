"""Model calls and uncached tokens an episode, beside `control="prompted"` with no sharing.

The same actions are played in each mode. A stand-in model answers at once and with no thinking, and a simulated prefix
cache that never evicts counts SmolLM2's tokens. So the figures are what the runtime sends, not what a model adds.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

import scenario
from benchmarks.measuring import EXAMPLES, SMALL_MODEL, row, table
from benchmarks.standins import believable, wander
from scenario.api.inner import program_of
from scenario.core.functions import functions_in
from scenario.models import Completion, Request

SEEDS, GROUP = range(8), 8
TOKENIZER = Tokenizer.from_pretrained(SMALL_MODEL)


@lru_cache(maxsize=4096)
def tokens_of(text: str) -> list[int]:
    return list(TOKENIZER.encode(text).ids)


class Meter(scenario.WorldModel):
    def __init__(self, reply: Callable[[Request], str], block: int = 16) -> None:
        self.reply, self.block = reply, block
        self.calls = self.uncached = self.prompt = self.cached = 0
        self._blocks: set[int] = set()

    async def complete(self, request: Request) -> Completion:
        texts = (f"<|im_start|>{message['role']}\n{message['content']}<|im_end|>\n" for message in request.messages)
        prompt = [token for text in texts for token in tokens_of(text)]
        prefix = cached = 0
        for start in range(0, len(prompt) - self.block, self.block):
            prefix = hash((prefix, *prompt[start : start + self.block]))
            cached += self.block * (prefix in self._blocks)
            self._blocks.add(prefix)
        text = self.reply(request)
        self.calls, self.prompt, self.cached = self.calls + 1, self.prompt + len(prompt), self.cached + cached
        self.uncached += len(prompt) - cached + len(tokens_of(text))
        return Completion(text)


def cost(loaded: scenario.Scenario, traces: list[scenario.Trace], prompted: bool, share: bool) -> tuple[float, float]:
    observation = ""

    def reply(request: Request) -> str:
        # A prompted model is credited with the right observation, every time.
        is_turn = prompted and request.purpose == "simulate"
        return (
            f"<predicted_observation>{observation or '(empty)'}</predicted_observation>"
            if is_turn
            else believable(loaded, request)
        )

    meter = Meter(reply)
    for trace in traces:
        env = loaded.env(meter, control="prompted" if prompted else "enforced", share=share)
        env.reset(trace.seed)
        for turn in trace.turns:
            observation = turn.observation
            if not env.done:
                env.step(turn.action)
        if not env.done:
            env.submit(trace.reply)
    return meter.calls / len(traces), meter.uncached / len(traces)


def measure(path: Path, loaded: scenario.Scenario) -> None:
    model = Meter(lambda request: believable(loaded, request))
    traces = [wander(loaded.env(model), seed, member) for seed in SEEDS for member in range(GROUP)]
    distinct = len({(trace.seed, str([turn.action for turn in trace.turns])) for trace in traces})
    calls, tokens = cost(loaded, traces, prompted=True, share=False)
    cells = [f"{calls:.1f}", f"{tokens:,.0f}"]
    for share in (False, True):
        ours = cost(loaded, traces, prompted=False, share=share)
        cells += [
            f"{own:,.{digits}f}" + (f" ({theirs / own:.1f}×)" if own else "")
            for own, theirs, digits in zip(ours, (calls, tokens), (1, 0), strict=True)
        ]
    row(f"`{path.stem}`", loaded.domain, f"{distinct}/{len(traces)}", *cells)


if __name__ == "__main__":
    table(
        "Example",
        "Domain",
        "Distinct",
        "Prompted: calls",
        "tokens",
        "Unshared: calls",
        "tokens",
        "Shared: calls",
        "tokens",
    )
    for file in [EXAMPLES / f"{name}.scn" for name in sys.argv[1:]] or sorted(EXAMPLES.glob("*.scn")):
        externs = program_of(scenario.load(file)).externs
        measure(file, scenario.load(file, functions=functions_in(EXAMPLES / "functions.py", externs)))
