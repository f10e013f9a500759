"""Built-ins that draw. A seed keeps its draws, so how each uses the dice never changes."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from scenario_compiler.analysis.builtins import Items, Number, builtin
from scenario_compiler.core import limits
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Date, Value, to_json
from scenario_compiler.evaluator import operators
from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.evaluator.phrasings import Phrasing

drawing = builtin("Random", draws=True)


@drawing
def choice(frame: Frame, items: Items, weights: Items | None = None) -> Value:
    """One of the items, chosen at random."""
    if not items:
        raise Fault("there is nothing to choose from: the list is empty")
    if weights is None:
        return frame.choice(items)
    frame.spend(len(weights))
    if len(weights) != len(items) or not all(isinstance(w, (int, float)) and 0 <= w < 1e300 for w in weights):
        raise Fault(f"`weights` needs {len(items)} numbers, none of them negative")
    bounds = list(accumulate(weights))
    if not bounds[-1]:
        raise Fault("the weights are all 0")
    return items[bisect_right(bounds, frame.unit() * bounds[-1], hi=bounds.index(bounds[-1]))]


@drawing
def sample(frame: Frame, items: Items, count: int) -> Items:
    """`count` items sampled without replacement, in random order."""
    if not 0 <= count <= len(items):
        raise Fault(f"cannot take {count} from a list of {len(items)}")
    frame.spend(4 * count)
    return frame.sample(items, count)


@drawing
def shuffle(frame: Frame, items: Items) -> Items:
    """A copy of the list, in random order."""
    return sample(frame, items, len(items))


@drawing
def randint(frame: Frame, low: int, high: int) -> int:
    """A random int from `low` to `high`, inclusive."""
    if low > high:
        raise Fault(f"there is no int from {low} to {high}")
    return low + frame.below(high - low + 1)


@drawing
def uniform(frame: Frame, low: Number = 0.0, high: Number = 1.0) -> Number:
    """A float drawn uniformly between `low` and `high`."""
    spread = operators.multiply(frame, operators.subtract(frame, high, low), frame.unit())
    return float(operators.add(frame, low, spread))


@drawing
def normal(frame: Frame, mean: Number = 0.0, deviation: Number = 1.0) -> Number:
    """A float from a normal distribution with this mean and standard deviation."""
    from statistics import NormalDist

    # Rounded, because the last bits of a logarithm differ between platforms.
    score = round(NormalDist().inv_cdf(frame.unit() or 0.5), 9)
    return float(operators.add(frame, mean, operators.multiply(frame, deviation, score)))


@drawing
def chance(frame: Frame, probability: Number) -> bool:
    """True with this probability."""
    if not 0 <= probability <= 1:
        raise Fault(f"a probability is from 0 to 1, not {probability}")
    return frame.unit() < probability


@drawing
def date_between(frame: Frame, first: Date, last: Date) -> Date:
    """A random date from `first` to `last`, inclusive."""
    if first > last:
        raise Fault(f"there is no date from {first} to {last}")
    day = first.calendar
    return Date.of(day.fromordinal(randint(frame, day.toordinal(), last.calendar.toordinal())))


@drawing
def person_name(frame: Frame) -> str:
    """A person's full name, from one of many cultures."""
    from scenario_compiler.worlds import names

    return names.person_name(frame)


@drawing
def place_name(frame: Frame) -> str:
    """An invented place."""
    from scenario_compiler.worlds import names

    return names.place_name(frame)


@drawing
def company_name(frame: Frame) -> str:
    """An invented company."""
    from scenario_compiler.worlds import names

    return names.company_name(frame)


@drawing
def host_name(frame: Frame, name: str, reserved: bool = True) -> str:
    """A host for a site of this name. It ends in `.example`, or with `reserved=false` in `.com`, `.org` or the like."""
    from scenario_compiler.worlds import hosts

    return hosts.host_name(frame, name, reserved)


@drawing
def vary(frame: Frame, text: Phrasing) -> str:
    """One wording of the text. `<a|b>` is `a` or `b`, `<a|>` is optional, and `<a ~ b>` is both in a random order."""
    frame.make_text(len(text))
    return text


@drawing
def unique(frame: Frame, value: Code) -> Value:
    """Draws `value` again until it is new for this field or declaration."""
    for _ in range(limits.DRAW_TRIES):
        frame.spend(1)
        drawn = value(frame)
        key = (to_json(frame.weigh(drawn)),) if isinstance(drawn, (list, dict)) else drawn
        if key not in frame.seen:
            frame.seen[key] = None
            return drawn
    raise Fault(
        f"`unique` found no new value in {limits.DRAW_TRIES:,} tries, after {len(frame.seen):,} values",
        "draw from a larger set of values",
    )
