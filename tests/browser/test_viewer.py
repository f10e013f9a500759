import pytest
from playwright.sync_api import expect

import scenario
from tests.support import phone
from tests.support.scripted import Scripted, call, tagged
from tests.viewer.samples import HOSTILE, eventful, many, played

BIG_SEED = 2**64 + 1


@pytest.fixture(scope="module")
def few(written):
    invalid = played().model_copy(update={"invalid": True, "error": "The model is down.", "ending": None})
    prompted = played(call("sell", item="paper"), model=Scripted(tagged("Sold!")), control="prompted")
    long = played(call("echo", text="line\n" * 5000 + "the end"), *[call("echo", text="x")] * 99, seed=BIG_SEED)
    long.agent, long.agent_messages = "chatty", [{"role": "assistant", "content": "Hm.", "tool_calls": [{"id": "a"}]}]
    return written([eventful(), invalid, prompted, long])


@pytest.fixture(scope="module")
def thousand(written):
    return written(many(1000))


def test_an_observation_is_text_and_never_markup(page, few):
    page.goto(few)
    spelled = HOSTILE.replace("\x1b", "\\x1b").replace("\u202e", "\\u{202e}")
    assert page.locator(".observation").first.text_content() == spelled
    assert page.locator(".ending .observation").text_content() == spelled
    assert page.evaluate("() => window.hacked") is None
    assert page.locator("img").count() == 0
    expect(page.locator("h1")).to_contain_text("<b>$run.jsonl")


def test_the_policy_stops_a_script_that_got_into_the_page(browser, few, tmp_path):
    page = browser.new_page()
    page.goto(few)
    tampered = tmp_path / "tampered.html"
    tampered.write_text(page.content().replace("</body>", "<script>window.hacked = 3</script></body>"), "utf-8")
    page.goto(tampered.as_uri())
    assert page.evaluate("() => window.hacked") is None
    page.close()


def test_a_turn_shows_who_answered_what_fired_and_what_changed(page, few):
    page.goto(few)
    turns = page.locator(".turn")
    expect(turns.nth(1).locator(".tag")).to_have_text(["outage", "failed", "code"])
    expect(turns.nth(2).locator(".change").first.locator(".path, .before, .after")).to_have_text(
        ["stock.pens", "5", "4"]
    )
    expect(turns.nth(3).locator(".tag").first).to_have_text("event: audit")
    expect(turns.nth(4).locator(".tag")).to_have_text(["secret", "1.9K tokens", "model"])
    expect(turns.nth(5)).to_contain_text('malformed actionfailedcode"nonsense"')


def test_a_rejected_reply_opens_to_its_thinking(page, few):
    page.goto(few)
    rejected = page.locator("details", has_text="Rejected reply")
    expect(rejected).to_contain_text("did not mention")
    rejected.locator("summary").click()
    expect(rejected.locator(".thinking")).to_have_text("Perhaps pencils.")


def test_the_tabs_show_the_prompt_for_the_control_mode_and_the_state(page, few):
    page.goto(few)
    page.get_by_role("tab", name="State").click()
    expect(page.locator(".variable").first.locator("pre")).to_have_text(['{"pens": 5, "ink": 1}', '{"pens": 4}'])
    page.get_by_role("tab", name="Source").click()
    expect(page.locator(".panel")).to_contain_text("perturb outage")
    page.get_by_role("tab", name="Prompt").click()
    expect(page.locator("summary b")).to_have_text(["role", "actions", "state"])
    page.locator(".row").nth(2).click()
    expect(page.locator("summary b")).to_have_text(["role", "actions", "state", "instructions"])
    expect(page.locator("details[open]")).to_contain_text("Sell two things.")


def test_invalid_episodes_and_broken_declarations_can_be_found(page, few):
    page.goto(few)
    page.select_option("#outcome", "Invalid")
    expect(page.locator(".row")).to_have_count(1)
    expect(page.locator("pre.error")).to_have_text("The model is down.")
    page.select_option("#mark", "broke: perturb outage")
    expect(page.locator("#detail")).to_have_text("No episode matches the filters.")
    page.select_option("#outcome", "")
    expect(page.locator(".turn").first).to_contain_text("broke perturb outage")


