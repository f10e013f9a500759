// The list of episodes, the keys, and the start of the page.

const plots = MEASURES.map((measure) => histogram(measure, rows, chooseBar));
let shown = [];
let selected = null;
let pinned = null; // The left side of a comparison.
let reachRow = () => {};

const rowNode = (row) => byId(`row-${row?.index}`);
const numbered = (number) => (/^\d+$/.test(number) ? rows[Number(number) - 1] : undefined);

function addressWith(row) {
  const view = [["with", pinned && pinned.index + 1], ["tab", openTab !== "Turns" && openTab]];
  return addressOf(row ? row.index + 1 : "", [...filterSettings(), ...view]);
}
const keepAddress = () => history.replaceState(null, "", addressWith(selected));

// Only the open episode's row is a stop for Tab, however long the list is.
function markRow(row, isCurrent) {
  if (rowNode(row)) Object.assign(rowNode(row), { ariaCurrent: String(isCurrent), tabIndex: isCurrent ? 0 : -1 });
}

function follow(event, row) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (row !== selected) history.pushState(null, "", addressWith(row));
  select(row);
  toEpisode();
}

function rowView(row) {
  const reward = row.reward === null ? (row.ending === "invalid" ? "invalid" : "–") : score(row.reward);
  const tokens = row.tokens > 0 && ` · ${short(row.tokens)} tokens`;
  const settings = varying.filter((facet) => facet !== "scenario" && row.facets.has(facet));
  const href = addressOf(row.index + 1, filterSettings());
  const setup = settings.map((facet) => `${facetLabel(facet)} ${row.facets.get(facet)}`).join(" · ");
  return el(
    "a.row",
    { href, id: `row-${row.index}`, tabIndex: -1, onclick: (event) => follow(event, row) },
    el("span.name", el("b", row.scenario), seedLabel(row)),
    tag(grade(row.reward), reward),
    el("span.strip", row.strip.map((kind) => el(`i.${kind}`))),
    el("span.quiet.size", counted(row.turns, "turn"), tokens),
    setup && el("span.quiet.setup", { title: setup }, setup),
  );
}

function totalsView() {
  const rewards = valuesOf(shown, "reward");
  const solved = rewards.filter((reward) => reward >= 1).length;
  const totals = [
    ["episodes", whole(shown.length)],
    ["earned 1", rewards.length ? percent(solved / rewards.length) : "–"],
    ["invalid", whole(shown.filter((row) => row.ending === "invalid").length)],
  ];
  return totals.map(([name, value]) => el("div", el("dt", name), el("dd", value)));
}

function detailView() {
  if (!selected) return el("p.nothing", "No episode matches the filters.");
  const button = (label) => el("button.link.compare", { type: "button", onclick: switchComparison }, label);
  if (!pinned) return episodeView(selected, rows.length > 1 && button("Compare"), keepAddress);
  if (pinned !== selected) return comparisonView([pinned, selected], button("Stop comparing"));
  const view = episodeView(selected, null, keepAddress);
  view.prepend(el("p.banner", el("b", "Choose an episode in the list to compare with this one."), button("Stop comparing")));
  return view;
}

function select(row) {
  markRow(selected, false);
  selected = row;
  byId("detail").replaceChildren(detailView());
  byId("detail").scrollTop = 0;
  keepAddress();
  if (!row) return;
  reachRow(shown.indexOf(row));
  markRow(row, true);
  rowNode(row).scrollIntoView({ block: "nearest" });
}

function switchComparison() {
  const left = pinned;
  pinned = left ? null : selected;
  const wanted = left ?? (selected && siblingOf(selected, shown));
  select(shown.includes(wanted) ? wanted : selected);
  toEpisode();
}

function refresh(wanted = selected) {
  shown = matching();
  const share = shown.length === rows.length ? "" : `${whole(shown.length)} of `;
  byId("count").textContent = share + counted(rows.length, "episode");
  byId("ranges").replaceChildren(...[...ranges].map(([{ field }, bin]) => tag("none", `${field} ${bin.label}`)));
  byId("totals").replaceChildren(...totalsView());
  for (const plot of plots) plot.update(shown, ranges);
  byId("list").replaceChildren();
  reachRow = batched(byId("list"), shown, rowView, 100);
  select(shown.includes(wanted) ? wanted : (shown[0] ?? null));
}

function chooseBar(measure, bin) {
  if (ranges.get(measure) === bin) ranges.delete(measure);
  else ranges.set(measure, bin);
  refresh();
}

function clearFilters(wanted) {
  setFilters(new URLSearchParams({ order: byId("order").value }), plots);
  refresh(wanted);
}

function followAddress() {
  const [address, { episode, settings }] = [location.hash, readAddress()];
  const missing = [episode, settings.get("with")].find((number) => number && !numbered(number));
  setFilters(settings, plots);
  pinned = numbered(settings.get("with")) ?? null;
  openTab = settings.get("tab") ?? "Turns";
  const row = numbered(episode) ?? null;
  refresh(row);
  if (row && row !== selected) clearFilters(row);
  if (!missing) return;
  if (selected) rowNode(selected).ariaCurrent = "false";
  [selected, pinned] = [null, null];
  byId("detail").replaceChildren(el("p.nothing", `No such episode: #${missing}. This page has ${counted(rows.length, "episode")}.`));
  history.replaceState(null, "", address);
}

const toEpisode = () => byId("detail").focus({ preventScroll: true });
const toList = () => rowNode(selected ?? shown[0])?.focus();

function move(steps) {
  const [next, wasInList] = [shown[shown.indexOf(selected) + steps], byId("list").contains(document.activeElement)];
  if (next) select(next);
  (wasInList ? toList : toEpisode)();
}

function turnPage(pages) {
  toEpisode();
  const scroller = getComputedStyle(document.body).display === "grid" ? byId("detail") : document.documentElement;
  scroller.scrollBy(0, 0.85 * pages * scroller.clientHeight);
}

const KEYS = { j: () => move(1), k: () => move(-1), c: switchComparison, "/": () => byId("search").focus(), Escape: toList };
const LIST_KEYS = { ArrowDown: KEYS.j, ArrowUp: KEYS.k, PageDown: () => turnPage(1), PageUp: () => turnPage(-1) };

function onKey(event) {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = KEYS[event.key] ?? (byId("list").contains(event.target) && LIST_KEYS[event.key]);
  if (!action) return;
  event.preventDefault();
  action();
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.dataset.theme = isDark ? "light" : "dark";
}

byId("plots").append(...plots.map((plot) => plot.node));
byId("filters").oninput = (event) => refresh(event.target.id === "order" ? null : selected);
byId("filters").onsubmit = (event) => {
  event.preventDefault();
  toEpisode();
};
byId("clear").onclick = () => clearFilters();
byId("theme").onclick = switchTheme;
addEventListener("hashchange", followAddress);
addEventListener("keydown", onKey);
followAddress();
toEpisode();
