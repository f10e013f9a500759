import asyncio
import os
import threading

import pytest

from scenario.core import loop
from scenario.errors import SimulationError
from tests.models.asking import python


async def thread_name():
    return threading.current_thread().name


def test_run_blocks_inside_a_running_loop_and_hop_awaits():
    async def both():
        return loop.run(thread_name()), await loop.hop(thread_name()), await loop.hop(loop.hop(thread_name()))

    assert asyncio.run(both()) == ("scenario-io",) * 3


def test_blocking_on_the_loop_itself_is_an_error_not_a_deadlock():
    async def nested():
        return loop.run(thread_name())

    with pytest.raises(SimulationError, match="await its async form"):
        loop.run(nested())


def test_cancellation_passes_through_a_hop():
    started, cancelled = threading.Event(), threading.Event()

    async def forever():
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    async def cancel():
        task = asyncio.create_task(loop.hop(forever()))
        await asyncio.to_thread(started.wait)
        task.cancel()

    asyncio.run(cancel())
    assert cancelled.wait(20)


def test_the_loop_outlives_a_coroutine_that_exits():
    async def leave():
        raise SystemExit(3)

    with pytest.raises(SystemExit):
        loop.run(leave())
    assert loop.run(thread_name()) == "scenario-io"


def test_ctrl_c_cancels_the_coroutine():
    script = """
import asyncio, os, signal, threading
from scenario.core import loop
signal.signal(signal.SIGINT, signal.default_int_handler)
cancelled = threading.Event()
async def forever():
    try:
        await asyncio.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)
        await asyncio.Event().wait()
    finally:
        cancelled.set()
try:
    loop.run(forever())
except KeyboardInterrupt:
    print(cancelled.wait(20))
"""
    assert python(script) == "True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_model_serves_both_sides_of_a_fork_and_exits_in_silence_unclosed(server):
    script = """
import os, sys
from scenario.models import world_model
from tests.models.asking import ask
model = world_model(sys.argv[1], retries=0, timeout=20)
ask(model)
if os.fork() == 0:
    print("child", ask(model).text, flush=True)
    os._exit(0)
os.wait()
print("parent", ask(model).text)
"""
    assert python(script, server.url) == "child ok\nparent ok"
