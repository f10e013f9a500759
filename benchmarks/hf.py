"""The `hf:` back end: tokens a second alone and in a batch, and the prefix cache's share of the prompt tokens.

Run it in an environment that has transformers: `python -m benchmarks.hf [NAME_OR_FOLDER]`.
"""

from __future__ import annotations

import argparse
import asyncio
import importlib.util
import time

import scenario
from benchmarks.engine import MAX_TOKENS, cached_share, play
from benchmarks.measuring import SMALL_MODEL, row, table
from scenario.models import Request

BATCH = 16


async def tokens_a_second(model: scenario.WorldModel, requests: int, at_once: int) -> float:
    stories = [
        Request([{"role": "user", "content": f"Tell a long story about {number + 2} sailors."}], seed=number)
        for number in range(requests)
    ]
    generated, start = 0, time.perf_counter()
    for first in range(0, requests, at_once):
        replies = await asyncio.gather(*map(model.complete, stories[first : first + at_once]))
        generated += sum(reply.usage.generated for reply in replies)
    return generated / (time.perf_counter() - start)


def main() -> None:
    import torch
    import transformers

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=SMALL_MODEL, help="a Hugging Face name or a folder")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--dtype", help="by default float32 on a CPU, and otherwise the checkpoint's")
    parser.add_argument("--episodes", type=int, default=16)
    given = parser.parse_args()
    options = {"device": given.device, "dtype": given.dtype, "max_tokens": MAX_TOKENS, "max_batch": BATCH}
    with scenario.world_model(f"hf:{given.model}", **options) as model:
        table("Measure", "Figure")
        row("Model", f"{given.model}, {given.dtype or 'default dtype'}")
        row("Device", torch.cuda.get_device_name(given.device) if given.device.startswith("cuda") else given.device)
        row("Versions", f"transformers {transformers.__version__}, torch {torch.__version__}")
        asyncio.run(tokens_a_second(model, 1, 1))  # the first request loads the kernels
        row("Tokens a second, alone", f"{asyncio.run(tokens_a_second(model, 3, 1)):.0f}")
        row(f"Tokens a second, {BATCH} at once", f"{asyncio.run(tokens_a_second(model, 2 * BATCH, BATCH)):.0f}")
        rate, traces = play(model, given.episodes, BATCH)
        row(f"Prompt tokens cached, {given.episodes} episodes of `mars_colony`", cached_share(traces, slice(None)))
        row("Episodes a second", f"{rate:.3f}")


if __name__ == "__main__":
    if importlib.util.find_spec("transformers") is None:
        raise SystemExit("Not run: this benchmark needs transformers in the environment.")
    main()
