// Compare two versions. Every verdict is looked up in the table that rules.py made; this file only counts.

const Z = 1.959963984540054;
/** A mean that moves by less than this share of its scale, or of the time or money spent, has hardly moved. */
const SLIGHT_MOVE = 0.05;

/** The twin of paired_interval in stats/estimates.py. */
class Delta {
  paired = 0;
  total = 0;
  squares = 0;

  add(difference) {
    this.paired += 1;
    this.total += difference;
    this.squares += difference * difference;
  }

  get estimate() {
    return this.paired ? (Math.abs(this.total) < 1e-9 ? 0 : this.total / this.paired) : null;
  }

  get interval() {
    const size = this.paired + 2;
    const centre = this.total / size;
    const margin = Z * Math.sqrt(((this.squares + 2) / size - centre * centre) / size);
    return this.paired ? [Math.max(-1, centre - margin), Math.min(1, centre + margin)] : null;
  }
}

/** What the gate itself found for a pair. That is known where the newer version was made from the older. */
const stepBetween = (oldAt, newAt) => (report.versions[newAt].parent === oldAt ? report.versions[newAt].step : null);
const bits = (...facts) => facts.reduce((total, fact, place) => total + (Number(Boolean(fact)) << place), 0);

/** Return what the two versions bring to a pair, with the verdicts that the stricter of their thresholds give. */
function gradedAlike(grid, oldAt, newAt) {
  const grading = gradingOf(grid, oldAt, newAt);
  const [old, now] = [oldAt, newAt].map((at) => ({ ...grid.versions[at], ...grid.versions[at].sides[grading] }));
  const held = now.heldTo.find(([bar]) => bar === report.versions[oldAt].passAt);
  const regraded = Boolean(held) || [oldAt, newAt].some((at) => gradingOf(grid, at, at) !== grading);
  return { grid, oldAt, newAt, old, now: { ...now, histories: held?.[1] ?? now.histories }, regraded };
}

/** Return the rows that either version has, each with its facts and its entry in the table of rules. */
function pairedRows({ grid, oldAt, newAt, old, now }) {
  const [oldShape, newShape] = [shapeAt(grid, oldAt), shapeAt(grid, newAt)];
  const patterns = [oldAt, newAt].flatMap((at) => report.versions[at].critical);
  const isCritical = grid.kinds.map((kind) => Boolean(kind?.[2].some((pattern) => patterns.includes(pattern))));
  const rows = [];
  now.histories.forEach((history, row) => {
    const kind = history ? newShape.kinds[row] : oldShape.kinds[row];
    if (!kind) return;
    const both = Boolean(history && oldShape.kinds[row]);
    const differs = (field) =>
      both && oldShape[field][row] && newShape[field][row] && oldShape[field][row] !== newShape[field][row];
    const edited = Boolean(differs("input") || differs("expected"));
    const critical = isCritical[kind] || isCritical[oldShape.kinds[row]];
    const [before, after] = [grid.histories[grid.befores[old.baselines[row]]], grid.histories[history]];
    const copied = now.carriedFrom?.[row] === (old.carriedFrom?.[row] || old.origin) && before.marks === after.marks;
    const rule = grid.table[bits(critical, edited, differs("names"), copied)][old.baselines[row]][history];
    const [suspect, doubtful, difference, ladders] = grid.rules[rule];
    const [type, tags] = grid.kinds[kind];
    rows.push({ row, type, tags, critical, edited, before, after, suspect, doubtful, difference, ladders });
  });
  return rows;
}

/** Return a function that names a row's change. */
function changeFinder({ grid, oldAt, newAt, old, now }, rows) {
  if (report.versions[oldAt].runs === report.versions[newAt].runs) return () => "";
  const made = stepBetween(oldAt, newAt);
  if (made) {
    const changes = new Map(made.rows.map((row, at) => [row, made.kinds[at]]));
    return ({ row }) => changes.get(row) ?? "";
  }
  const flaky = new Set(old.flaky);
  const suspects = rows.filter((each) => each.suspect).length;
  const manyFlaky =
    rows.some((each) => each.doubtful) &&
    rows.filter((each) => each.critical && flaky.has(each.row)).length > grid.fewFlaky;
  const pair = grid.pairs.indexOf(bits(now.whole, now.command, old.quietPast && now.quietNow, manyFlaky));
  return ({ ladders }) => ladders[pair].findLast(([fewest]) => suspects >= fewest)[1];
}

/**
 * Return a function that gives a row's `regrade`, which is how a new grader or a person graded its earlier output
 * otherwise, and takes that out of its change. Only a version and its parent have been compared like for like.
 */
