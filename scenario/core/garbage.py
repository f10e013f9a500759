"""Makes the garbage collector run less often while very many episodes are under way."""

from __future__ import annotations

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# At Python's default, the collector walks a thousand live episodes so often that it takes a third of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

_lock = threading.RLock()
_holders = 0
_before = 0


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Holders may overlap. The last to leave puts the threshold back, unless the user has set another since."""
    global _holders, _before
    with _lock:
        _holders += 1
        if _holders == 1:
            _before = gc.get_threshold()[0]
            gc.set_threshold(_before and max(_before, _OBJECTS_BETWEEN_COLLECTIONS))
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0 and gc.get_threshold()[0] == _OBJECTS_BETWEEN_COLLECTIONS:
                gc.set_threshold(_before)
