// Builds elements. Whatever comes from a trace enters the page as a text node, never as markup.

const byId = (id) => document.getElementById(id);
const block = (name) => JSON.parse(byId(name).textContent);
const episodeOf = (row) => block(`episode-${row.index}`);
const kept = (number) => block(`text-${number}`);

// el("div.a.b", {title: "…", onclick}, children…). Children may be nested in lists; false, null and "" are left out.
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const whole = (number) => number.toLocaleString("en");
const short = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;

// Rounding never makes a near miss look like full marks, nor a little credit like none.
function score(value) {
  const rounded = Number(value.toFixed(2));
  return rounded !== value && rounded === 1 ? ">0.99" : rounded !== value && rounded === 0 ? "<0.01" : String(rounded);
}
const percent = (share) => `${share % 1 ? Math.min(99.9, Math.max(0.1, share * 100)).toFixed(1) : share * 100}%`;
const grade = (value) => (value === null ? "none" : value >= 1 ? "good" : value > 0 ? "part" : "bad");

// Control and direction characters could hide or reorder what the agent saw, so they are spelled out.
const UNSEEN = /([\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\u{e0000}-\u{e007f}])/u;
const MOST_PIECES = 4000;

function spelled(char) {
  const code = char.codePointAt(0).toString(16);
  return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u{${code}}`;
}

function visible(text) {
  const pieces = text.split(UNSEEN).map((piece, index) => (index % 2 ? spelled(piece) : piece));
  if (pieces.length > MOST_PIECES) return pieces.join("");
  return pieces.map((piece, index) => (index % 2 ? el("span.unseen", piece) : piece));
}

// Colours JSON and calls without changing a character of them.
const TOKEN = /("(?:[^"\\\n]|\\.)*"|-?\b\d[\d.e+-]*|\b(?:true|false|null)\b)/;
const MOST_COLOURED = 20000;

function coloured(text) {
  if (text.length > MOST_COLOURED) return visible(text);
  return text.split(TOKEN).map((piece, index, pieces) => {
    if (index % 2 === 0) return visible(piece);
    const kind = piece[0] !== '"' ? "number" : pieces[index + 1].startsWith(":") ? "key" : "string";
    return el(`span.${kind}`, visible(piece));
  });
}

function isJson(text) {
  try {
    return /^\s*[[{]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

const SHOWN_LINES = 18;
const SHOWN_CHARS = 2400;

// A block of text. Only the start of a long one is in the page until the reader asks for the rest.
function text(content, { kind = "plain", all = false, paint = isJson(content) ? coloured : visible } = {}) {
  if (content === "") return el(`pre.${kind}.empty`, "(empty)");
  const start = content.slice(0, SHOWN_CHARS).split("\n", SHOWN_LINES).join("\n");
  if (all || content.length - start.length < 200) return el(`pre.${kind}`, paint(content));
  const onclick = () => node.replaceWith(text(content, { kind, all: true, paint }));
  const more = el("button.link.more", { type: "button", onclick }, `Show all ${whole(content.length)} characters`);
  const node = el(`pre.${kind}`, paint(start), more);
  return node;
}

// A section whose content is made when it is first opened.
function fold(heading, make, open = false) {
  const node = el("details", { open }, el("summary", heading));
  const fill = () => node.children.length === 1 && node.open && node.append(el("div.inside", make()));
  node.addEventListener("toggle", fill);
  fill();
  return node;
}

// Appends items a batch at a time, as the reader scrolls towards the end. `reach(n)` makes sure that item n is there.
function batched(parent, items, make, size) {
  const end = el("div.end");
  let made = 0;
  const watcher = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && reach(made));
  function reach(index) {
    if (index < made) return;
    const next = Math.min(items.length, index + size);
    for (; made < next; made++) end.before(make(items[made]));
    watcher.disconnect();
    if (made < items.length) watcher.observe(end);
  }
  parent.append(end);
  reach(0);
  return reach;
}
