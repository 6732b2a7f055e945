// The headline. Its figures come from the same comparisons that its links open.

/** The one figure that stands for a version: its pass rate, or in a suite without verdicts its first score. */
function headlineValue(version) {
  const [metric] = report.metrics;
  return hasVerdicts() || !metric ? version.total.percent : amount(valueAt(version, metric), metric);
}

function figure(name, changes, value, detail) {
  const content = [el("span.muted", null, name), el("span.large", null, value), el("span.muted", null, detail)];
  return changes
    ? link("a.figure", { ...NO_FILTERS, metric: "", case: [], ...changes }, content)
    : el("div.figure", null, content);
}

const unmoved = (comparison) => (comparison && !comparison.otherGrader ? "no score moved" : "nothing to compare");
const opening = (comparison) => ({ old: comparison.oldAt, new: comparison.newAt, at: "compare" });

/** The oldest version that has the newest one's grader. */
const firstComparable = () => report.versions.findIndex((_, at) => !gradersDiffer(at, newest()));
const sinceTheStart = () => (firstComparable() ? "Since the new grader" : "Since the first version");

/** Name the metric that moved most in a comparison; null if none did. */
function moveFigure(title, comparison) {
  const moved = movedMetrics(comparison).find(({ metric }) => compares(comparison, metric));
  if (!moved) return null;
  const detail = `${number(moved.fell)} fell, ${number(moved.rose)} rose`;
  const change = metricChange(comparison, moved.metric, moved);
  return figure([`${title}: `, el("b", null, moved.metric.name)], opening(comparison), change, detail);
}

/** A metric speaks for the latest change only if no verdict does. */
function latestFigure(latest) {
  const title = "Latest change";
  if (!latest) return figure(title, null, "–", "no earlier version here");
  const { newly_failing: broke = 0, newly_passing: fixed = 0, newly_erroring: erroring = 0 } = latest.changes;
  const moved = broke + fixed + erroring === 0 && moveFigure(title, latest);
  if (moved) return moved;
  if (!hasVerdicts())
    return figure(title, opening(latest), "–", erroring ? `${number(erroring)} erroring` : unmoved(latest));
  const others = [`${number(fixed)} fixed`, erroring && `${number(erroring)} erroring`].filter(Boolean).join(", ");
  return figure(title, opening(latest), el(broke ? "span.tone-bad" : "span", null, `${number(broke)} broke`), others);
}

function verdictFigures(latest, overall) {
  const { total, whole } = report.versions[newest()];
  const flaky = flakyCases(report);
  return [
    figure(
      whole ? "Pass rate now" : "Pass rate of the subset",
      null,
      total.percent,
      [total.span, count(total.cases, "case")].filter(Boolean).join(" · "),
    ),
    latestFigure(latest),
    overall?.delta.paired
      ? figure(
          `Since ${nameOf(overall.oldAt)}`,
          opening(overall),
          signed(overall.delta.estimate),
          `points, ${overall.delta.interval.map(signed).join(" to ")}`,
        )
      : figure(sinceTheStart(), null, "–", "nothing to compare"),
    flaky.measured
      ? figure("Flaky cases", { at: "flaky" }, number(flaky.found.length), "disagreed with themselves")
      : figure("Flaky cases", null, "–", "not measured: no repeats"),
  ];
}

function scoreFigures(latest, overall) {
  const [metric] = report.metrics;
  const version = report.versions[newest()];
  const since = overall ? `Since ${nameOf(overall.oldAt)}` : sinceTheStart();
  return [
    figure(`${metric.label} now`, null, headlineValue(version), count(version.total.cases, "case")),
    latestFigure(latest),
    (overall && moveFigure(since, overall)) ?? figure(since, null, "–", unmoved(overall)),
  ];
}

function drawFigures() {
  const last = newest();
  const latest = parentOf(last) === last ? null : compare(parentOf(last), last);
  const overall = firstComparable() < last ? compare(firstComparable(), last) : null;
  fill(byId("figures"), (hasVerdicts() || !report.metrics.length ? verdictFigures : scoreFigures)(latest, overall));
}
