"""Reads a compiled prompt as a model would: from its words alone."""

import re


def promised_calls(prompt, horizon):
    """For each perturbation and event that the prompt describes, the call numbers that it gives."""
    promised = {}
    for name, which in re.findall(r"^### (.+)\n\n- Counts .*\n- (?:Happens|Starts) on (.*)", prompt, re.MULTILINE):
        listed = which.partition(" by that count")[0]
        every = listed.startswith("every one of them")
        promised[name] = list(range(1, horizon + 1)) if every else [int(n) for n in re.findall(r"\d+", listed)]
    return promised


def promised_cap(prompt, name):
    """How often the prompt lets it happen, where that is not already counted off in its call numbers."""
    lines = re.search(rf"^### {name}\n\n((?:- .*\n?)+)", prompt, re.MULTILINE)
    cap = lines and re.search(r"(?:has happened|It happens) (once|\d+)", lines[1])
    return cap and (1 if cap[1] == "once" else int(cap[1]))
