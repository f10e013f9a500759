"""`web_search` and `web_extractor`: the world's pages by code, and the rest of the web by the model."""

from __future__ import annotations

from itertools import zip_longest
from typing import TYPE_CHECKING

from scenario.domains.search.facts import is_bystander, names_an_entity
from scenario.domains.search.links import SeenLinks
from scenario.domains.search.writer import page_request, write_page
from scenario.runtime.answerers import Answerer
from scenario.runtime.dialogue import affinity
from scenario.runtime.simulation import simulate
from scenario.runtime.stores import Store
from scenario.runtime.tries import Asking, OutOfTries
from scenario.runtime.turn import Turn
from scenario_compiler.builtins.worlds import Withhold
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import fenced, inert_json
from scenario_compiler.effects.calls import Reply
from scenario_compiler.evaluator.outcomes import Simulation
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.text.hits import Hit, format_hits, parse_hits, show_date
from scenario_compiler.text.mentions import mentions
from scenario_compiler.worlds.links import Link
from scenario_compiler.worlds.urls import canonical

if TYPE_CHECKING:
    from scenario.domains.search.index import Index

_MOST_QUERIES = 20
_TOP = 3  # The hits of each query that the model's list must have.
_HITS_A_QUERY = 10
_LEAST_INVENTED = 3
_AROUND = (
    "These are the best real hits. List each with its URL and title exactly, and with no other lines: its snippet and "
    "date are filled in for you. Among them put {count} believable hits from other sites, with all four lines. Those "
    "may touch on the subject, but must not name anything that the real ones or the queries name."
)
_AS_LISTED = "A search listed this page as below. Write it as Markdown, in keeping with that."
_AS_LINKED = (
    "Another page linked to the one below, with these words as its title. Write it as Markdown. It names no person, "
    "place or thing that has its own page in this world."
)
_NOTHING_REAL = (
    "No page of this world matches. Give {count} believable hits that are near the subject and answer nothing."
)


def index_of(world: World) -> Index:
    if "index" not in world.derived:
        from scenario.domains.search.index import Index

        world.derived.setdefault("index", Index(world))
    index: Index = world.derived["index"]
    return index


class _Listed(Store):
    """The invented hits that the agent has seen, by canonical URL."""


class _Opened(Store):
    """The text of each page that the model has written, by canonical URL."""


class SearchEngine(Answerer):
    def answer(self, turn: Turn) -> Asking[Reply | None]:
        return _search(turn)

    def observe(self, turn: Turn, own: Reply | None, shown: Reply) -> None:
        """An invented URL exists from when the agent has seen it listed, even in a list that an effect has broken."""
        world, hits, listed = turn.episode.instance.web, parse_hits(shown.text), turn.store(_Listed)
        if hits is None:
            hits = [hit for hit in parse_hits(own.text if own else "") or () if hit.url in shown.text]
        for hit in hits:
            if not (world and hit.url in world.pages) and listed.get(key := canonical(hit.url)) is None:
                listed.put(key, hit)


class Extractor(Answerer):
    def answer(self, turn: Turn) -> Asking[Reply | None]:
        return _open(turn)

    def observe(self, turn: Turn, own: Reply | None, shown: Reply) -> None:
        if isinstance(url := turn.call.args.get("url"), str):  # A scenario may declare the tool anew.
            turn.store(SeenLinks).read(_destination(turn, url)[0], shown.text)


def _search(turn: Turn) -> Asking[Reply | None]:
    world, hide, queries = turn.episode.instance.web, turn.perturbations.hide, turn.call.args["queries"]
    if not 1 <= len(queries) <= _MOST_QUERIES:
        return Reply(f"Error: give from 1 to {_MOST_QUERIES} queries.", failed=True)
    if world is None:
        return (yield from simulate(turn, Simulation(None)))
    index = index_of(world)
    withheld = Withhold.all_of([effect for _, effect in turn.perturbations.fired if isinstance(effect, Withhold)])
    blind = index.blind(withheld) if withheld else None
    found = [index.search(query, hide.secrets if hide else None, blind=blind) for query in queries]
    every = [hit for hits in found for hit in hits]
    if not turn.is_prompted and not (world.narrate and turn.episode.settings.has_model):
        return Reply(format_hits(every))

    top = list({hit.url: hit for hits in found for hit in hits[:_TOP]}.values())
    room = sum(max(_HITS_A_QUERY - len(hits), _LEAST_INVENTED) for hits in found)

    def finish(reply: Reply) -> Reply:
        written = parse_hits(reply.text) or []
        _check_listed(top, written)
        written = [hit for hit in written if index.page(hit.url) or is_bystander(world, hit)]
        return reply._replace(text=format_hits(_composed(index, found, written, room)))

    best = "\n\n".join(f"[{n}] {hit.url}\nTitle: {hit.title}" for n, hit in enumerate(map(Hit.shown, top), 1))
    lines = [_AROUND.format(count=room), fenced(best)] if top else [_NOTHING_REAL.format(count=room)]
    # A search engine has no memory. So one query gives one list, and no opened page can be retold in a preview.
    simulation = Simulation(None, fallback=format_hits(every))
    reply = yield from simulate(turn, simulation, lines=lines, finish=finish, alone=True)
    turn.simulation = Simulation(None, facts=[hit.url for hit in top])
    return reply