def test_a_chat_agent_can_be_picked_out_and_its_messages_read(page, few):
    page.goto(few)
    expect(page.get_by_role("tab", name="Agent")).to_have_count(0)
    page.select_option("#agent", "chatty")
    page.get_by_role("tab", name="Agent").click()
    expect(page.locator(".panel pre")).to_have_text(["Hm.", '[{"id": "a"}]'])


def test_a_long_episode_is_all_there_on_demand(page, few):
    page.goto(f"{few}#4")
    expect(page.locator("h2")).to_contain_text(str(BIG_SEED))
    expect(page.locator(".observation").first).not_to_contain_text("the end")
    page.locator(".observation .more").click()
    expect(page.locator(".observation").first).to_contain_text("the end")
    for last in (80, 100):
        page.locator(".ending").scroll_into_view_if_needed()
        expect(page.locator(".ordinal").nth(last - 1)).to_have_text(str(last))


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_theme_follows_the_system_and_the_button(page, few, theme):
    def is_dark():
        return page.evaluate(r"() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128")

    page.emulate_media(color_scheme=theme)
    page.goto(few)
    assert is_dark() == (theme == "dark")
    page.click("#theme")
    assert is_dark() == (theme == "light")


def test_a_phone_does_not_scroll_sideways(page, few):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(few)
    assert page.evaluate("() => document.documentElement.scrollWidth") == 390


def test_a_thousand_episodes_are_drawn_as_they_are_reached(page, thousand):
    page.goto(thousand)
    expect(page.locator("#totals dd")).to_have_text(["1,000", "33.3%", "0"])
    expect(page.locator(".row")).to_have_count(100)
    page.locator(".row").last.scroll_into_view_if_needed()
    expect(page.locator(".row")).to_have_count(200)
    page.goto(f"{thousand}#1000")
    expect(page.locator("h2")).to_contain_text("seed 999")
    page.keyboard.press("k")
    expect(page.locator('.row[aria-current="true"]')).to_contain_text("seed 998")


def test_plots_count_the_episodes_and_filter_them(page, thousand):
    page.goto(thousand)
    titles = page.locator(".bar:enabled").evaluate_all("bars => bars.map(bar => bar.title)")
    assert titles == [
        *("Reward 0: 334 episodes", "Reward 0.5 to 0.6: 333 episodes", "Reward 1: 333 episodes"),
        *("Turns 1: 334 episodes", "Turns 2: 333 episodes", "Turns 3: 333 episodes"),
    ]
    page.get_by_title("Turns 2:").click()
    expect(page.locator("#count")).to_have_text("333 of 1,000 episodes")
    expect(page.locator(".reward figcaption")).to_contain_text("mean 0.5")
    page.click("#clear")
    expect(page.locator("#count")).to_have_text("1,000 episodes")


def test_search_reads_observations_and_seeds_and_the_list_sorts(page, thousand):
    page.goto(thousand)
    for query, seed in (("MARKER-777-x", 777), ("seed 12", 12)):
        page.fill("#search", query)
        expect(page.locator(".row .name")).to_have_text([f"test seed {seed}"])
    page.fill("#search", "")
    page.select_option("#order", "Highest reward first")
    expect(page.locator("h2")).to_have_text("test seed 2")


def test_the_users_opening_and_their_own_calls_are_shown(page, written):
    env = scenario.loads(phone.PHONE).env(Scripted(phone.person))
    env.reset(0)
    env.step("Turn airplane mode off.")
    page.goto(written([env.trace]))
    expect(page.locator(".opening .observation")).to_have_text(phone.OPENING)
    expect(page.locator(".user-call")).to_have_text("set_airplane(on=false)the userSWITCHED")
