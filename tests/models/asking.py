import asyncio
import subprocess
import sys
import time
from pathlib import Path

from scenario.core import loop
from scenario.models import Request


def request(text="hi", **fields):
    return Request([{"role": "user", "content": text}], **fields)


def ask(model, text="hi", **fields):
    return loop.run(model.complete(request(text, **fields)))


def ask_all(model, requests):
    async def together():
        return await asyncio.gather(*map(model.complete, requests), return_exceptions=True)

    return loop.run(together())


def echo(body):
    return body["messages"][-1]["content"]


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def python(script, *arguments):
    """Runs a script that must succeed in silence, and returns what it printed."""
    command = [sys.executable, "-X", "dev", "-W", "ignore:This process:DeprecationWarning", "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=Path(__file__).parents[3])
    complaints = [line for line in done.stderr.splitlines() if not line.startswith("Executing <")]  # a slow callback
    assert (done.returncode, complaints) == (0, [])
    return done.stdout.strip()
