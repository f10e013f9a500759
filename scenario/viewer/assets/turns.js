// The cards of a timeline: the opening, each turn, and the ending.

const ANSWERED = {
  declared: ["code", "The scenario's own code answered."],
  model: ["model", "The world model answered."],
  fallback: ["fallback", "The declared fallback answered: there was no model, or its tries ran out."],
};
const ENDINGS = {
  submitted: "Submitted",
  ended: "Ended by the scenario",
  truncated: "Out of turns",
  invalid: "Invalid",
  unfinished: "Unfinished",
};
const FAULTS = {
  agent: "the agent failed",
  model: "the world model failed",
  judge: "the judge failed",
  service: "a service failed",
  scenario: "the scenario has a bug",
  caller: "the setup was wrong",
};
const invalidLabel = (fault) => (Object.hasOwn(FAULTS, fault) ? `Invalid: ${FAULTS[fault]}` : ENDINGS.invalid);
const endingLabel = (row) => (row.ending === "invalid" ? invalidLabel(row.fault) : ENDINGS[row.ending]);
const PURPOSES = { simulate: "observation", track: "state tracking", judge: "judge", user: "user", page: "page" };

const tag = (kind, label, title = "") => el(`span.tag.${kind}`, { title }, label);
const seedLabel = (row) => el("span.quiet", ` seed ${row.seed}`, row.member > 0 && ` · member ${row.member}`);
const labelled = (label, ...content) => el("section.labelled", el("h3", label), content);
const usageText = ({ prompt, cached, generated }) =>
  `${whole(prompt)} prompt tokens (${whole(cached)} cached), ${whole(generated)} generated`;

function exchangeView(exchange) {
  const purpose = PURPOSES[exchange.purpose] ?? exchange.purpose;
  if (exchange.overflow) return el("p.note", `The messages (${purpose}) did not fit the model's window.`);
  const { rejected, verdict } = exchange;
  const heading = [
    rejected ? el("b.rejected", "Rejected reply") : el("b", verdict ? `Verdict: ${verdict.score}` : "Reply"),
    el("span", rejected || verdict ? visible(rejected ?? verdict.reason) : exchange.thinking && "with thinking"),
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

function answererTag(turn, episode) {
  if (turn.undone) return tag("bad", "failed, and undone", "The episode failed on this turn. The agent saw nothing of it.");
  const service = turn.source === "declared" && new Map(episode.services).get(turn.tool);
  if (service) return tag("declared", `service: ${service}`, "This tool belongs to a service.");
  return tag(turn.source, ...ANSWERED[turn.source]);
}

function turnView(turn, episode) {
  const isLong = !turn.tool || turn.call.length > LONGEST_CALL;
  const broken = new Set(turn.verdicts.filter((verdict) => !verdict.held).map((verdict) => verdict.declaration));
  const tokens = turn.usage.prompt + turn.usage.generated;
  return el(
    `article.turn.${turn.undone ? "failed.undone" : turn.source}`,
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
        turn.failed && !turn.undone && tag("bad", "failed"),
        tokens > 0 && tag("none", `${short(tokens)} tokens`, usageText(turn.usage)),
        answererTag(turn, episode),
      ),
    ),
    isLong && text(turn.call, { kind: "arguments", paint: coloured }),
    turn.user_calls.map(userCallView),
    !turn.undone && text(turn.observation, { kind: "observation" }),
    turn.changes.map(changeView),
    turn.notes.map((note) => el("p.note", note)),
    turn.exchanges.map(exchangeView),
  );
}

function timeline(turns, episode) {
  const node = el("div.timeline");
  batched(node, turns, (turn) => turnView(turn, episode), 40);
  return node;
}

function endingView(episode, row) {
  const isOld = row.ending === "invalid" && episode.version === 1 && row.fault !== "agent";
  return el(
    "article.turn.ending",
    el("span.ordinal", "■"),
    el("header", el("b", endingLabel(row))),
    (row.ending === "submitted" || episode.reply) && text(episode.reply, { kind: "observation" }),
    episode.error && text(episode.error, { kind: "error" }),
    isOld && el("p.note", "A version 1 trace does not record the turn that failed, or its replies."),
    !episode.judged && el("p.note", "Judged rewards were left out of the total."),
    episode.judgements.map(exchangeView),
  );
}
