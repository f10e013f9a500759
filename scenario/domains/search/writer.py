"""Asks a model for the text of a world's `simulate` page."""

from __future__ import annotations

from collections.abc import Callable

from scenario.domains.search.facts import labels
from scenario.models.messages import Request
from scenario.runtime.dialogue import requirements
from scenario.runtime.episode import Exchange
from scenario.runtime.guards import check_mentions
from scenario.runtime.replies import Reading, observation_in
from scenario.runtime.tries import Asking, ask
from scenario.runtime.voices import check_own_voice
from scenario_compiler.core.quoting import inert_json
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.prompt.templates import render


def page_request(world: World, page: Page, reminder: str, affinity: str) -> Request:
    """Its messages are the same for every episode, which is what lets all of them share the page."""
    brief = page.simulation
    assert brief
    task = [
        f"Write the page titled {inert_json(page.title)}.",
        *requirements(brief.how, brief.facts, brief.never),
        *labels(page.subject, brief.facts),
    ]
    system, last = render("prompt/page", lore=world.lore), "\n".join([*task, "", reminder])
    messages = [{"role": "system", "content": system}, {"role": "user", "content": last}]
    return Request(messages, "page", affinity=affinity)


def write_page(
    page: Page, request: Request, exchanges: list[Exchange], check: Callable[[str], None] = lambda text: None
) -> Asking[str]:
    """`check` is more of a guard: it may raise `Unfit`."""

    def guard(reading: Reading) -> str:
        assert page.simulation
        text = observation_in(reading).strip()
        check_own_voice(text)
        check_mentions(text, page.simulation.facts, page.simulation.never)
        check(text)
        return text

    return ask(request, guard, exchanges, f"for {page.url}")
