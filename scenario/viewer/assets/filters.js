// The search box, the menus and the chosen bars, and the episodes that match them.

const rows = block("rows").map((row, index) => ({ ...row, index, facets: new Map(row.facets) }));
const ranges = new Map(); // The bar chosen in each plot.

const OUTCOMES = new Map([
  ["Reward 1", (row) => grade(row.reward) === "good"],
  ["Reward under 1", (row) => row.reward !== null && row.reward < 1],
  ["Reward 0", (row) => grade(row.reward) === "bad"],
  ["Lost a gate", (row) => row.lost_gate],
  ...Object.entries(ENDINGS).map(([ending, label]) => [label, (row) => row.ending === ending]),
  ...Object.keys(FAULTS).map((fault) => [invalidLabel(fault), (row) => row.fault === fault]),
]);
const ORDERS = new Map([
  ["Lowest reward first", (a, b) => (a.reward ?? Infinity) - (b.reward ?? Infinity)],
  ["Highest reward first", (a, b) => (b.reward ?? -Infinity) - (a.reward ?? -Infinity)],
  ["Most turns first", (a, b) => b.turns - a.turns],
  ["Most tokens first", (a, b) => b.tokens - a.tokens],
]);

function tally(keysOf) {
  const counts = new Map();
  for (const row of rows) for (const key of keysOf(row)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
}

const PARAM = "param:";
const facetLabel = (facet) => facet.replace(PARAM, "");

// A parameter counts only if it varies within one scenario: otherwise the scenario's menu says as much.
function varyingFacets() {
  const [first, found] = [new Map(), new Set()];
  for (const row of rows) {
    for (const [facet, value] of row.facets) {
      const key = facet.startsWith(PARAM) ? `${facet} ${row.scenario}` : facet;
      if (!first.has(key)) first.set(key, value);
      else if (first.get(key) !== value) found.add(facet);
    }
  }
  const order = new Set(rows.flatMap((row) => [...row.facets.keys()]));
  return [...order].filter((facet) => found.has(facet));
}
const varying = varyingFacets();

function menu(id, label, first, choices) {
  const options = choices.map(([value, count]) => el("option", { value }, count ? `${value} (${whole(count)})` : value));
  return el("select", { id, ariaLabel: label, title: label }, el("option", { value: "" }, first), options);
}

function facetMenu(facet) {
  const [label, choices] = [facetLabel(facet), tally((row) => (row.facets.has(facet) ? [row.facets.get(facet)] : []))];
  const node = menu(facet, label, `Any ${label}`, choices);
  if (facet !== "scenario") for (const option of [...node.options].slice(1)) option.prepend(`${label}: `);
  return node;
}

const outcomeCounts = [...OUTCOMES].map(([label, test]) => [label, rows.filter(test).length]);
byId("filters").append(
  ...varying.map(facetMenu),
  menu("outcome", "Outcome", "Any outcome", outcomeCounts.filter(([, count]) => count)),
  menu("mark", "What happened", "Any kind of turn", tally((row) => row.marks)),
  menu("order", "Order", "File order", [...ORDERS.keys()].map((label) => [label])),
);
const controls = [...byId("filters").elements];

// Made on the first search, so that a reader who never searches parses only the episodes that they open.
function wordsOf(row) {
  if (row.words === undefined) {
    const episode = episodeOf(row);
    const turns = [...episode.turns, ...(episode.failed_turn ? [episode.failed_turn] : [])];
    const calls = turns.flatMap((turn) => [turn, ...turn.user_calls]);
    row.words = [
      ...[row.scenario, episode.task, episode.opening?.text, episode.reply, episode.error],
      episode.answer === null ? "" : kept(episode.answer),
      ...calls.flatMap((call) => [`${call.tool ?? ""}(${call.call})`, call.observation, ...call.fired]),
      ...turns.flatMap((turn) => [...turn.events, ...turn.verdicts.filter((v) => !v.held).map((v) => v.declaration)]),
    ].join("\n").toLowerCase();
  }
  return row.words;
}

function matching() {
  const [query, outcome, mark, order] = ["search", "outcome", "mark", "order"].map((id) => byId(id).value);
  const words = query.trim().toLowerCase();
  const seed = /^seed:? *(-?\d+)$/.exec(words)?.[1];
  const chosen = varying.map((facet) => [facet, byId(facet).value]);
  const tests = [
    ...chosen.map(([facet, value]) => value && ((row) => row.facets.get(facet) === value)),
    OUTCOMES.get(outcome),
    mark && ((row) => row.marks.includes(mark)),
    ...[...ranges].map(([{ field }, bin]) => (row) => row[field] !== null && bin.has(row[field])),
    words && ((row) => (seed ? row.seed === seed : wordsOf(row).includes(words))),
  ].filter(Boolean);
  byId("clear").hidden = !tests.length;
  return rows.filter((row) => tests.every((test) => test(row))).sort(ORDERS.get(order) ?? (() => 0));
}

const filterSettings = () => [
  ...controls.map((control) => [control.id, control.value]),
  ...[...ranges].map(([{ field }, bin]) => [field, bin.label]),
];

function setFilters(settings, plots) {
  for (const control of controls) {
    control.value = settings.get(control.id) ?? "";
    if (control.selectedIndex === -1) control.value = ""; // The link was made for another file.
  }
  ranges.clear();
  for (const { measure, bins } of plots) {
    const bin = bins.find(({ label }) => label === settings.get(measure.field));
    if (bin) ranges.set(measure, bin);
  }
}
