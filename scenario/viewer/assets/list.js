// The list of episodes, its filters, and the start of the page.

const rows = block("rows").map((row, index) => ({ ...row, index }));
const ranges = new Map(); // The bar chosen in each plot.
let shown = [];
let selected = null;
let reachRow = () => {};

const OUTCOMES = {
  "Reward 1": (row) => grade(row.reward) === "good",
  "Reward under 1": (row) => row.reward !== null && row.reward < 1,
  "Reward 0": (row) => grade(row.reward) === "bad",
  ...Object.fromEntries(Object.entries(ENDINGS).map(([ending, label]) => [label, (row) => row.ending === ending])),
};
const ORDERS = {
  "Lowest reward first": (a, b) => (a.reward ?? Infinity) - (b.reward ?? Infinity),
  "Highest reward first": (a, b) => (b.reward ?? -Infinity) - (a.reward ?? -Infinity),
  "Most turns first": (a, b) => b.turns - a.turns,
  "Most tokens first": (a, b) => b.tokens - a.tokens,
};
const varying = ["control", "agent"].filter((field) => rows.some((row) => row[field] !== rows[0][field]));
const groupsOf = (row) => [row.scenario, ...varying.map((field) => `${field}: ${row[field] ?? "none"}`)];

function tally(keysOf) {
  const counts = new Map();
  for (const row of rows) for (const key of keysOf(row)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

function offer(id, first, choices) {
  const options = choices.map(([value, count]) => el("option", { value }, count ? `${value} (${whole(count)})` : value));
  byId(id).append(el("option", { value: "" }, first), ...options);
}

// Made on the first search, so that a reader who never searches parses only the episodes that they open.
function wordsOf(row) {
  if (row.words === undefined) {
    const episode = block(`episode-${row.index}`);
    const turns = episode.turns.flatMap((turn) => [`${turn.tool ?? ""}(${turn.call})`, turn.observation]);
    row.words = [row.scenario, episode.task, episode.reply, episode.error, ...turns].join("\n").toLowerCase();
  }
  return row.words;
}

function matching() {
  const [query, group, outcome, mark] = ["search", "scenario", "outcome", "mark"].map((id) => byId(id).value);
  const words = query.trim().toLowerCase();
  const seed = /^seed:? *(-?\d+)$/.exec(words)?.[1];
  const tests = [
    group && ((row) => groupsOf(row).includes(group)),
    outcome && OUTCOMES[outcome],
    mark && ((row) => row.marks.includes(mark)),
    ...[...ranges].map(([{ field }, bin]) => (row) => row[field] !== null && bin.has(row[field])),
    words && ((row) => (seed ? row.seed === seed : wordsOf(row).includes(words))),
  ].filter(Boolean);
  byId("clear").hidden = !tests.length;
  return rows.filter((row) => tests.every((test) => test(row))).sort(ORDERS[byId("order").value] ?? (() => 0));
}

function rowView(row) {
  const reward = row.reward === null ? (row.ending === "invalid" ? "invalid" : "–") : score(row.reward);
  const tokens = row.tokens > 0 && ` · ${short(row.tokens)} tokens`;
  return el(
    "a.row",
    { href: `#${row.index + 1}`, id: `row-${row.index}`, ariaCurrent: String(row === selected) },
    el("span.name", el("b", row.scenario), seedLabel(row)),
    tag(grade(row.reward), reward),
    el("span.strip", row.strip.map((kind) => el(`i.${kind}`))),
    el("span.quiet.size", varying.includes("control") && `${row.control} · `, counted(row.turns, "turn"), tokens),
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

function select(row) {
  byId(`row-${selected?.index}`)?.setAttribute("aria-current", "false");
  selected = row;
  byId("detail").replaceChildren(row ? episodeView(row) : el("p.nothing", "No episode matches the filters."));
  byId("detail").scrollTop = 0;
  if (!row) return;
  history.replaceState(null, "", `#${row.index + 1}`);
  reachRow(shown.indexOf(row));
  byId(`row-${row.index}`).ariaCurrent = "true";
  byId(`row-${row.index}`).scrollIntoView({ block: "nearest" });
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
  for (const id of ["search", "scenario", "outcome", "mark"]) byId(id).value = "";
  ranges.clear();
  refresh(wanted);
}

const linkedRow = () => rows[Number(location.hash.slice(1)) - 1];

function followLink() {
  const row = linkedRow();
  if (shown.includes(row)) select(row);
  else if (row) clearFilters(row);
}

function onKey(event) {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const next = shown[shown.indexOf(selected) + { j: 1, k: -1 }[event.key]];
  if (next) select(next);
  if (event.key === "/") {
    event.preventDefault();
    byId("search").focus();
  }
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.dataset.theme = isDark ? "light" : "dark";
}

const plots = MEASURES.map((measure) => histogram(measure, rows, chooseBar));
const byName = (counts) => [...counts].sort(([a], [b]) => a.localeCompare(b));
const outcomes = Object.entries(OUTCOMES).map(([label, test]) => [label, rows.filter(test).length]);
byId("plots").append(...plots.map((plot) => plot.node));
offer("scenario", "Any scenario", byName(tally(groupsOf)));
offer("outcome", "Any outcome", outcomes.filter(([, count]) => count));
offer("mark", "Any kind of turn", byName(tally((row) => row.marks)));
offer("order", "File order", Object.keys(ORDERS).map((label) => [label]));
byId("filters").oninput = (event) => refresh(event.target.id === "order" ? null : selected);
byId("filters").onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => clearFilters();
byId("theme").onclick = switchTheme;
addEventListener("hashchange", followLink);
addEventListener("keydown", onKey);
refresh(linkedRow());
