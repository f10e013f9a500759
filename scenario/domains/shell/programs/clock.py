"""`date` and `sleep`, on the episode's clock."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from scenario.domains.shell.programs.runs import Run, Usage
from scenario_compiler.data.entries import epoch_of

_SECONDS = {"sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_MONTHS = {"month": 1, "year": 12}
_WORDS = {"yesterday": "-1 day", "tomorrow": "1 day", "last": "-1", "next": "1", "now": "", "today": "", "utc": ""}
_SHIFT = re.compile(rf"([-+]?) *(\d{{1,9}}) *({'|'.join([*_SECONDS, *_MONTHS])})s?\b( +ago)?", re.IGNORECASE)
_SPELLINGS = ("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%m/%d/%Y", "%Y/%m/%d", "%a %b %d %H:%M:%S %Y")
_ISO = {"": "%F", "date": "%F", "hours": "%FT%H%:z", "minutes": "%FT%H:%M%:z", "seconds": "%FT%T%:z"}
_INTERVAL = re.compile(r"(\d{1,9}\.?\d*|\.\d+)([smhd]?)")
_LATEST = 200_000_000_000  # Python's dates end in the year 9999.


def time_in(text: str, now: float) -> float | None:
    """The time that `date -d` reads in a text."""
    text = re.sub(r"[A-Za-z]+", lambda word: _WORDS.get(word[0].lower(), word[0]), text)
    base = " ".join(_SHIFT.sub("", text).replace(",", " ").split())
    start = float(base[1:]) if re.fullmatch(r"@-?\d+(?:\.\d+)?", base) else epoch_of(base) if base else now
    for spelling in _SPELLINGS if start is None else ():
        with suppress(ValueError):
            start = datetime.strptime(base, spelling).replace(tzinfo=UTC).timestamp()
    if start is None:
        return None
    try:
        time = datetime.fromtimestamp(start, UTC)
        for sign, number, unit, ago in _SHIFT.findall(text):
            count = int(sign + number) * (-1 if ago else 1)
            year, month = divmod(time.year * 12 + time.month - 1 + count * _MONTHS.get(unit.lower(), 0), 12)
            rest = timedelta(days=time.day - 1, seconds=count * _SECONDS.get(unit.lower(), 0))
            time = time.replace(year=year, month=month + 1, day=1) + rest
    except (ValueError, OverflowError, OSError):
        return None
    return time.timestamp()


def _formatted(seconds: float, form: str) -> str:
    time = datetime.fromtimestamp(seconds, UTC)
    nanoseconds = f"{time.microsecond:06}000"
    ours = {"%s": str(int(seconds)), "%N": nanoseconds, "%3N": nanoseconds[:3], "%:z": "+00:00"}
    return re.sub(r"%(?:3N|:z|[-_0^]?[A-Za-z%])", lambda found: ours.get(found[0]) or time.strftime(found[0]), form)


def date(run: Run) -> None:
    argv = run.process.argv
    iso = [found[1] for word in argv if (found := re.fullmatch(r"(?:-u?I|--iso-8601=?)(\w*)", word))]
    run.process = run.process._replace(argv=[word for word in argv if not re.match("-u?I|--iso-8601", word)])
    options, operands = run.options("d:Rr:u", "date=:d rfc-email:R reference=:r utc:u rfc-3339=")
    form = "%a, %d %b %Y %T %z" if "R" in options else "%a %b %e %T %Z %Y"
    form = _ISO.get(iso[0], _ISO["seconds"]) if iso else form
    form = _ISO.get(options["rfc-3339"], "%FT%T%:z").replace("FT", "F ") if "rfc-3339" in options else form
    time = time_in(options.get("d", ""), run.disk.now)
    if time is None or (operands and operands[0][:1] != "+"):
        run.fail(f"invalid date '{options['d'] if time is None else operands[0]}'")
        return
    with run.trying(options.get("r", "")):
        time = run.disk.modified(run.entry(options["r"])) if "r" in options else time
        run.print(_formatted(time, operands[0][1:] if operands else form))


def sleep(run: Run) -> None:
    if not run.process.argv:
        raise Usage("missing operand")
    for word in run.process.argv:
        found = _INTERVAL.fullmatch(word)
        seconds = float(found[1]) * {"m": 60, "h": 3600, "d": 86_400}.get(found[2], 1) if found else _LATEST
        if run.disk.now + seconds >= _LATEST:
            raise Usage(f"invalid time interval '{word}'")
        run.machine.turn.frame.context["clock"] += int(seconds) if seconds == int(seconds) else seconds


PROGRAMS = {"date": date, "sleep": sleep}
