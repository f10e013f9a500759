// Histograms of reward, turns and tokens. A bar is a filter.

const MOST_BARS = 20;

// 0 and 1 have bars of their own: they are what a reader looks for.
function rewardBins() {
  const tenths = Array.from({ length: 10 }, (_, n) => ({
    label: `${n / 10} to ${(n + 1) / 10}`,
    has: (value) => value > 0 && value < 1 && Math.floor(value * 10 + 1e-9 * (value < 0.95)) === n,
  }));
  const bins = [{ label: "0", has: (value) => value <= 0 }, ...tenths, { label: "1", has: (value) => value >= 1 }];
  return { bins, ends: ["0", "1"] };
}

function countBins(values) {
  const most = values.reduce((high, value) => Math.max(high, value), 9);
  let width = 1;
  for (let step = 0; most / width >= MOST_BARS; step++) width *= [2, 2.5, 2][step % 3];
  const bins = Array.from({ length: Math.floor(most / width) + 1 }, (_, n) => ({
    label: width === 1 ? String(n) : `${whole(n * width)} to ${whole((n + 1) * width - 1)}`,
    has: (value) => Math.floor(value / width) === n,
  }));
  return { bins, ends: ["0", short(width === 1 ? most : bins.length * width)] };
}

const MEASURES = [
  { field: "reward", title: "Reward", scale: rewardBins, nothing: null, blank: "No episode has a reward" },
  { field: "turns", title: "Turns", scale: countBins, nothing: 0, blank: "No turn was played" },
  { field: "tokens", title: "Model tokens", scale: countBins, nothing: 0, blank: "None were spent" },
];

const valuesOf = (rows, field) => rows.map((row) => row[field]).filter((value) => value !== null);

// The scale is that of the whole file, so that bars keep their places as the filters change.
function histogram(measure, rows, choose) {
  if (rows.every((row) => row[measure.field] === measure.nothing)) {
    const node = el("figure", el("figcaption", measure.title), el("div.bars.blank", measure.blank));
    return { measure, bins: [], node, update() {} };
  }
  const every = valuesOf(rows, measure.field);
  const { bins, ends } = measure.scale(every);
  const totals = bins.map((bin) => every.filter(bin.has).length);
  const tallest = Math.max(1, ...totals);
  const height = (count) => (count ? `max(2px, ${(100 * count) / tallest}%)` : "0");
  const bars = bins.map((bin, n) => {
    const bar = el("button.bar", { type: "button", disabled: !totals[n] }, el("i.all"), el("i.shown"));
    bar.onclick = () => choose(measure, bin);
    bar.firstChild.style.height = height(totals[n]);
    return bar;
  });
  const average = el("span.quiet");
  const node = el(
    `figure.${measure.field}`,
    el("figcaption", measure.title, average),
    el("div.bars", bars),
    el("div.axis", ends.map((end) => el("span", end))),
  );

  function update(shown, chosen) {
    const values = valuesOf(shown, measure.field);
    const format = measure.field === "reward" ? score : short;
    average.textContent = values.length ? `mean ${format(mean(values))}` : "";
    bars.forEach((bar, n) => {
      const count = values.filter(bins[n].has).length;
      bar.lastChild.style.height = height(count);
      bar.title = bar.ariaLabel = `${measure.title} ${bins[n].label}: ${counted(count, "episode")}`;
      bar.ariaPressed = String(chosen.get(measure) === bins[n]);
    });
  }
  return { measure, bins, node, update };
}
