"""Plays a job's episodes on Ray. Only the driver writes, so a batch that is played twice is still written once."""

from __future__ import annotations

import asyncio
import contextlib
import importlib.util
import itertools
import logging
import math
import os
from collections.abc import Generator, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from scenario.core import loop
from scenario.core.wording import one_line
from scenario.rollouts.jobs import Job, Played, Ticket, Tickets
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.rollouts.runner import Player

# A batch comes back whole, so its slowest episode holds the others' places.
_BATCH = 16
_RETRIES = 5
_FINISHED_AT_ONCE = 64
# The second is Ray's own switch for a cluster that stays on loopback, on any system.
_LOCAL = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


class Worker:
    """One for each CPU. It keeps its worlds, shared replies and connections from batch to batch."""

    def __init__(self) -> None:
        self._job: asyncio.Task[Job] | None = None

    async def play(self, stored: list[Any], tickets: list[Ticket], held: set[str]) -> list[Played] | ScenarioError:
        """Our own errors are returned, since Ray would wrap one that was raised in a traceback.

        `held` has the digests of the large files that the driver has written, which need not be sent again.
        """
        try:
            self._job = self._job or asyncio.create_task(_load(stored[0]))
            batch = await loop.hop(_play_batch(await asyncio.shield(self._job), tickets))
            return [played._replace(line=played.line.without(held)) for played in batch]
        except ScenarioError as error:
            return error


async def _load(stored: Any) -> Job:
    from ray import cloudpickle

    job: Job = cloudpickle.loads(await stored)
    await job.meet_servers()
    return job


async def _play_batch(job: Job, tickets: list[Ticket]) -> list[Played]:
    return await asyncio.gather(*map(job.play, tickets))


@contextlib.contextmanager
def on_ray(job: Job, address: str | None) -> Iterator[Player]:
    if importlib.util.find_spec("ray") is None:
        raise ScenarioError("A rollout on Ray needs ray, which is missing: pip install 'scenarist[ray]'.")
    pickled = _pickled(job)
    with joined(address):
        yield partial(_play, job, pickled)


@contextlib.contextmanager
def joined(address: str | None) -> Iterator[None]:
    """The cluster that this process has already joined, or the one at `address`, or else a new one on this machine."""
    import ray

    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            if address is None:
                _start_cluster(stack)
            else:
                _init(f"join the Ray cluster at {address}", address)
        yield


def _start_cluster(stack: contextlib.ExitStack) -> None:
    from ray._private import node, ray_constants

    stack.enter_context(patch.dict(os.environ, _LOCAL))
    stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))  # It is read when Ray is imported.
    # With the dashboard and usage statistics off, Ray's API server would still ask cloud metadata addresses where
    # it runs. No option stops that, and a rollout has no use for the server.
    with patch.object(node.Node, "start_api_server"):
        _init("start a Ray cluster", "local", include_dashboard=False)


def _init(aim: str, address: str, **options: Any) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except Exception as error:  # Ray raises a bare Exception when a node is slow to start.
        raise ScenarioError(f"Cannot {aim}: {one_line(error)}.") from None


def _pickled(job: Job) -> bytes:
    from ray import cloudpickle

    if any(server.holds_key for server in job.servers):
        raise ScenarioError("An API key is never sent to Ray's workers: put it in SCENARIO_API_KEY on every node.")
    try:
        return bytes(cloudpickle.dumps(job))
    except ScenarioError:
        raise
    except Exception as error:
        raise ScenarioError(f"The agent, the models and the `extern fn`s must pickle to run on Ray: {error}") from None


def _batches(job: Job, tickets: Tickets, size: int) -> Iterator[list[Ticket]]:
    """A group is never split, since replies are shared within one process. An empty batch means a wait for results."""
    batch: list[Ticket] = []
    for key, members in itertools.groupby(tickets, key=lambda ticket: ticket[:2] if ticket else object()):
        waits = not isinstance(key, tuple)
        batch += [] if waits else filter(None, members)
        if waits or len(batch) + job.group > size:
            yield batch
            batch = []
    if batch:
        yield batch


class _Crew:
    def __init__(self, job: Job, pickled: bytes, concurrency: int) -> None:
        import ray

        size = max(1, min(int(ray.cluster_resources().get("CPU", 1)), math.ceil(concurrency / job.group)))
        # A worker asks for no CPU, so it starts even where a trainer has reserved them all.
        options = {"num_cpus": 0, "scheduling_strategy": "SPREAD", "max_concurrency": concurrency}
        remote = ray.remote(max_restarts=-1, max_task_retries=_RETRIES, **options)(Worker)
        self.workers = [remote.remote() for _ in range(size)]
        self.portion = math.ceil(concurrency / size)
        self.loads = [0] * size
        self.pending: dict[Any, tuple[int, list[Ticket]]] = {}
        self._job = job
        self._held: set[str] = set()
        self._stored = [ray.put(pickled)]  # In a list, so that only a new or restarted worker fetches it.
        self._last: tuple[object, int] = None, 0

    def send(self, batch: list[Ticket]) -> None:
        """A world stays with one worker, and so on one model server, for as long as that worker has room."""
        world, worker = self._last
        if world != self._job.world_of(batch[0]) or self.loads[worker] >= self.portion:
            worker = self.loads.index(min(self.loads))
        self._last = self._job.world_of(batch[-1]), worker
        self.loads[worker] += len(batch)
        self.pending[self.workers[worker].play.remote(self._stored, batch, self._held)] = worker, batch

    def collect(self) -> Iterator[list[Played]]:
        import ray

        ray.wait(list(self.pending))
        finished, _ = ray.wait(list(self.pending), num_returns=min(len(self.pending), _FINISHED_AT_ONCE), timeout=0)
        for reference in finished:
            worker, batch = self.pending.pop(reference)
            self.loads[worker] -= len(batch)
            try:
                result = ray.get(reference)
            except ray.exceptions.RayError as error:
                where = f"{self._job.parts[batch[0].part].label}, near seed {batch[0].seed}"
                raise ScenarioError(
                    f"A Ray worker failed on {where}, and --resume continues from here: {error}"
                ) from None
            if isinstance(result, ScenarioError):
                raise result
            yield result
            self._held.update(digest for played in result for digest in played.line.holds)


def _play(job: Job, pickled: bytes, tickets: Tickets, concurrency: int) -> Generator[list[Played], None, None]:
    import ray

    crew = _Crew(job, pickled, concurrency)
    try:
        for batch in _batches(job, tickets, min(_BATCH, crew.portion)):
            if not batch:
                yield from crew.collect() if crew.pending else ()
                continue
            while crew.pending and sum(crew.loads) + len(batch) > concurrency:
                yield from crew.collect()
            crew.send(batch)
        while crew.pending:
            yield from crew.collect()
    finally:
        for worker in crew.workers:
            ray.kill(worker)
