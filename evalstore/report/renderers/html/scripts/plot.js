// Line charts: the large one above the heat map, and the small ones beside a number.

const PLOT_HEIGHT = 180;

/** Return round ticks for some values, and the height at which a value is drawn. */
function scaleFor(values) {
  let [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  // The axis spans a twentieth of the values at least, so that a wobble does not look like a cliff.
  const padding = Math.max(0, (Math.max(Math.abs(low), Math.abs(high)) || 1) / 20 - (high - low)) / 2;
  [low, high] = [low < 0 ? low - padding : Math.max(0, low - padding), high + padding];
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const gap = unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) <= 5.001);
  const ticks = [];
  for (let at = Math.ceil(low / gap - 1e-6) || 0; at * gap <= high + gap / 1e6; at++) ticks.push(at * gap);
  return { ticks, y: (value) => 12 + ((high - value) / (high - low)) * (PLOT_HEIGHT - 26) };
}

/** Return the versions that have a value, and for a pass rate its interval. */
function seriesOf(metric) {
  return report.versions
    .map((version, at) => ({
      version,
      at,
      value: valueAt(version, metric),
      interval: metric ? null : version.total.interval,
    }))
    .filter((each) => each.value != null);
}

/** Whether a version gets a warning mark in the chart of a metric or of the pass rate. */
function isMarked({ step: made }, metric) {
  if (metric) return made?.findings.some((finding) => finding.metric === metric.name);
  return (made?.changes.newly_failing ?? 0) > (made?.changes.newly_passing ?? 0);
}

const hasUnusualLosses = (version) => version.step?.findings.some((finding) => finding.unusual);

function linePlot(series, metric, column, { ticks, y }) {
  const x = (at) => column * (at + 0.5);
  // A subset's figure is over other cases, so it stays off the line.
  const lines = comparableRuns(
    series.filter((each) => each.version.whole),
    metric,
  );
  const alone = new Set(lines.filter((line) => line.length === 1).flat());
  const trace = (points, value) => points.map((each) => `${x(each.at)},${y(value(each))}`).join(" ");
  function drawn(line) {
    const banded = line.filter((each) => each.interval);
    const edges = [trace(banded, (each) => each.interval[1]), trace(banded.toReversed(), (each) => each.interval[0])];
    return [
      shape("polygon.band", { points: edges.join(" ") }),
      shape("polyline.line", { points: trace(line, (each) => each.value) }),
    ];
  }
  const size = Math.max(1.5, Math.min(4.5, column / 3));
  const mark = ({ value, at, version }) => {
    const [cx, cy, r] = [x(at), y(value), Math.max(3.5, size * 1.5)];
    const triangle = `M${cx - r},${cy - r * 0.6}h${2 * r}l${-r},${r * 1.7}z`;
    const diamond = `M${cx - r},${cy}l${r},${-r}l${r},${r}l${-r},${r}z`;
    const unusual = !metric && hasUnusualLosses(version);
    return [
      unusual && shape("circle.unusual", { cx, cy, r: r + 4 }),
      isMarked(version, metric)
        ? shape(metric ? "path.alert" : "path.broke", { d: metric ? diamond : triangle })
        : shape(version.whole ? "circle.point" : "circle.point.subset", { cx, cy, r: size }),
    ];
  };
  const whisker = ({ at, interval }) =>
    interval && shape("line.whisker", { x1: x(at), x2: x(at), y1: y(interval[0]), y2: y(interval[1]) });
  return [
    ticks.map((tick) => shape("line.grid", { x1: 0, x2: "100%", y1: y(tick), y2: y(tick) })),
    lines.map(drawn),
    series.filter((each) => !each.version.whole || alone.has(each)).map(whisker),
    series.map(mark),
  ];
}

/** `values` has a number or null for each of the versions at `places`. The drawing stretches to any width. */
function sparkline(values, marked, metric, places = [...values.keys()]) {
  const known = values.map((value, step) => ({ value, step, at: places[step] })).filter((each) => each.value != null);
  const { y } = scaleFor(known.map((each) => each.value));
  const place = ({ value, step }) => `${(100 * (step + 0.5)) / values.length},${y(value)}`;
  const dot = known.find((each) => each.step === marked);
  return shape(
    "svg.spark",
    { viewBox: `0 0 100 ${PLOT_HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
    comparableRuns(known, metric).map((run) => shape("polyline.line", { points: run.map(place).join(" ") })),
    dot && shape("path.dot", { d: `M${place(dot)}h0.001` }),
  );
}

/** An estimate and its interval, on a line from -reach to +reach. */
function intervalBar(estimate, interval, reach) {
  if (!interval) return null;
  const x = (value) => 50 + (45 * value) / reach;
  const tone = interval[1] < 0 ? "bad" : interval[0] > 0 ? "good" : "plain";
  return shape(
    `svg.interval.tone-${tone}`,
    { width: 100, height: 16, "aria-hidden": true },
    shape("line.zero", { x1: 50, x2: 50, y1: 0, y2: 16 }),
    shape("line", { x1: x(interval[0]), x2: x(interval[1]), y1: 8, y2: 8 }),
    shape("circle", { cx: x(estimate), cy: 8, r: 3.5 }),
  );
}

const reachOf = (intervals) => intervals.flat().reduce((most, bound) => Math.max(most, Math.abs(bound ?? 0)), 0.01);
