"""The pages of `std.worlds.isles`. `SCENARIO_WORLD_SEEDS=1000` checks every variant."""

import os
import re
from collections import Counter

import pytest

import scenario
from benchmarks.web import read, world_of
from scenario_compiler.text.mentions import mentions
from scenario_compiler.worlds.histories import history_field, history_of, value_on
from scenario_compiler.worlds.links import links_in, without_links
from scenario_compiler.worlds.sources import Sources

SOURCE = "scenario t { domain: search }\ninclude std.worlds.isles"
CHANGING = {"Vessel": "owned_by", "Company": "chair"}


@pytest.fixture(scope="module")
def loaded():
    return scenario.loads(SOURCE)


@pytest.fixture(scope="module", params=range(int(os.environ.get("SCENARIO_WORLD_SEEDS", "1"))))
def world(request, loaded):
    return world_of(loaded, request.param)


def test_the_pages_are_long_linked_and_varied(world):
    reading = read(world)
    assert 400 <= sum(map(len, world.kinds.values())) <= 500
    assert reading.median_words >= 200 and reading.linking >= 0.5 and reading.commonest <= 0.4


def test_every_field_but_height_has_a_source_that_gives_its_value(world):
    sources = Sources.of(world)
    for entity in (entity for kind in world.kinds.values() for entity in kind):
        for field, value in entity.record().items():
            pages = sources.stating(entity, field)
            assert bool(pages) == (value is not None and field not in ("name", "height_cm")), (entity, field)
            assert not pages or mentions(without_links(pages[0].text), value), (entity, field)
            if periods := history_of(entity, field):
                text = without_links(sources.stating(entity, history_field(field))[0].text)
                assert len(periods) > 1 and all(mentions(text, it) for period in periods for it in period)
                assert periods[-1].since < min(page.date for page in pages)


def test_every_link_leads_to_a_page_and_every_page_can_be_reached(world):
    pages = world.pages.values()
    assert {link.url for page in pages for link in links_in(page.text, page.url)} <= set(world.pages)
    assert all(map(Sources.of(world).route, pages)) and sum(not page.listed for page in pages) > 100


def test_a_stale_page_gives_what_was_so_on_its_date(world):
    stale = [page for page in world.pages.values() if page.declaration.startswith("old_")]
    assert len(stale) > 30
    for page in stale:
        field = CHANGING[page.subject.kind.name]
        then = value_on(page.subject, field, page.date)
        assert not page.reliable and then is not page.subject.field(field) and f"[{then}]" in page.text


def test_no_host_holds_much_of_a_field_and_every_host_holds_some(world):
    own = [page for page in world.pages.values() if page.subject and page.reliable]
    hosts = Counter(page.url.split("/")[2] for page in own if page.facts)
    assert len(hosts) == 30
    launches = Counter(page.url.split("/")[2] for page in own if (page.subject, "launched_on") in page.facts)
    assert max(launches.values()) < launches.total() / 7


def test_nothing_is_older_than_what_made_it(world):
    for vessel in world.kinds["Vessel"]:
        launch, owners = vessel.field("launched_on"), history_of(vessel, "owned_by")
        assert vessel.field("built_by").field("founded_on") < launch < owners[0].since
        assert all(period.value.field("founded_on") < period.since for period in owners)


def test_no_markup_or_stray_space_is_left(world):
    slips = re.compile(r"[<>~{}\U00100000-\U0010ffff]|\w  +\w| [,.]|\.\.|\b[Aa] [aeio]\w|\n{3}")
    assert [found[0] for page in world.pages.values() if (found := slips.search(without_links(page.text)))] == []


def test_reserved_hosts_change_only_the_addresses(loaded):
    usual = world_of(loaded, 0)
    reserved = world_of(scenario.loads(SOURCE, params={"isles_reserved_hosts": True}), 0)
    assert all(url.split("/")[2].endswith(".example") for url in reserved.pages)
    assert not any(url.split("/")[2].endswith(".example") for url in usual.pages)
    texts = [[without_links(page.text) for page in it.pages.values()] for it in (usual, reserved)]
    assert texts[0] == texts[1]