def _check_listed(top: list[Hit], written: list[Hit]) -> None:
    titles = {canonical(hit.url): hit.title for hit in written}
    for hit in top:
        if not (hit.shown().title == (title := titles.get(canonical(hit.url), "")) or mentions(title, hit.title)):
            raise Unfit(f"it lacked the hit {hit.url} with its title {inert_json(hit.title)}")


def _composed(index: Index, found: list[list[Hit]], written: list[Hit], room: int) -> list[Hit]:
    """The best real hit, the model's list with at most `room` invented hits, then the other real ones by rank."""
    ranked = [hit for rank in zip_longest(*found) for hit in rank if hit]
    real = {canonical(hit.url): hit for hit in reversed(ranked)}
    listed = {canonical(hit.url): hit for hit in ranked[:1]}
    for hit in [*written, *ranked]:
        key = canonical(hit.url)
        # A world's page is previewed from its own text, whatever the model said of it.
        if key in real:
            listed.setdefault(key, real[key])
        elif room and key not in listed and not index.page(hit.url):
            listed[key], room = hit, room - 1
    by_rank = list(dict.fromkeys(canonical(hit.url) for hit in ranked))
    while len(listed) > _HITS_A_QUERY * len(found):
        del listed[by_rank.pop()]
    return list(listed.values())


def _destination(turn: Turn, url: str) -> tuple[str, Link | None]:
    """Where an address leads, and the link that gave it. A page's own address is never taken for a relative one."""
    world = turn.episode.instance.web
    is_known = (world and index_of(world).page(url)) or turn.store(_Listed).get(canonical(url))
    link = None if is_known else turn.store(SeenLinks).link(url)
    return link.url if link else url, link


def _open(turn: Turn) -> Asking[Reply | None]:
    episode, (url, link) = turn.episode, _destination(turn, turn.call.args["url"])
    world, key = episode.instance.web, canonical(url)
    page = index_of(world).page(url) if world else None
    listed: Hit | None = turn.store(_Listed).get(key)
    # Only a model can write a page that a link names and the world lacks. Without one, the link is dead.
    if page is None and listed is None and not (link and (turn.is_prompted or episode.settings.has_model)):
        return Reply(f"Error: 404 Not Found. There is no page at {url}", failed=True)
    if turn.is_prompted:
        turn.simulation = Simulation(None, facts=page and page.subject)
        return None
    if (text := turn.store(_Opened).get(key)) is not None:
        return Reply(text)
    if world and page:
        reply: Reply | None = yield from _declared_page(turn, world, page)
    elif listed:
        reply = yield from _invented_page(turn, world, listed, _AS_LISTED)
    else:
        assert link
        reply = yield from _invented_page(turn, world, Hit(link.url, link.words, "", None), _AS_LINKED)
    if reply and reply.source != "declared":
        turn.store(_Opened).put(key, reply.text)
    return reply


def _invented_page(turn: Turn, world: World | None, listed: Hit, how: str) -> Asking[Reply | None]:
    def finish(reply: Reply) -> Reply:
        if not reply.text or (world and names_an_entity(world, reply.text)):
            raise Unfit("it was empty, or named a person, place or thing that has its own page in this world")
        return reply

    lines = [how, fenced(turn.dialogue.safe(format_hits([listed])))]
    simulation = Simulation(None, fallback=f"# {listed.title}\n\n{listed.snippet}") if world else Simulation(None)
    return simulate(turn, simulation, lines=lines, finish=finish)


def _served(page: Page, text: str) -> str:
    title = [] if text.lstrip().startswith("# ") else [f"# {page.title}"]
    return "\n\n".join([*title, *([f"Date: {show_date(page.date)}"] if page.date else []), text])


def _declared_page(turn: Turn, world: World, page: Page) -> Asking[Reply]:
    episode = turn.episode
    if page.simulation is None or page.baked is not None:
        return Reply(_served(page, page.shown))
    plainly = Reply(_served(page, page.text), source="fallback")
    request = page_request(world, page, episode.settings.reminder, affinity(episode))
    if not episode.settings.has_model or turn.dialogue.shows_secret(f"{world.lore}\n{request.messages[-1]['content']}"):
        return plainly
    try:
        return Reply(_served(page, (yield from write_page(page, request, turn.record.exchanges))), source="model")
    except OutOfTries:
        return plainly
