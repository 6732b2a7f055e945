// The history: a trend for each metric, and for the chosen one a chart and a heat map in which a version is a column.

const FIRST_TYPES = 12;
/** In a narrower window the readout wraps, so it would move the chart under the pointer if it followed that. */
const WIDE = 900;
/** The width of a version's name in the captions, with room around it. */
const CAPTION_WIDTH = 64;

/** Name as many versions as fit, from the newest back. */
function captions(column, width) {
  const found = [];
  for (let at = newest(), free = Infinity; at >= 0; at--) {
    const half = (nameOf(at).length * CAPTION_WIDTH) / 14;
    const x = Math.max(half - 8, Math.min(column * (at + 0.5), width - half + 8));
    if (x + half > free || (at > 0 && at < newest() && x !== column * (at + 0.5))) continue;
    found.push(shape("text.caption", { x, y: 14 }, nameOf(at)));
    free = x - half;
  }
  return found;
}

/** The versions whose grader is not that of their neighbour to the left. */
const newGraders = () => [...report.versions.keys()].filter((at) => at > 0 && gradersDiffer(at - 1, at));

function readOut(at, type) {
  const [version, metric] = [report.versions[at], shownMetric()];
  const value = metric
    ? amount(valueAt(version, metric, type), metric)
    : rate(type ? ratesByType(version).get(type) : version.total);
  fill(
    byId("readout"),
    el("span.what", { title: about(version) }, code(version.name), " ", muted(day(version)), " ", about(version)),
    el("span.values", null, type ? muted(type) : flips(version.step?.changes), el("b", null, value)),
  );
}

function drawLegend(metric, shading, hiddenTypes) {
  const key = (mark, text) => el("span", null, mark, " ", text);
  const some = (test) => report.versions.some(test);
  fill(
    byId("legend"),
    some((version) => isMarked(version, metric)) &&
      (metric
        ? key(el("span.tone-warn", null, "◆"), "the gate has a finding about this metric")
        : key(el("span.tone-bad", null, "▼"), "more cases broke than were fixed")),
    !metric && some(hasUnusualLosses) && key(el("span.ring"), "unusual losses"),
    newGraders().length > 0 && key(el("b.tone-warn", null, "¦"), "the grader changed: rates across it do not compare"),
    some((version) => !version.whole) && key("○", "subset"),
    shading && [
      el("span", null, shading.marks),
      typesByInterest(report).some(([, critical]) => critical) && key("★", "critical"),
      el("span.scale", null, shading.keys.map((each, at) => el(`span.shade-${at}`, null, each)).reverse()),
    ],
    hiddenTypes > 0 && link("a", { types: "all" }, `Show ${count(hiddenTypes, "more type")}`),
  );
}

function drawTimeline() {
  const root = byId("timeline");
  const metric = shownMetric();
  // One type would only repeat the line.
  const known = typesByInterest(report).length > 1 ? typesByInterest(report) : [];
  const types = view.types ? known : known.slice(0, FIRST_TYPES);
  const shading = metric ? metricShading(metric, types) : rateShading();
  const series = seriesOf(metric);
  const scale = scaleFor(series.flatMap((each) => each.interval ?? each.value));
  const tickText = (tick) => amount(tick, metric ?? { kind: "share" }, { brief: true });

  // Where names would crowd the drawing, each goes on a line of its own above its row.
  const room = (texts) => 16 + 7.2 * Math.max(0, ...texts.map((text) => text.length));
  const [forTicks, forNames] = [room(scale.ticks.map(tickText)), room(types.map(([name]) => `★ ${name}`))];
  const stacked = forNames > root.clientWidth * 0.3;
  const margin = Math.ceil(stacked ? forTicks : Math.max(forTicks, forNames));
  const width = root.clientWidth - margin;
  const column = width / report.versions.length;
  root.classList.toggle("stacked", stacked);
  root.style.setProperty("--margin", `${margin}px`);
  root.style.setProperty("--column", `${column}px`);

  function drawing(height, type, content) {
    const under = (event) =>
      Math.max(0, Math.min(newest(), Math.floor((event.clientX - made.getBoundingClientRect().left) / column)));
    const listeners = {
      pointermove: (event) => innerWidth > WIDE && readOut(under(event), type),
      pointerleave: () => readOut(view.new, view.type),
      click: (event) => go(event.shiftKey ? { old: under(event) } : { ...step(under(event)), type: type ?? view.type }),
    };
    const frames = ["old", "new"].map((side) =>
      shape(`rect.frame.${side}`, { y: 1, width: column, height: height - 2, rx: 4 }),
    );
    const dividers = newGraders().map((at) =>
      shape("line.new-grader", { x1: column * at, x2: column * at, y1: 0, y2: height }),
    );
    const made = shape(
      type ? "svg.heat" : "svg.plot",
      { width, height, "aria-hidden": true, ...listeners },
      content,
      frames,
      dividers,
    );
    return made;
  }
  function tickLabel(tick) {
    const made = el("span", null, tickText(tick));
    made.style.top = `${scale.y(tick)}px`;
    return made;
  }
  const heatRow = ([name, critical]) => [
    el("div.name", null, critical && "★ ", breakable(name)),
    drawing(
      ROW_HEIGHT,
      name,
      report.versions.map((_, at) => heatCell(name, at, column, metric, shading)),
    ),
  ];
  fill(
    root,
    el("div.ticks", null, scale.ticks.map(tickLabel)),
    drawing(PLOT_HEIGHT, undefined, linePlot(series, metric, column, scale)),
    shape("svg", { width, height: 24, "aria-hidden": true }, captions(column, width)),
    types.map(heatRow),
  );
  drawLegend(metric, types.length > 0 && shading, known.length - types.length);
  const charted = metric ? `The ${metric.stat} of ${metric.name}` : "Pass rate with its 95% interval";
  fill(byId("charted"), `${charted}. Choose a version to see what it changed.`);
}

