"""Tools under names that every hosted server accepts."""

from __future__ import annotations

import hashlib
import re

_ACCEPTED = re.compile(r"[A-Za-z0-9_-]{1,64}")


def accepted(name: str) -> str:
    """A name that must change ends in a digest of the whole, so that two tools do not get one name."""
    if _ACCEPTED.fullmatch(name):
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return f"{re.sub('[^A-Za-z0-9_-]', '_', name)[:57]}_{digest}"


def sent_names(names: list[str]) -> dict[str, str]:
    """The name to send for each tool. `files.read` is `files_read`, where no other tool would be."""
    plain = [re.sub("[^A-Za-z0-9_-]", "_", name) for name in names]
    return {
        name: short if _ACCEPTED.fullmatch(short) and plain.count(short) == 1 else accepted(name)
        for name, short in zip(names, plain, strict=True)
    }
