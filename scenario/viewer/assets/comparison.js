// Two episodes side by side, from the turn where they part.

const sideBySide = (...cells) => el("div.pair", cells.map((cell) => el("div", cell)));
const turnsOf = (episode) => [...episode.turns, ...(episode.failed_turn ? [episode.failed_turn] : [])];

const ASPECTS = [
  ["the agent acts differently", (turn) => [turn.tool, turn.call, turn.by_user]],
  ["the same action gets another observation", (turn) => [turn.observation, turn.failed, turn.undone]],
  ["the state changes differently", (turn) => [turn.changes, turn.user_calls]],
];

// Why two turns are not the same one, or nothing if they are.
function difference(one, other) {
  if (!one || !other) return (one || other) && "one ends, and the other goes on";
  return ASPECTS.find(([, of]) => JSON.stringify(of(one)) !== JSON.stringify(of(other)))?.[0];
}

function parting(episodes) {
  const [one, other] = episodes.map(turnsOf);
  const starts = episodes.map(({ policy, task, start, opening }) => JSON.stringify([policy, task, start, opening?.text]));
  if (starts[0] !== starts[1]) return { shared: 0, atStart: true, said: "They start differently." };
  let shared = 0;
  while (shared < one.length && !difference(one[shared], other[shared])) shared++;
  const why = difference(one[shared], other[shared]);
  const sameEnd = episodes[0].reply === episodes[1].reply;
  const said = why ? `They part at turn ${shared + 1}: ${why}.` : `Their turns are the same${sameEnd ? "" : ", and their final answers differ"}.`;
  return { shared, said };
}

function comparisonView(pair, stop) {
  const episodes = pair.map(episodeOf);
  const turns = episodes.map(turnsOf);
  const { shared, atStart, said } = parting(episodes);
  const each = (make) => sideBySide(...pair.map((row, side) => make(episodes[side], row, side)));
  const step = (index) =>
    each((episode, row, side) => {
      const own = turns[side];
      if (index > own.length) return null;
      return el("div.timeline", index < own.length ? turnView(own[index], episode) : endingView(episode, row));
    });
  const later = el("div.later");
  const steps = Math.max(...turns.map((own) => own.length)) + 1 - shared;
  batched(later, Array.from({ length: steps }, (_, n) => shared + n), step, 40);
  const common = () => [beginningView(episodes[0]), timeline(turns[0].slice(0, shared), episodes[0])];
  return el(
    "div.episode.comparison",
    el("p.banner", el("b", said), el("span.quiet", "Choose another episode in the list to change the right side."), stop),
    each((episode, row) => [headingView(episode, row), answersView(episode, row)]),
    atStart
      ? each(beginningView)
      : fold(el("b", shared ? `The start and ${counted(shared, "turn")} in common` : "The start, in common"), common),
    later,
  );
}

// The episode that most likely explains this one: the same seed, and if possible another reward.
function siblingOf(row, candidates) {
  const siblings = candidates.filter((other) => other !== row && other.scenario === row.scenario && other.seed === row.seed);
  return siblings.find((other) => other.reward !== row.reward) ?? siblings[0];
}
