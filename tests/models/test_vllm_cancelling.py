"""The vLLM back end over an engine that never answers."""

import asyncio

import pytest

from scenario.errors import SimulationError
from scenario.models.messages import Request
from scenario.models.vllm_engine import VllmModel


class Stalled(VllmModel):
    def __init__(self):
        self._pending = set()
        self._own(lambda: None)

    async def _generate(self, request):
        await asyncio.Event().wait()


@pytest.mark.parametrize(("given_up", "raised"), [(True, asyncio.CancelledError), (False, SimulationError)])
def test_closing_fails_only_the_requests_that_someone_awaits(given_up, raised):
    async def stop():
        model = Stalled()
        request = asyncio.create_task(model._complete(Request([])))
        await asyncio.sleep(0)
        if given_up:  # As Ctrl+C does. Nobody would look at an error, so asyncio would print its traceback.
            request.cancel()
        model.close()
        with pytest.raises(raised):
            await request

    asyncio.run(stop())
