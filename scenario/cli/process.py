"""Settings of the whole process. The command line owns its process, so it changes them; the library never does."""

from __future__ import annotations

import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

# At Python's default, the collector walks a thousand live episodes so often that it takes a third of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_OPEN_FILES = (10_240, 1 << 16)  # macOS may refuse more than the first.


@contextmanager
def tuned() -> Iterator[None]:
    with ExitStack() as undo:
        # By default SIGTERM skips all clean-up, which would leave an engine's processes holding the GPU.
        handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        undo.callback(signal.signal, signal.SIGTERM, handler)
        undo.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        if sys.platform != "win32":
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            undo.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
            for wanted in _OPEN_FILES:
                if 0 <= soft < wanted:  # No limit is -1.
                    with suppress(ValueError, OSError):
                        resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard))
        yield
