// The step in which a case last broke, or lost much of a score. What a merge brings is found on its branch.

/** The share of its scale by which a score falls steeply: STEEP in gate/series.py. */
const STEEP_FALL = 0.25 - 1e-6;

/** Return the versions that have a step of the gate's, newest first, each with the case's row in that step. */
function stepsOfCase(name) {
  const places = [...report.versions.keys()].filter((at) => report.versions[at].step).reverse();
  const steps = places.map((at) => ({ at, grid: gridOf(parentOf(at), at), made: report.versions[at].step }));
  return steps.map((each) => ({ ...each, row: rowOf(each.grid, name) })).filter(({ row }) => row !== undefined);
}

/** Return where the gate last found the case broken, or a new grader or a person last failed its output. */
function lastBreak(steps) {
  for (const { at, grid, made, row } of steps) {
    const passes = (each) => each in grid.versions && historyAt(grid, each, row).passes;
    const found = (what) => ({ grid, row, at, good: ancestry(parentOf(at)).find(passes) ?? parentOf(at), what });
    if (made.broken.includes(row)) return found("It last broke");
    const isRegraded = !made.mergeChanges && made.regraded.some(([each]) => each === row);
    if (isRegraded && passes(parentOf(at)) && !passes(at))
      return { ...found("A new grader or a person failed its output"), isRegraded };
  }
  return null;
}

/** Return where the case began to error, if it still does. */
function firstError(steps) {
  const changeIn = ({ made, row }) => made.kinds[made.rows.indexOf(row)];
  const changed = steps.filter(changeIn);
  const before = changed.findIndex((each) => changeIn(each) !== "newly_erroring");
  const first = (before < 0 ? changed : changed.slice(0, before)).at(-1);
  return first && { ...first, good: parentOf(first.at), what: "It began to error" };
}

/** Return the last steep fall of a score, of those that the case has not made up half of. */
function lastFall(steps, latestOf) {
  const scores = report.metrics.filter((metric) => metric.kind === "score" && metric.better);
  for (const { at, grid, made, row } of steps) {
    const good = parentOf(at);
    if (made.mergeChanges || gradersDiffer(good, at)) continue;
    for (const metric of scores) {
      const [before, after] = [good, at].map((each) => numberAt(grid, each, row, metric));
      if (before === null || after === null || loss(before, after, metric) < STEEP_FALL * metric.scale) continue;
      if (loss((before + after) / 2, latestOf(metric), metric) < 0) continue;
      const what = `Its ${metric.name} went from ${amount(before, metric)} to ${amount(after, metric)}`;
      return { grid, row, at, good, what };
    }
  }
  return null;
}

/** `latestOf` gives the case's newest value of a metric. */
function culpritView(name, id, latestOf) {
  const steps = stepsOfCase(name);
  const found = firstError(steps) ?? lastBreak(steps) ?? lastFall(steps, latestOf);
  const more = el("p.muted", null, "The whole account is in ", command("blame", [], id));
  if (!found) return more;
  const { grid, row, at, good, what, isRegraded } = found;
  const where = [code(nameOf(good)), " and ", versionLink(at, { ...NO_FILTERS, case: [name], at: "cases" })];
  return el(
    "div.culprit",
    null,
    el("p", null, el("b", null, what, " between ", where), !isRegraded && [": ", about(report.versions[at])]),
    factList([["Last good answer", textsAt(grid, good, row)?.best.output]]),
    more,
  );
}
