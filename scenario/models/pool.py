"""Chooses among several servers: one home for each prefix, even load, and a way round those that are down."""

from __future__ import annotations

import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from scenario.models.address import Address
from scenario.models.pace import Pace

_HOMES = 65_536
_FAULTS_TO_DOWN = 3
_FIRST_REST, _LONGEST_REST = 1.0, 30.0
# A warm prefix cache is worth some waiting, but one popular world must not leave the other servers idle.
_TOLERATED_LEAD = 64


@dataclass(eq=False, slots=True)
class Server:
    address: Address
    pace: Pace
    load: int = 0
    """Requests in flight."""
    assigned: int = 0
    faults: int = 0
    """Faults since its last good reply."""
    rest: float = 0.0
    """Seconds between probes while it is down; 0 while it is up."""
    probe_at: float = 0.0

    def succeeded(self) -> None:
        self.faults, self.rest, self.probe_at = 0, 0.0, 0.0

    def failed(self, unreachable: bool) -> None:
        self.faults += 1
        if not self.rest and (unreachable or self.faults >= _FAULTS_TO_DOWN):
            self.rest_for(_FIRST_REST)

    def rest_for(self, seconds: float) -> None:
        self.rest = min(seconds, _LONGEST_REST)
        self.probe_at = time.monotonic() + self.rest


class Pool:
    """Used from one event loop only, so it needs no lock."""

    def __init__(self, addresses: Sequence[Address], timeout: float) -> None:
        self.servers = [Server(address, Pace(timeout)) for address in addresses]
        self._homes: OrderedDict[str, Server] = OrderedDict()

    def pick(self, affinity: str, tried: Sequence[Server] = ()) -> Server:
        """`tried` holds the servers that have failed this request, once for each time."""
        if len(self.servers) == 1:
            return self.servers[0]
        now = time.monotonic()
        fewest = min(map(tried.count, self.servers))
        untried = [server for server in self.servers if tried.count(server) == fewest]
        ready = [server for server in self.servers if server.probe_at <= now]
        server = self._choose(affinity, [server for server in untried if server in ready] or ready or untried)
        if server.rest and server in ready:  # this request is its probe; the others stay away a while longer
            server.rest_for(server.rest * 2)
        return server

    def _choose(self, affinity: str, candidates: list[Server]) -> Server:
        idlest = min(candidates, key=lambda server: (server.load, server.assigned))
        home = self._homes.get(affinity)
        if home is None:
            idlest.assigned += 1
            if affinity:
                self._homes[affinity] = idlest
            if len(self._homes) > _HOMES:
                self._homes.popitem(last=False)
            return idlest
        self._homes.move_to_end(affinity)
        if home not in candidates:  # the same stand-in each time, until its home is back
            home = max(candidates, key=lambda server: hash((affinity, server.address.label)))
        return idlest if home.load > 2 * idlest.load + _TOLERATED_LEAD else home
