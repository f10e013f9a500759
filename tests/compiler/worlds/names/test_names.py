from collections import Counter

import pytest

from scenario_compiler.core.dice import Dice
from scenario_compiler.text.slug import slug
from scenario_compiler.worlds.names import company_name, is_person_name, lists, person_name, place_name


@pytest.mark.parametrize("draw", [person_name, place_name, company_name])
def test_a_hundred_thousand_names_differ_in_their_slugs_and_take_few_redraws(draw):
    dice, names, longest_wait = Dice(7), set(), 0
    while len(names) < 100_000:
        waited = 1
        while (name := draw(dice)) in names:
            waited += 1
        names.add(name)
        longest_wait = max(longest_wait, waited)
    assert longest_wait < 100
    assert len(set(map(slug, names))) == len(names)


def test_no_word_has_two_spellings_with_one_slug():
    people, places, companies = lists.people(), lists.places(), lists.companies()
    compounds = [
        stem + end for part in (*places.styles, companies.coined) for stem in part.stems for end in part.endings
    ]
    for words in (people.given, {*people.families, *compounds, *places.before, *places.after, *companies.trades}):
        assert [word for word, count in Counter(map(slug, words)).items() if count > 1] == []


def test_a_seed_keeps_its_names():
    dice = Dice(1)
    assert [draw(dice) for draw in (person_name, place_name, company_name) for _ in range(2)] == [
        "Kamran Najafi",
        "Shin Hyejin",
        "Jingquan",
        "Mount Ilgazdağ",
        "Beechford Optics",
        "Ambetra Chemicals",
    ]


def test_people_come_from_every_culture_and_keep_its_order():
    dice = Dice(3)
    names = [person_name(dice).split() for _ in range(2_000)]
    for culture in lists.people().cultures:
        given, family = (-1, 0) if culture.family_first else (0, -1)
        assert any(name[given] in culture.given and name[family] in culture.family for name in names)


def test_a_persons_name_is_told_from_a_companys():
    assert is_person_name("Chen Weimin") and is_person_name("Ngozi A. Okafor")
    assert not is_person_name("Okafor Freight")
