"""Host names that look like a real site's."""

from __future__ import annotations

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import preview
from scenario_compiler.text.slug import slug

_ENDINGS = ("com",) * 6 + ("org",) * 3 + ("net",) * 2 + ("info", "co", "io", "online")
_RESERVED = "example"  # RFC 2606: nobody can register a name under it.
_LONGEST_LABEL = 63


def host_name(dice: Dice, name: str, reserved: bool) -> str:
    """The draws are the same for both kinds of ending, so that choosing one changes nothing else in a world."""
    words = slug(name).split("-")
    if not words[0]:
        raise Fault(f"cannot make a host name of {preview(name)}", "it needs a letter or a digit")
    prefix, joint, ending = dice.choice(("www.", "")), dice.choice(("", "", "-")), dice.choice(_ENDINGS)
    label = joint.join(words)[:_LONGEST_LABEL].rstrip("-")
    return f"{prefix}{label}.{_RESERVED if reserved else ending}"
