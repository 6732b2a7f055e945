// The heat map: a row for each type, and a cell for each version.

const ROW_HEIGHT = 28;
/** In a narrower column a cell has no number. */
const NUMBERED_COLUMN = 26;
const MARKED_MOVE = 0.1;

/** Return [name, critical] for each type: the critical ones first, and then those whose pass rate moved most. */
const typesByInterest = remembered(({ versions }) => {
  const found = new Map();
  for (const [name, { rate: value, cases }, critical] of versions.flatMap((version) => version.types)) {
    const { low = 1, high = 0 } = found.get(name) ?? {};
    found.set(name, { critical, cases, low: Math.min(low, value ?? 1), high: Math.max(high, value ?? 0) });
  }
  const moved = ({ low, high, cases }) => (high - low) * Math.sqrt(cases);
  const sorted = [...found].sort(([, a], [, b]) => b.critical - a.critical || moved(b) - moved(a));
  return sorted.map(([name, { critical }]) => [name, critical]);
});

const allTypes = remembered((data) =>
  typesByInterest(data)
    .map(([name]) => name)
    .sort(),
);

/** How the heat map shades, labels and marks pass rates. A suite that is hard throughout gets a lower scale. */
function rateShading() {
  const rates = report.versions.map((version) => version.total.rate ?? 1).sort((a, b) => a - b);
  const least = rates[rates.length >> 1] < 0.7 ? [80, 65, 50, 35, 20, 0] : [95, 90, 80, 65, 50, 0];
  const whole = (value) => (value < 1 ? Math.min(99, Math.round(100 * value)) : 100);
  return {
    shade: (value) => least.findIndex((each) => whole(value) >= each),
    label: (value) => String(whole(value)),
    moved: (before, after) => Math.abs(after - before) + 1e-9 >= MARKED_MOVE,
    keys: least.map((each, at) => (each ? `${each}+` : `<${least[at - 1]}%`)),
    marks: "▼ ▲ in a cell: a move of 10 points or more",
  };
}

/** The same for a metric, over the range that its types have had. The worse or the higher end is the darker. */
function metricShading(metric, types) {
  const values = types.flatMap(([name]) => report.versions.map((version) => valueAt(version, metric, name)));
  const known = values.filter((value) => value != null).sort((a, b) => a - b);
  const ends = [known[0] ?? 0, known.at(-1) ?? 0];
  const brief = (value) => amount(value, { ...metric, unit: "" }, { brief: true });
  const [light, dark] = metric.better === "higher" ? ends.reverse() : ends;
  return {
    shade: (value) => (light === dark ? 0 : Math.round((3 * (value - light)) / (dark - light))),
    label: brief,
    moved: (before, after) => after !== before && Math.abs(after - before) >= MARKED_MOVE * Math.abs(before),
    keys: light === dark ? [] : [0, 1, 2, 3].map((at) => brief(light + (at * (dark - light)) / 3)),
    marks: "▼ ▲ in a cell: a move of 10% or more",
  };
}

/** A cell says its value where it has room; where it has none, a triangle still marks a large move. */
function heatCell(name, at, column, metric, shading) {
  const value = valueAt(report.versions[at], metric, name);
  const gap = column > 14 ? 1.5 : column > 5 ? 0.5 : 0;
  const box = { x: column * at + gap, y: 1.5, width: column - 2 * gap, height: ROW_HEIGHT - 3, rx: 2.5 * gap };
  if (value == null) return shape("rect.absent", box);
  const compares = !(isGraded(metric) && gradersDiffer(parentOf(at), at));
  const earlier = (compares ? valueAt(report.versions[parentOf(at)], metric, name) : null) ?? value;
  const arrow = !shading.moved(earlier, value) ? "" : value < earlier ? "▼" : "▲";
  const labels =
    column < NUMBERED_COLUMN ? [] : [`${arrow} ${shading.label(value)}`.trim(), arrow + shading.label(value)];
  const label = labels.find((each) => each.length * 7 + 5 <= column) ?? (column >= 10 && arrow);
  const shade = `shade-${shading.shade(value)}`;
  return [
    shape(`rect.${shade}`, box),
    label && shape(`text.cell.${shade}`, { x: column * (at + 0.5), y: ROW_HEIGHT / 2 }, label),
  ];
}
