// One episode: its result, and its tabs.

const CONTROLS = {
  enforced:
    "Under enforced control the model is told only what it needs: not the answer, the dice or a value under hide. " +
    "Each turn's facts go in that turn's message.",
  prompted: "Under prompted control the model has the whole self-contained prompt, and answers every turn itself.",
};

function beginningView(episode) {
  const [policy, start] = [kept(episode.policy), kept(episode.start)];
  return [
    policy && labelled("Policy", text(policy, { kind: "prose" })),
    episode.task && labelled("Task", text(episode.task, { kind: "prose" })),
    start && labelled("First observation", text(start)),
    episode.opening && el("div.timeline", openingView(episode.opening)),
  ];
}

function answersView(episode, row) {
  if (!episode.has_grading) {
    return el("p.quiet.answers", "This version 1 trace has no answer, gates or weights. The Source tab declares them.");
  }
  if (episode.answer === null) return null;
  const given = episode.reply ? text(episode.reply) : el("pre.plain.empty", `None (${endingLabel(row)})`);
  return el("div.pair.answers", labelled("The right answer", text(kept(episode.answer))), labelled("The agent's answer", given));
}

const turnsTab = (episode, row) => [
  answersView(episode, row),
  beginningView(episode),
  timeline(turnsOf(episode), episode),
  el("div.timeline", endingView(episode, row)),
];

function promptTab(episode, row) {
  if (episode.prompt.missing) return text(episode.prompt.missing, { kind: "prose" });
  const unasked = episode.model === null ? " This episode had no model, so the prompt was never sent." : "";
  return [
    el("p.quiet", "The world model's system prompt, made again from the trace. ", CONTROLS[row.control], unasked),
    episode.prompt.sections.map(([name, number], index, all) => {
      const content = kept(number);
      const heading = [el("b", name), el("span.quiet.right", counted(content.length, "character"))];
      return fold(heading, () => text(content, { all: true }), index === all.length - 1);
    }),
  ];
}

function stateTab(episode) {
  if (!episode.state.length) return el("p.quiet", "This scenario has no hidden state.");
  return episode.state.map(([name, first, last]) =>
    el(
      "section.variable",
      el("h3", el("code", name), first === last ? el("span.quiet", "unchanged") : tag("fired", "changed")),
      first === last
        ? text(kept(first))
        : el("div.pair", labelled("At reset", text(kept(first))), labelled("At the end", text(kept(last)))),
    ),
  );
}

function messageView({ role, parts }) {
  return parts.map(([name, content]) => labelled(name === "content" ? role : `${role}: ${name}`, text(content)));
}

const TABS = {
  Turns: turnsTab,
  Agent: (episode) => episode.messages.map(messageView),
  Prompt: promptTab,
  State: stateTab,
  Tools: (episode) => text(kept(episode.tools), { all: true }),
  Source: (episode) => labelled(el("code", episode.file), text(kept(episode.source), { all: true })),
};
let openTab = "Turns";

function scoreTag({ name, value, gate, weight }) {
  if (gate) {
    const label = `gate ${name}: ${value ? "passed" : "lost"}`;
    return tag(value ? "good.outline" : "bad", label, "If a gate is lost, the reward is 0.");
  }
  const weighed = weight !== null && el("span.quiet", ` · weight ${Number(weight.toPrecision(6))}`);
  return tag(`${grade(value)}.outline`, [`${name} ${score(value)}`, weighed], String(value));
}

function headingView(episode, row, action) {
  const facts = [
    ["domain", episode.domain],
    ["control", row.control],
    ...(row.agent ? [["agent", row.agent]] : []),
    ["model", episode.model ?? "none"],
    ...(episode.judge && episode.judge !== episode.model ? [["judge", episode.judge]] : []),
    ...episode.params,
  ];
  const reward = row.reward === null ? "no reward" : `reward ${score(row.reward)}`;
  return el(
    "div.heading",
    el(
      "header",
      el("h2", row.scenario, seedLabel(row)),
      el("span.quiet", `#${row.index + 1}`),
      action,
      row.ending === "invalid"
        ? tag("bad.large", endingLabel(row), episode.error ?? "")
        : tag(`${grade(row.reward)}.large`, reward, String(row.reward ?? "")),
    ),
    el("dl.facts", facts.map(([name, value]) => el("div", el("dt", name), el("dd", { title: value }, value)))),
    episode.scores.length > 0 && el("div.tags.scores", episode.scores.map(scoreTag)),
  );
}

function episodeView(row, action, onTab) {
  const episode = episodeOf(row);
  const panel = el("div.panel", { role: "tabpanel" });
  const names = Object.keys(TABS).filter((name) => name !== "Agent" || episode.messages.length);
  const tabs = names.map((name) => el("button", { type: "button", role: "tab", onclick: () => onTab(open(name)) }, name));
  function open(name) {
    openTab = name;
    for (const tab of tabs) tab.ariaSelected = String(tab.textContent === name);
    panel.replaceChildren(el("div", TABS[name](episode, row)));
  }
  open(names.includes(openTab) ? openTab : "Turns");
  return el("div.episode", headingView(episode, row, action), el("div.tabs", { role: "tablist" }, tabs), panel);
}
