"""Random draws that depend only on a key. Released seeds keep their draws, so this arithmetic never changes."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import blake2b
from typing import TypeVar

T = TypeVar("T")

_MASK = (1 << 64) - 1


def key_of(*parts: str | int) -> int:
    """A 64-bit key for a place, such as a seed or a declaration's name. Keys of different things combine by `^`."""
    text = "\0".join(part if isinstance(part, str) else hex(part) for part in parts)
    return int.from_bytes(blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest(), "big")


def nth_key(key: int, number: int) -> int:
    """The key of a numbered place under `key`: a row, or a call."""
    return (key + number * 0xD1342543DE82EF95) & _MASK


class Dice:
    """A SplitMix64 stream."""

    __slots__ = ("position",)

    def __init__(self, key: int) -> None:
        self.position = key

    def bits(self) -> int:
        z = self.position = (self.position + 0x9E3779B97F4A7C15) & _MASK
        z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
        z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _MASK
        return z ^ (z >> 31)

    def unit(self) -> float:
        """A float from 0 up to, but not including, 1."""
        return (self.bits() >> 11) / 9007199254740992

    def below(self, bound: int) -> int:
        """An integer from 0 up to, but not including, `bound`."""
        if bound <= 1 << 32:
            return (self.bits() * bound) >> 64
        words = bound.bit_length() // 64 + 2
        wide = sum(self.bits() << (64 * word) for word in range(words))
        return (wide * bound) >> (64 * words)

    def choice(self, items: Sequence[T]) -> T:
        return items[self.below(len(items))]

    def sample(self, items: Sequence[T], count: int) -> list[T]:
        """`count` different items in random order, at a cost that does not depend on `len(items)`."""
        moved: dict[int, int] = {}
        picked = []
        for taken in range(count):
            at = taken + self.below(len(items) - taken)
            picked.append(items[moved.get(at, at)])
            moved[at] = moved.get(taken, taken)
        return picked

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.sample(items, len(items))