function regradeFinder({ oldAt, newAt, old, now }) {
  const made = stepBetween(oldAt, newAt);
  if (made) {
    const regraded = new Map(made.regraded.map(([row, regrade, difference]) => [row, { regrade, difference }]));
    return ({ row }) => regraded.get(row);
  }
  const otherGrader = gradersDiffer(oldAt, newAt);
  const overruled = new Set([...old.overruled[now.grades], ...now.overruled[old.grades]]);
  return ({ row, change, difference }) => {
    if (!otherGrader && !overruled.has(row)) return null;
    const flipped = ["newly_failing", "newly_passing", "flaky"].includes(change);
    const regrade = otherGrader ? "other_grader" : "graded";
    return { change: flipped ? "" : change, regrade: flipped || difference ? regrade : "", difference: null };
  };
}

function compare(oldAt, newAt) {
  const grid = gridOf(oldAt, newAt);
  const pair = gradedAlike(grid, oldAt, newAt);
  const rows = pairedRows(pair);
  const changeOf = changeFinder(pair, rows);
  const regradeOf = regradeFinder(pair);
  const approved = new Map(stepBetween(oldAt, newAt)?.approved);
  const findings = stepBetween(oldAt, newAt)?.findings ?? [];
  const groups = findings.filter((finding) => finding.unusual);
  const standing = new Map(
    groups.flatMap((group, at) => group.rows.map((row, rank) => [row, { group: at + 1, rank }])),
  );

  const found = {
    oldAt,
    newAt,
    grid,
    findings,
    regraded: pair.regraded,
    otherGrader: gradersDiffer(oldAt, newAt),
    delta: new Delta(),
    changes: {},
    types: new Map(),
  };
  for (const each of rows) {
    each.change = changeOf(each);
    Object.assign(each, regradeOf(each));
    each.standing = standing.get(each.row);
    each.approval = approved.get(each.row);
    if (!found.types.has(each.type)) found.types.set(each.type, { delta: new Delta(), changes: {}, critical: false });
    const slice = found.types.get(each.type);
    slice.critical ||= each.critical;
    for (const sums of [found, slice]) {
      if (each.difference !== null) sums.delta.add(each.difference);
      if (each.change) sums.changes[each.change] = (sums.changes[each.change] ?? 0) + 1;
    }
  }
  return { ...found, cases: rows.filter((each) => each.after.marks || each.change) };
}

/** Return a case's number on each side. Where the old side has none, its reference stands in, as in `diff`. */
function numbersOf({ grid, oldAt, newAt }, each, metric) {
  if (metric.name === "errors" && !historyAt(grid, oldAt, each.row).marks)
    return [each.before.errors, each.after.errors];
  const before = numberAt(grid, oldAt, each.row, metric) ?? referenceAt(grid, oldAt, each.row, metric);
  return [before, each.after.marks ? numberAt(grid, newAt, each.row, metric) : null];
}

/** Average a metric over those of the cases that have it on both sides, and count the ones that moved. */
function pairedMeans(comparison, metric, cases) {
  const sums = { paired: 0, before: 0, after: 0, fell: 0, rose: 0 };
  for (const each of cases) {
    const [before, after] = numbersOf(comparison, each, metric);
    if (before === null || after === null) continue;
    sums.paired += 1;
    sums.before += before;
    sums.after += after;
    sums.fell += after < before;
    sums.rose += after > before;
  }
  return sums.paired ? { ...sums, before: sums.before / sums.paired, after: sums.after / sums.paired } : null;
}

const compares = (comparison, metric) => !(comparison.otherGrader && isGraded(metric));

/** As `pairedMeans`, but null where the two graders' values do not compare. */
function measure(comparison, metric, cases = comparison.cases) {
  return compares(comparison, metric) ? pairedMeans(comparison, metric, cases) : null;
}

/**
 * Return the metrics that moved in some cases: those of the gate's findings, in its order, and then by the `size` of
 * the move. Time and money never repeat exactly, so a slight move of theirs is none.
 */
function movedMetrics(comparison, cases = comparison.cases) {
  const named = comparison.findings.map((finding) => finding.metric);
  const moved = [];
  for (const metric of report.metrics) {
    const means = pairedMeans(comparison, metric, cases);
    if (!means || means.fell + means.rose === 0) continue;
    const isSpending = metric.kind === "spending";
    const size = Math.abs(means.after - means.before) / (isSpending ? means.before : metric.scale);
    const isNamed = named.includes(metric.name);
    if (isSpending && size < SLIGHT_MOVE && !isNamed) continue;
    moved.push({ metric, ...means, size, place: isNamed ? named.indexOf(metric.name) : named.length });
  }
  return moved.sort((a, b) => a.place - b.place || b.size - a.size);
}
