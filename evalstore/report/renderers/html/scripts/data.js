// Reading the data that content.py wrote. Versions go by their place in `report.versions`, and cases by grid and row.

/** The page's data, set once by main.js. */
let report;

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

const newest = () => report.versions.length - 1;
const parentOf = (at) => report.versions[at].parent ?? at;
const hasVerdicts = () => report.versions.some((version) => version.total.rate != null);
const metricNamed = (name) => report.metrics.find((metric) => metric.name === name);
const gridOf = (...places) => report.grids.findLast((grid) => places.every((each) => each in grid.versions));
const placesIn = (grid) => Object.keys(grid.versions).map(Number);

/** Return a version and its first parents, newest first. */
function ancestry(at) {
  const places = [];
  for (; at !== null; at = report.versions[at].parent) places.push(at);
  return places;
}

const graderNumbers = remembered(
  ({ graders }) => new Map(graders.flatMap(({ versions }, grader) => versions.map((at) => [at, grader]))),
);

function gradersDiffer(oldAt, newAt) {
  const [old, now] = [oldAt, newAt].map((at) => graderNumbers(report).get(at));
  return report.graders[old].others.includes(now);
}

/** Whether a metric is the grader's to give, unlike cost or errors. */
const isGraded = (metric) => !metric || (metric.kind !== "spending" && metric.name !== "errors");

/** Split points, each with its version's place, into the runs of neighbours whose values of a metric compare. */
function comparableRuns(points, metric) {
  const runs = [];
  for (const point of points) {
    const last = runs.at(-1)?.at(-1);
    if (last && !(isGraded(metric) && gradersDiffer(last.at, point.at))) runs.at(-1).push(point);
    else runs.push([point]);
  }
  return runs;
}

const ratesByType = remembered((version) => new Map(version.types.map(([name, summary]) => [name, summary])));
const levelsByType = remembered((trend) => new Map(trend.types));

/** Return a version's level of a metric, or with no metric its pass rate; overall, or for one type. */
function valueAt(version, metric, type) {
  if (!metric) return (type ? ratesByType(version).get(type) : version.total)?.rate;
  const trend = version.trends[metric.place];
  return type ? levelsByType(trend).get(type) : trend.value;
}

const shapeAt = (grid, at) => grid.shapes[grid.versions[at].shape];
const gradingOf = (grid, oldAt, newAt) => grid.gradings[grid.versions[oldAt].settings][grid.versions[newAt].settings];
const ownSide = (grid, at) => grid.versions[at].sides[gradingOf(grid, at, at)];
const historyAt = (grid, at, row) => grid.histories[ownSide(grid, at).histories[row]];

/** A renamed case has one row, under its newest id; a version that knew it by another says so. */
const idAt = (grid, at, row) => shapeAt(grid, at).ids[row] ?? grid.ids[row];
const caseName = (grid, row, id = grid.ids[row]) => (grid.variants ? `${id} [${grid.variants[row]}]` : id);

const rowsByName = remembered((grid) => {
  const former = grid.shapes.flatMap((each) => Object.entries(each.ids).map(([row, id]) => [id, Number(row)]));
  const current = grid.ids.map((id, row) => [id, row]).reverse();
  return new Map([...former, ...current, ...grid.ids.map((_, row) => [caseName(grid, row), row])]);
});

/** Find a case by any id that it has had, with or without its variant. */
const rowOf = (grid, name) => rowsByName(grid).get(name) ?? rowsByName(grid).get(name.replace(/ \[[^[]*\]$/, ""));

const recordChanges = remembered(([rows, records]) => new Map(rows.map((row, at) => [row, records[at]])));

/** Return the number of a case's record of "texts" or "conversations". A version lists only those that changed. */
function recordAt(grid, at, row, kind) {
  let record;
  for (; record === undefined && at >= 0; at--) {
    record = grid.versions[at] && recordChanges(grid.versions[at][kind]).get(row);
  }
  return record;
}

/** Return a case's texts at a version, or null if the page lacks them. */
function textsAt(grid, at, row) {
  const record = recordAt(grid, at, row, "texts");
  if (!record) return null;
  const [input, expected, ...answers] = report.records[record].map((each) => report.texts[each]);
  const [best, worst] = [0, 2].map((start) => ({ output: answers[start], reason: answers[start + 1] }));
  return { input, expected, best, worst };
}

const entryOf = remembered(([likeness, ...texts]) => {
  const [kind, name, text, result, state, aside] = texts.map((each) => report.texts[each]);
  return { likeness, kind, name, text, result, state, aside };
});

const conversationOf = remembered((trial) => {
  const [turns, checks, contexts] = trial
    .slice(0, 3)
    .map((list) => list?.map((each) => entryOf(report.conversations.entries[each])));
  return { turns, checks, contexts, model: report.texts[trial[3]], cuts: trial[4] };
});

/** Return the conversation of a case's "best" or "worst" trial at a version, or null if the page lacks it. */
function conversationAt(grid, at, row, which) {
  const { records, trials } = report.conversations;
  const record = recordAt(grid, at, row, "conversations");
  return record ? conversationOf(trials[records[record][which === "best" ? 0 : 1]]) : null;
}

const floatsOf = (base64) => new Float32Array(bytesOf(base64).buffer);
const columnOf = remembered(([column]) => (column === null ? [] : floatsOf(report.numbers[column])));
const referencesOf = remembered(([, rows, packed]) => {
  const values = floatsOf(packed);
  return new Map(rows.map((row, at) => [row, values[at]]));
});

/** Return a case's mean of a metric at a version, or null. A subset's column includes what it stands on. */
function numberAt(grid, at, row, metric) {
  if (metric.name === "errors") return historyAt(grid, at, row).errors;
  const values = grid.versions[at].numbers?.[metric.place];
  const value = values && columnOf(values)[row];
  return Number.isFinite(value) ? value : null;
}

/** Return the newest earlier value of a case that has none at a version, or null. */
function referenceAt(grid, at, row, metric) {
  const values = grid.versions[at].numbers?.[metric.place];
  return (values && referencesOf(values).get(row)) ?? null;
}
