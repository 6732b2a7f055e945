// The headline. Its figures come from the same comparisons that its links open.

/** The one figure that stands for a version: its pass rate, or in a suite without verdicts its first score. */
function headlineValue(version) {
  const [metric] = report.metrics;
  return hasVerdicts() || !metric ? version.total.percent : amount(valueAt(version, metric), metric);
}

function figure(name, changes, value, detail) {
  const content = [el("span.muted", null, name), el("span.large", null, value), el("span.muted", null, detail)];
  return changes
    ? link("a.figure", { ...NO_FILTERS, metric: "", case: "", ...changes }, content)
    : el("div.figure", null, content);
}

const opening = (comparison) => ({ old: comparison.oldAt, new: comparison.newAt, at: "compare" });

/** The oldest version from which on all have the newest one's grader. */
const firstComparable = () => report.versions.findLastIndex((_, at) => gradersDiffer(at, newest())) + 1;
const sinceTheStart = () => (firstComparable() ? "Since the new grader" : "Since the first version");

function verdictFigures(latest, overall) {
  const { total, whole, name } = report.versions[newest()];
  const { newly_failing: broke = 0, newly_passing: fixed = 0, newly_erroring: erroring } = latest?.changes ?? {};
  const others = [`${number(fixed)} fixed`, erroring && `${number(erroring)} erroring`].filter(Boolean).join(", ");
  const flaky = flakyCases(report);
  return [
    figure(
      whole ? "Pass rate now" : "Pass rate of the subset",
      null,
      total.percent,
      [total.span, count(total.cases, "case")].filter(Boolean).join(" · "),
    ),
    latest
      ? figure(
          "Latest change",
          opening(latest),
          el(broke ? "span.tone-bad" : "span", null, `${number(broke)} broke`),
          `${others} · ${name}`,
        )
      : figure("Latest change", null, "–", "no earlier version here"),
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
  function moved(title, comparison) {
    const found = comparison && measure(comparison, metric);
    if (!found) return figure(title, null, "–", "nothing to compare");
    const detail = `${number(found.fell)} fell, ${number(found.rose)} rose`;
    return figure(title, opening(comparison), metricChange(comparison, metric, found), detail);
  }
  return [
    figure(`${metric.label} now`, null, headlineValue(version), count(version.total.cases, "case")),
    moved(`Latest change · ${version.name}`, latest),
    moved(overall ? `Since ${nameOf(overall.oldAt)}` : sinceTheStart(), overall),
  ];
}

function drawFigures() {
  const last = newest();
  const latest = parentOf(last) === last ? null : compare(parentOf(last), last);
  const overall = firstComparable() < last ? compare(firstComparable(), last) : null;
  fill(byId("figures"), (hasVerdicts() || !report.metrics.length ? verdictFigures : scoreFigures)(latest, overall));
}
