"""The keys, the address, the filters, and two episodes side by side."""

import pytest
from playwright.sync_api import expect

import scenario
from tests.support.scripted import call
from tests.viewer.samples import SHOP, many, played

PENS, PAPER, INK = (call("sell", item=item) for item in ("pens", "paper", "ink"))


@pytest.fixture(scope="module")
def thousand(written):
    return written([played(*[call("echo", text="x")] * 30), *many(999)])


@pytest.fixture(scope="module")
def mix(written):
    """Episode 1 + 4 * scenario + 2 * agent + padding. Only the last one meets the outage."""
    traces = [
        played(PENS, scn=scenario.loads(SHOP, {"padding": padding})).model_copy(update={"scenario": name, "agent": who})
        for name in ("north", "south")
        for who in ("small", "large")
        for padding in (0, 1)
    ]
    traces[-1].turns = played(PAPER, INK).turns
    return written(traces)


@pytest.fixture(scope="module")
def group(written):
    plays = [(PENS, PAPER, PENS), (PENS, PAPER, PAPER, PAPER), (PENS,), (PENS, PAPER, PENS)]
    traces = [played(*actions) for actions in plays]
    traces[3].turns[1].observation = "Sold out."
    return written([*traces, played(PENS, seed=1).model_copy(update={"task": "Sell nothing."})])


def listed(page):
    return [int(row.get_attribute("id").removeprefix("row-")) + 1 for row in page.locator(".row").all()]


@pytest.mark.parametrize("keys", [[], ["Enter"], ["Tab"], ["ArrowDown", "ArrowUp"], ["j", "k", "Enter"]], ids=str)
def test_a_key_or_two_lead_from_the_list_to_the_episode_and_page_down_scrolls_it(page, thousand, keys):
    page.goto(thousand)
    page.keyboard.press("Escape")
    expect(page.locator(".row").first).to_be_focused()
    for key in [*keys, "PageDown"]:
        page.keyboard.press(key)
    expect(page.locator("#detail")).to_be_focused()
    expect(page.locator("h2")).not_to_be_in_viewport()
    assert page.locator("#list").evaluate("list => list.scrollTop") == 0


@pytest.mark.parametrize("number", ["99999", "0", "1.5", "abc"])
def test_a_link_to_no_episode_says_so(page, mix, number):
    page.goto(f"{mix}#{number}")
    expect(page.locator("#detail")).to_have_text(f"No such episode: #{number}. This page has 8 episodes.")
    assert page.url.endswith(f"#{number}")
    page.locator(".row").nth(1).click()
    expect(page.locator(".heading")).to_contain_text("#2")
    page.go_back()
    expect(page.locator("#detail")).to_contain_text("No such episode")


def test_the_address_holds_the_whole_view(page, browser, mix):
    page.goto(mix)
    page.select_option("#agent", "large")
    page.select_option("#outcome", "Reward under 1")
    page.select_option("#mark", "called: sell")
    page.select_option("#order", "Most tokens first")
    page.fill("#search", '{"left": 4')
    page.get_by_title("Turns 1:").click()
    page.locator(".row").last.click()
    page.get_by_role("tab", name="State").click()
    assert listed(page) == [3, 4, 7]
    seen, address = page.locator("body").aria_snapshot(), page.url
    page.reload()
    assert (page.locator("body").aria_snapshot(), page.url) == (seen, address)
    with browser.new_page() as other:
        other.goto(address)
        assert other.locator("body").aria_snapshot() == seen


def test_a_link_wins_over_filters_that_hide_its_episode_or_name_nothing(page, mix):
    for query in ("agent=large", "agent=gone&outcome=constructor&tab=x&turns=9"):
        page.goto(f"{mix}#2?{query}")
        expect(page).to_have_url(f"{mix}#2")
        expect(page.locator(".row")).to_have_count(8)


def test_scenario_agent_and_a_sweeps_value_filter_together(page, mix):
    page.goto(mix)
    for menu, value, left in (("scenario", "south", [5, 6, 7, 8]), ("agent", "small", [5, 6]), ("padding", "1", [6])):
        page.get_by_label(menu, exact=True).select_option(value)
        assert listed(page) == left
    expect(page.locator(".row .setup")).to_have_text("agent small · padding 1")


@pytest.mark.parametrize("name", ["outage", "audit"])
def test_search_finds_a_perturbation_or_an_event_by_name(page, mix, name):
    page.goto(mix)
    page.fill("#search", name)
    assert listed(page) == [8]


def test_two_episodes_are_side_by_side_from_the_turn_where_they_part(page, group):
    page.goto(group)
    page.get_by_role("button", name="Compare").click()
    page.reload()
    expect(page.locator(".banner b")).to_have_text("They part at turn 3: the agent acts differently.")
    left, right = page.locator(".later .turn").all()[:2]
    expect(left).to_contain_text('3sell(item="pens")')
    expect(right).to_contain_text('3sell(item="paper")')
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    expect(page.locator(".turn")).to_have_count(5)
    page.get_by_text("The start and 2 turns in common").click()
    expect(page.locator(".turn")).to_have_count(7)
    for said in ("turn 2: one ends", "turn 2: the same action gets another observation", "They start differently"):
        page.keyboard.press("j")
        expect(page.locator(".banner")).to_contain_text(said)
    page.keyboard.press("c")
    expect(page).to_have_url(f"{group}#1")


def test_an_episode_with_no_sibling_asks_for_the_other_side(page, group):
    page.goto(f"{group}#5")
    page.keyboard.press("c")
    expect(page.locator(".banner")).to_contain_text("Choose an episode")
    page.locator(".row").first.click()
    expect(page.locator("h2")).to_have_text(["test seed 1", "test seed 0"])
