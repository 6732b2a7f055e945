// Choosing two versions, and the summary of their comparison.

/** The comparison on show. */
let chosen;

function drawPicker() {
  byId("old").value = view.old;
  byId("new").value = view.new;
  byId("earlier").disabled = view.new === 0;
  byId("later").disabled = view.new === newest();
}

function remarksOn(old, now) {
  const { delta, regraded, otherGrader } = chosen;
  const merge = stepBetween(view.old, view.new)?.mergeChanges;
  const anyVerdicts = old.total.rate != null || now.total.rate != null;
  return [
    view.old === view.new && now.parent === null && "The page has no version before this one.",
    view.old !== view.new && old.runs === now.runs && "Both sides have the same results.",
    old.runs !== now.runs && !delta.paired && anyVerdicts && !otherGrader && "No case has a verdict on both sides.",
    old.runs !== now.runs && old.version === now.version && "No watched file changed: the version was recorded again.",
    !(old.whole && now.whole) && "One side ran only some cases, so the change counts just those that pair.",
    regraded &&
      "The two have different values of pass_at. Each rate is by its own, and the changes are by the stricter.",
    merge &&
      "This is a merge, so the changes include those that its branch brought. " +
        `Against all its parents, as in the log, ${number(merge.newly_failing ?? 0)} broke and ${number(merge.newly_passing ?? 0)} were fixed.`,
  ].filter(Boolean);
}

/** Say, of a pair with different graders, what the grader did and what the other figures count. */
function graderSentence({ oldAt, newAt, cases }) {
  const made = stepBetween(oldAt, newAt);
  if (!made) {
    return (
      "The two versions have different graders, so their rates and scores do not compare, and no case counts as " +
      "fixed or broken. Step through the versions between them to see the grader's effect and the edits' apart."
    );
  }
  const size = (kind) => cases.filter((each) => each.regrade === kind).length;
  const those = (size, one, many) => size > 0 && `${number(size)} ${size === 1 ? one : many}`;
  const effects = [
    those(size("now_pass"), "now passes", "now pass"),
    those(size("now_fail"), "now fails", "now fail"),
    those(size("rescored"), "is scored very differently", "are scored very differently"),
  ].filter(Boolean);
  return [
    "The grader changed, so the two versions' rates and scores do not compare.",
    effects.length > 0 && `On the same outputs, ${effects.join(" and ")}.`,
    made.notRegraded
      ? `${those(made.notRegraded, "case was", "cases were")} not regraded, so a change there may be the grader's doing.`
      : "The points and the counts below leave the grader's effect out.",
  ]
    .filter(Boolean)
    .join(" ");
}

function drawOutcome() {
  const [old, now] = [report.versions[view.old], report.versions[view.new]];
  const { delta, changes } = chosen;
  const remarks = remarksOn(old, now);
  fill(byId("grader"), chosen.otherGrader && graderSentence(chosen));
  fill(
    byId("outcome"),
    hasVerdicts() && el("span.large", null, old.total.percent, muted(" → "), now.total.percent),
    delta.paired > 0 &&
      el(
        "span",
        null,
        el("b", null, `${signed(delta.estimate)} points`),
        muted(` (${delta.interval.map(signed).join(" to ")}) over ${count(delta.paired, "paired case")}`),
      ),
    flips(changes).length > 0 && el("span.values", null, flips(changes)),
    remarks.length > 0 && el("span.remark.muted", null, remarks.join(" ")),
  );
}

/** The gate's interval for the change in a mean; that is known for a version against its parent. */
const intervalOf = ({ oldAt, newAt }, metric) => stepBetween(oldAt, newAt)?.intervals[metric.place];

/** The change in a mean. It has a colour only where it is known to be beyond noise. */
function metricChange(comparison, metric, { before, after }) {
  const [low, high] = intervalOf(comparison, metric) ?? [0, 0];
  const slight = metric.kind === "spending" && Math.abs(after - before) < SLIGHT_MOVE * before;
  const tone = low * high > 0 && !slight ? toneOf(after - before, metric) : "plain";
  return el(tone === "plain" ? "span" : `span.tone-${tone}`, null, movement(before, after, metric));
}

