"""Every failure and screen of the standard library can be shown to an agent."""

import json
import re
from http import HTTPStatus

import pytest

import scenario
from scenario_compiler.core.resources import resource
from tests.support.scripted import call, started

# What the parameters without a default are given. Any other gets text.
ARGUMENTS = {"failure": "sql.deadlock"}


def members(module):
    text = resource("library", "std", f"{module}.scn").read_text("utf-8")
    yield from (f"{module}.{name}" for name in re.findall(r"^let (\w+)", text, re.MULTILINE))
    for name, parameters in re.findall(r"^fn (\w+)\((.*?)\) =", text, re.MULTILINE):
        needed = [word.strip() for word in parameters.split(",") if "=" not in word]
        arguments = [ARGUMENTS.get(word, f'"<{word}>"') for word in needed]
        yield f"{module}.{name}({', '.join(arguments)})"


def shown(expression, domain="mcp"):
    module = expression.partition(".")[0]
    step = started(f"import std.{module}\ntool t() {{ return fail({expression}) }}", domain=domain).step(call("t"))
    assert step.failed
    return step.observation


@pytest.mark.parametrize("module", ["http", "posix", "git", "pip", "sql"])
def test_each_failure_states_what_it_was_given(module):
    expressions = list(members(module))
    assert len(expressions) >= 7
    for expression in expressions:
        text = shown(expression)
        assert text and text == text.rstrip()
        assert all(argument in text for argument in re.findall(r"<\w+>", expression)), expression


def test_http_failures_have_their_standard_status():
    renamed = {413: "content_too_large", 422: "unprocessable_content"}  # Python before 3.13 has the older names.
    for expression in members("http"):
        value = json.loads(shown(expression))
        for failure in value if isinstance(value, list) else [value]:
            assert failure["error"] == renamed.get(failure["status"], HTTPStatus(failure["status"]).name.lower())


def test_a_shell_result_has_the_swe_format():
    domain = started("", domain="swe").scenario._program.domain
    text = shown('posix.shell_result("make", error="Killed", code=137)')
    assert domain.tidy("run_shell_command", {}, text, "") == text
    assert text.endswith("Output: (none)\nError: Killed\nExit Code: 137")


DRAW = {
    "web": 'screens.web("https://a.example", "A", {})',
    "os": 'screens.desktop("A", {})',
    "android": "screens.android({})",
}
CLICK = {
    "web": lambda handle: call("browser_click", ref=handle),
    "os": lambda handle: call("click", **handle),
    "android": lambda handle: call("click", index=handle),
}
POP_UPS = {
    "web": ['cookie_banner("u")', 'newsletter("u")', 'error_page("u")', 'offline("u")'],
    "os": ['update_available("Files")'],
    "android": ['rate_app("Maps")', 'permission("Maps", "location")', 'not_responding("Maps")'],
}


@pytest.mark.parametrize("domain", DRAW)
def test_pop_ups_pass_the_domains_format_guard(domain):
    rules = started("", domain=domain).scenario._program.domain
    for pop_up in POP_UPS[domain]:
        text = shown(f"screens.{pop_up}")
        assert rules.tidy(next(iter(rules.tools)), {}, text, "") == text


@pytest.mark.parametrize("domain", DRAW)
def test_a_click_hits_one_widget_whatever_its_name(domain):
    names = ["Save", "Save as", 'Say "hi"', "C:\\temp", "保存", "[ref=e1]", *(f"Row {n}" for n in range(25))]
    widgets = '[screens.field("Title", "Save"), *[screens.button(name) for name in names]]'

    env = scenario.loads(f"""
scenario s {{ domain: {domain}, start: {DRAW[domain].format(widgets)} }}
import std.screens
let names = {json.dumps(names, ensure_ascii=False)}
perturb report {{ effect: fail([name for name in ["Title", *names] if screens.hit(target, name)]) }}
task {{ prompt: "Click.", max_turns: 99 }}
""").env()
    screen = env.reset(0).observation
    handles = [handle for handle, _ in env.scenario._program.domain.elements(screen)][-len(names) - 1 :]
    assert [json.loads(env.step(CLICK[domain](handle)).observation) for handle in handles] == [
        [name] for name in ["Title", *names]
    ]
