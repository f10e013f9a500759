"""How words are put together into names.

Short shapes are drawn most often. The long ones hold millions of names, and `unique` falls back on them by itself
as the short ones fill up.
"""

from __future__ import annotations

from scenario_compiler.core.dice import Dice
from scenario_compiler.worlds.names import lists

_INITIALS = "ABCDEFGHIJKLMNOPRSTVWYZ"


def person_name(dice: Dice) -> str:
    people = lists.people()
    culture = dice.choice(people.cultures)
    family = dice.choice(culture.family)
    # A list of one gender has family names of that gender, which a given name from elsewhere might not fit.
    if not culture.gendered and dice.below(100) < 18:
        given = dice.choice(people.worldwide)
    else:
        given = dice.choice(culture.given)
        if not culture.initials:
            return f"{family} {given}" if culture.family_first else f"{given} {family}"
    # An initial, not a second name: "Ana Silva Costa" would be a mention of "Ana Silva".
    return f"{given} {dice.choice(_INITIALS)}. {family}" if dice.below(100) < 16 else f"{given} {family}"


def place_name(dice: Dice) -> str:
    places = lists.places()
    town = _town(dice)
    shape = dice.below(100)
    if shape < 62:
        return town
    if shape < 72:
        return f"{dice.choice(places.before)} {town}"
    if shape < 97:
        return f"{town} {dice.choice(places.after)}"
    return f"{dice.choice(places.before)} {town} {dice.choice(places.after)}"


def company_name(dice: Dice) -> str:
    companies, people = lists.companies(), lists.people()
    trade = dice.choice(companies.trades)
    shape = dice.below(100)
    if shape < 45:
        return f"{_compound(dice, companies.coined)} {trade}"
    if shape < 70:
        return f"{dice.choice(people.families)} {trade}"
    if shape < 90:
        return f"{_town(dice)} {trade}"
    first, second = dice.sample(people.families, 2)
    return f"{first} & {second} {trade}"


def is_person_name(name: str) -> bool:
    """Whether `name` has a known given name at either end."""
    words = name.split()
    return len(words) > 1 and not lists.people().given.isdisjoint((words[0], words[-1]))


def _town(dice: Dice) -> str:
    return _compound(dice, dice.choice(lists.places().styles))


def _compound(dice: Dice, parts: lists.Compounds) -> str:
    while True:
        stem, ending = dice.choice(parts.stems), dice.choice(parts.endings)
        if not ending.startswith(stem.lower()):  # No "Wickwick".
            return stem + ending
