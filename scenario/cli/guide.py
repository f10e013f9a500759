"""`scenario guide`."""

import sys


def command() -> None:
    """Print the whole language on a few pages, for a coding agent or a model."""
    from scenario.core.guide import guide

    sys.stdout.write(guide())