const moves = ({ fell, rose }) => [
  fell > 0 && badge(`▼ ${number(fell)} fell`),
  rose > 0 && badge(`▲ ${number(rose)} rose`),
];

function drawMeasures() {
  const measured = report.metrics.map((metric) => [metric, measure(chosen, metric)]).filter(([, found]) => found);
  function row([metric, found]) {
    const interval = intervalOf(chosen, metric);
    const inPercent = metric.kind === "spending" && found.before > 0;
    const bound = (value) => (inPercent ? signed(value / found.before) : signedAmount(value, metric));
    const sorted = link("a", { metric: metric.name, order: "", kind: "", finding: "", at: "cases" }, metric.name);
    return [
      [sorted, metric.better && metric.kind === "score" && muted(` ${metric.better} is better`)],
      amount(found.before, metric),
      amount(found.after, metric),
      [metricChange(chosen, metric, found), " ", interval && span(interval, bound)],
      moves(found),
    ];
  }
  const lacking = [view.old, view.new].filter((at) => !chosen.grid.versions[at].numbers).map(nameOf);
  fill(
    byId("measures"),
    lacking.length > 0 &&
      el("p.muted", null, `The page has no scores of single cases for ${lacking[0]}. They are in `, diffCommand()),
    view.old !== view.new &&
      measured.length > 0 &&
      pagedTable(["Mean of the paired cases", "Before", "After", "Change", "Cases"], measured, 8, row),
  );
}

function typeLink(name, critical) {
  return [link("a", { type: name, finding: "", at: "cases" }, breakable(name)), criticalBadge(critical)];
}

function rateTable() {
  const harm = ({ changes, critical }) => (changes.newly_failing || changes.newly_erroring ? 1 + critical : 0);
  const rows = [...chosen.types].sort(([, a], [, b]) => harm(b) - harm(a) || a.delta.estimate - b.delta.estimate);
  const reach = reachOf(rows.map(([, { delta }]) => [delta.estimate, ...(delta.interval ?? [])]));
  const row = ([name, { delta, changes, critical }]) => [
    typeLink(name, critical),
    ...[view.old, view.new].map((at) => rate(ratesByType(report.versions[at]).get(name))),
    delta.paired ? [signed(delta.estimate), " ", span(delta.interval)] : muted("–"),
    intervalBar(delta.estimate, delta.interval, reach),
    flips(changes),
  ];
  return pagedTable(["Pass rate by type", "Before", "After", "Points", "", "Cases"], rows, 6, row);
}

/** How much worse a move is; where no direction is known, how much of a fall. */
const loss = (before, after, metric) => (metric.better === "lower" ? after - before : before - after);

function metricTable(metric) {
  const rows = [...Map.groupBy(chosen.cases, (each) => each.type)]
    .map(([name, cases]) => ({ name, ...measure(chosen, metric, cases) }))
    .filter((each) => each.paired)
    .sort((a, b) => loss(b.before, b.after, metric) - loss(a.before, a.after, metric));
  const row = (each) => [
    typeLink(each.name, chosen.types.get(each.name).critical),
    amount(each.before, metric),
    amount(each.after, metric),
    movement(each.before, each.after, metric),
    moves(each),
  ];
  return (
    rows.length > 0 && pagedTable([`Mean ${metric.name} by type`, "Before", "After", "Change", "Cases"], rows, 6, row)
  );
}

function drawTypes() {
  const metric = hasVerdicts() ? shownMetric() : (sortingMetric(chosen.cases) ?? shownMetric());
  fill(byId("types"), chosen.types.size > 1 && (metric ? metricTable(metric) : rateTable()));
}

function startPicker() {
  const option = (version, at) =>
    el("option", { value: at }, `${version.name} · ${headlineValue(version)} · ${about(version).slice(0, 90)}`);
  for (const side of ["old", "new"]) {
    fill(byId(side), report.versions.map(option).reverse());
    byId(side).addEventListener("change", () => go({ [side]: Number(byId(side).value) }));
  }
  byId("swap").addEventListener("click", () => go({ old: view.new, new: view.old }));
  byId("earlier").addEventListener("click", () => go(step(view.new - 1)));
  byId("later").addEventListener("click", () => go(step(view.new + 1)));
}
