// One episode: its turns, its prompt, its state and its source.

const ANSWERED = {
  declared: ["code", "The scenario's own code answered."],
  model: ["model", "The world model answered."],
  fallback: ["fallback", "The declared fallback answered: there was no model, or its tries ran out."],
};
const ENDINGS = {
  submitted: "Submitted",
  ended: "Ended by the scenario",
  truncated: "Out of turns",
  invalid: "Invalid: the simulator failed",
  unfinished: "Unfinished",
};
const PURPOSES = { simulate: "observation", track: "state tracking", judge: "judge", user: "user", page: "page" };
const CONTROLS = {
  enforced:
    "Under enforced control the model is told only what it needs: not the answer, the dice or a value under hide. " +
    "Each turn's facts go in that turn's message.",
  prompted: "Under prompted control the model has the whole self-contained prompt, and answers every turn itself.",
};

const tag = (kind, label, title = "") => el(`span.tag.${kind}`, { title }, label);
const seedLabel = (row) => el("span.quiet", ` seed ${row.seed}`, row.member > 0 && ` · member ${row.member}`);
const labelled = (label, ...content) => el("section.labelled", el("h3", label), content);
const usageText = ({ prompt, cached, generated }) =>
  `${whole(prompt)} prompt tokens (${whole(cached)} cached), ${whole(generated)} generated`;

function exchangeView(exchange) {
  const purpose = PURPOSES[exchange.purpose] ?? exchange.purpose;
  if (exchange.overflow) return el("p.note", `The messages (${purpose}) did not fit the model's window.`);
  const heading = [
    exchange.rejected ? el("b.rejected", "Rejected reply") : el("b", "Reply"),
    el("span", exchange.rejected ? visible(exchange.rejected) : exchange.thinking && "with thinking"),
    el("span.quiet.right", purpose, exchange.cut_off && " · cut off", exchange.shared && " · shared"),
  ];
  return fold(heading, () => [
    ...(exchange.notes ?? []).map((note) => el("p.note", note)),
    exchange.thinking && labelled("Thinking", text(exchange.thinking, { kind: "thinking" })),
    labelled("As the model wrote it", text(exchange.text)),
    el("p.quiet", exchange.shared ? "Another episode paid for this reply." : usageText(exchange.usage)),
  ]);
}

function changeView({ path, before, after }) {
  return el(
    "div.change",
    el("code.path", visible(path)),
    el(
      "div.sides",
      before !== null && text(before, { kind: "before", paint: visible }),
      after !== null && text(after, { kind: "after", paint: visible }),
      after === null && el("span.quiet", "removed"),
    ),
  );
}

const LONGEST_CALL = 300;

const byUser = () => tag("none", "the user", "Only the user can call this tool. The agent sees nothing of the call.");

function userCallView({ tool, call, observation, failed, fired }) {
  return el(
    "div.user-call",
    el(
      "header",
      el("code.call", el("b", visible(tool)), "(", coloured(call), ")"),
      el(
        "span.tags",
        fired.map((name) => tag("fired", name, "This perturbation fired.")),
        failed && tag("bad", "failed"),
        byUser(),
      ),
    ),
    text(observation),
  );
}

function openingView({ text: words, notes, exchanges }) {
  return el(
    "article.turn.model.opening",
    el("span.ordinal", "0"),
    el("header", el("b", "The user speaks first")),
    text(words, { kind: "observation" }),
    notes.map((note) => el("p.note", note)),
    exchanges.map(exchangeView),
  );
}

function turnView(turn) {
  const isLong = !turn.tool || turn.call.length > LONGEST_CALL;
  const broken = new Set(turn.verdicts.filter((verdict) => !verdict.held).map((verdict) => verdict.declaration));
  const tokens = turn.usage.prompt + turn.usage.generated;
  return el(
    `article.turn.${turn.source}`,
    el("span.ordinal", { title: `Clock: ${turn.clock} s` }, turn.number),
    el(
      "header",
      el(
        "code.call",
        el("b", turn.tool ?? "malformed action"),
        turn.tool && ["(", isLong ? "…" : coloured(turn.call), ")"],
      ),
      el(
        "span.tags",
        turn.fired.map((name) => tag("fired", name, "This perturbation fired.")),
        turn.events.map((name) => tag("fired", `event: ${name}`, "This event ran after the call.")),
        [...broken].map((name) => tag("bad", `broke ${name}`, "The observation did not keep to this declaration.")),
        turn.by_user && byUser(),
        turn.failed && tag("bad", "failed"),
        tokens > 0 && tag("none", `${short(tokens)} tokens`, usageText(turn.usage)),
        tag(turn.source, ...ANSWERED[turn.source]),
      ),
    ),
    isLong && text(turn.call, { kind: "arguments", paint: coloured }),
    turn.user_calls.map(userCallView),
    text(turn.observation, { kind: "observation" }),
    turn.changes.map(changeView),
    turn.notes.map((note) => el("p.note", note)),
    turn.exchanges.map(exchangeView),
  );
}

function endingView(episode, row) {
  return el(
    "article.turn.ending",
    el("span.ordinal", "■"),
    el("header", el("b", ENDINGS[row.ending])),
    row.ending === "submitted" && text(episode.reply, { kind: "observation" }),
    episode.error && text(episode.error, { kind: "error" }),
    !episode.judged && el("p.note", "Judged rewards were left out of the total."),
    episode.judgements.map(exchangeView),
  );
}

function turnsTab(episode, row) {
  const [policy, start] = [kept(episode.policy), kept(episode.start)];
  const turns = el("div");
  batched(turns, episode.turns, turnView, 40);
  return [
    policy && labelled("Policy", text(policy, { kind: "prose" })),
    episode.task && labelled("Task", text(episode.task, { kind: "prose" })),
    start && labelled("First observation", text(start)),
    el("div.timeline", episode.opening && openingView(episode.opening), turns, endingView(episode, row)),
  ];
}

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

function episodeView(row) {
  const episode = block(`episode-${row.index}`);
  const panel = el("div.panel", { role: "tabpanel" });
  const names = Object.keys(TABS).filter((name) => name !== "Agent" || episode.messages.length);
  const tabs = names.map((name) => el("button", { type: "button", role: "tab", onclick: () => open(name) }, name));
  function open(name) {
    openTab = name;
    for (const tab of tabs) tab.ariaSelected = String(tab.textContent === name);
    panel.replaceChildren(el("div", TABS[name](episode, row)));
  }
  open(names.includes(openTab) ? openTab : "Turns");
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
    "div.episode",
    el(
      "header",
      el("h2", row.scenario, seedLabel(row)),
      el(
        "span.tags",
        episode.scores.map(([name, value]) => tag(`${grade(value)}.outline`, `${name} ${score(value)}`, String(value))),
        tag(`${grade(row.reward)}.large`, row.ending === "invalid" ? "invalid" : reward, String(row.reward ?? "")),
      ),
    ),
    el("dl.facts", facts.map(([name, value]) => el("div", el("dt", name), el("dd", { title: value }, value)))),
    el("div.tabs", { role: "tablist" }, tabs),
    panel,
  );
}