function placeSelection() {
  const root = byId("timeline");
  const version = report.versions[view.new];
  root.style.setProperty("--old", view.old);
  root.style.setProperty("--new", view.new);
  root.setAttribute("aria-valuemax", report.versions.length);
  root.setAttribute("aria-valuenow", view.new + 1);
  root.setAttribute("aria-valuetext", visible(`${version.name}, ${about(version)}, ${headlineValue(version)}`));
  readOut(view.new, view.type);
}

/** A small chart for each metric, with its value at the chosen version. Each one opens in the large chart. */
function drawTrends() {
  function card(metric) {
    const version = report.versions[view.new];
    const values = report.versions.map((each) => (each.whole ? valueAt(each, metric) : null));
    const made = link(
      "a.trend",
      { metric: metric?.name ?? "", order: "" },
      el("span.label", null, breakable(metric?.label ?? "pass rate")),
      el("b", null, metric ? amount(valueAt(version, metric), metric) : version.total.percent),
      sparkline(values, view.new, metric),
    );
    made.setAttribute("aria-current", metric === shownMetric());
    return made;
  }
  const metrics = hasVerdicts() ? [null, ...report.metrics] : report.metrics;
  fill(byId("trends"), metrics.length > 1 && metrics.map(card));
}

/** The figures of the chart and the heat map, for whoever cannot use the drawing. */
function drawVersions() {
  byId("table").open = Boolean(view.table);
  if (!view.table) return;
  const metric = shownMetric();
  const types = typesByInterest(report).map(([name]) => name);
  const inType = (version, name) =>
    metric ? amount(valueAt(version, metric, name), metric) : (ratesByType(version).get(name)?.percent ?? "–");
  const row = (version, at) => [
    versionLink(at),
    day(version),
    el("div.subject", null, about(version)),
    number(version.total.cases),
    rate(version.total),
    flips(version.step?.changes),
    ...report.metrics.map((each) => amount(valueAt(version, each), each)),
    ...types.map((name) => inType(version, name)),
  ];
  const figures = [...report.metrics.map((each) => each.label), ...types].map((name) => `>${name}`);
  const headings = ["Version", "Date", "Change", ">Cases", "Pass rate", "Flips", ...figures];
  fill(byId("versions"), table(headings, report.versions.map(row).reverse()));
}

function startTimeline() {
  const root = byId("timeline");
  root.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: view.new - 1, ArrowRight: view.new + 1, Home: 0, End: newest() }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    go(step(Math.max(0, Math.min(newest(), next))), { replace: event.repeat });
  });
  byId("table").firstElementChild.addEventListener("click", (event) => {
    event.preventDefault();
    go({ table: view.table ? "" : "open" });
  });
  let width = root.clientWidth;
  new ResizeObserver(() => {
    if (root.clientWidth !== width) requestAnimationFrame(drawTimeline);
    width = root.clientWidth;
  }).observe(root);
}
