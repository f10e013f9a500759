"""Counts the tokens of text, and shortens it to a number of them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

# No count, since a number may be a hidden value. No line break, so that the text after it cannot begin a line.
GAP = " [… part left out …] "


def _thirds(data: bytes) -> int:
    """Thirds of a token. Qwen's tokenizer, like most, gives each digit a whole one."""
    return 3 * len(data) - 2 * len(data.translate(None, b"0123456789"))


def estimate_tokens(text: str) -> int:
    """No tokenizer is at hand. Three bytes a token, digits aside, errs on the safe side for names and Chinese."""
    return _thirds(text.encode("utf-8", "replace")) // 3 + 1


def clipped(text: str, tokens: int) -> str:
    """`text`, less its middle if it is too long. Its ends stay, and with them a heading and a fence."""
    if estimate_tokens(text) <= tokens:
        return text
    data, half = text.encode("utf-8", "replace"), max(0, (tokens - 1) * 3 - len(GAP.encode())) // 2
    head, tail = (_longest_start(end[:half], half) for end in (data, data[::-1]))
    return head.decode(errors="ignore") + GAP + tail[::-1].decode(errors="ignore")


def _longest_start(data: bytes, thirds: int) -> bytes:
    return data[: bisect_right(range(1, len(data) + 1), thirds, key=lambda size: _thirds(data[:size]))]


def fair_share(sizes: Sequence[int], tokens: int) -> int:
    """The largest cap on each size that keeps their sum within `tokens`."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := tokens // (len(sizes) - done)):
            return share
        tokens -= size
    return max(sizes, default=0)


def clipped_together(parts: Sequence[str], tokens: int) -> list[str]:
    """The longest parts are shortened first, so that one part cannot crowd out another. Each may have a separator."""
    cap = fair_share([estimate_tokens(part) for part in parts], tokens - len(parts))
    return [clipped(part, cap) for part in parts]
