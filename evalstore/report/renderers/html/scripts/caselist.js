// The cases of a comparison: their filters, their search and their order.

const FIRST_CASES = 12;
const OPEN_CASES = 3;
/** The furthest that the list is drawn to reach the open case. One beyond that is shown first instead. */
const FURTHEST_CASE = 200;

const haystack = remembered((each) => {
  const { grid, oldAt } = chosen;
  const sides = sidesOf(each);
  const said = sides.flatMap(({ texts, output, reason }) => [texts?.input, texts?.expected, output, reason]);
  const names = [caseName(grid, each.row), idAt(grid, oldAt, each.row), each.type, ...tagsOf(each)];
  const turns = sides.flatMap(({ conversation }) => conversation?.turns ?? []);
  const called = turns.filter((turn) => turn.kind === "call").flatMap(({ name, text }) => [name, text]);
  return [...names, ...said, ...new Set(called)].join("\n").toLowerCase();
});

/** The very id comes first, then ids that start with the search, then those that contain it. */
function closeness(each, search) {
  const ids = [chosen.grid.ids[each.row], ...[view.old, view.new].map((at) => idAt(chosen.grid, at, each.row))];
  const tests = [(id) => id === search, (id) => id.startsWith(search), (id) => id.includes(search), () => true];
  return tests.findIndex((test) => ids.some((id) => test(id.toLowerCase())));
}

/** How much worse a case got in a metric; null if either side lacks the number. */
function lossOf(each, metric) {
  const [before, after] = numbersOf(chosen, each, metric);
  return before === null || after === null ? null : loss(before, after, metric);
}

/** The metric to sort by. Where no verdict changed, that is the first score that did. */
function sortingMetric(cases) {
  const flipped = ({ change, regrade }) => regrade || (change && !["edited", "renamed", "added"].includes(change));
  if (shownMetric() || cases.some(flipped)) return shownMetric();
  return report.metrics.find((metric) => metric.kind === "score" && cases.some((each) => lossOf(each, metric))) ?? null;
}

function sorted(cases, metric, search) {
  const kinds = [...kindTitles().keys(), ""];
  const direction = view.order ? 1 : -1;
  const rank = (each) => [
    search ? closeness(each, search) : 0,
    Number(each.change !== "newly_erroring" || !metric),
    metric ? direction * (lossOf(each, metric) ?? direction * Number.MAX_VALUE) : 0,
    each.standing?.group ?? Number.MAX_VALUE,
    each.standing?.rank ?? 0,
    kinds.indexOf(kindOf(each)),
    Number(Boolean(each.approval)),
    Number(!each.critical),
  ];
  const ranked = cases.map((each) => ({ each, keys: rank(each) }));
  ranked.sort((a, b) => a.keys.reduce((order, key, at) => order || key - b.keys[at], 0));
  return ranked.map(({ each }) => each);
}

function drawChips(cases, usual, usualTitle) {
  function chip(kind, title, size) {
    const made = link("a.chip", { kind, case: "" }, title, el("b", null, number(size)));
    made.setAttribute("aria-current", kind === view.kind);
    return made;
  }
  const byKind = Map.groupBy(cases, kindOf);
  const kinds = [...kindTitles()].filter(([kind]) => byKind.has(kind) || kind === view.kind);
  const group = chosen.groups[view.group - 1];
  fill(
    byId("kinds"),
    group && link("a.chip.group", { group: "" }, `Unusual group ${view.group} ✕`),
    chip("", usualTitle, usual.length),
    kinds.map(([kind, title]) => chip(kind, title, byKind.get(kind)?.length ?? 0)),
    (usual !== cases || view.kind === "all") && chip("all", "All cases", cases.length),
  );
}

function drawFields(metric) {
  // Setting the same value would move the caret.
  if (byId("search").value !== view.q) byId("search").value = view.q;
  byId("type").selectedIndex = allTypes(report).indexOf(view.type) + 1;
  byId("critical").checked = Boolean(view.critical);
  byId("order").value = metric ? `${metric.place} ${view.order && "reverse"}` : "";
}

function drawCases() {
  const search = view.q.trim().toLowerCase();
  const words = search.split(/\s+/);
  const narrowed = chosen.cases.filter(
    (each) =>
      (!view.type || each.type === view.type) &&
      (!view.critical || each.critical) &&
      (!view.group || each.standing?.group === Number(view.group)) &&
      (!search || words.every((word) => haystack(each).includes(word))),
  );
  const metric = sortingMetric(narrowed);
  // A search is for a case, whether or not it changed.
  const listsAll = search || view.group || view.old === view.new;
  const changed = (each) => ((each.change || each.regrade) && !view.metric) || (metric && lossOf(each, metric));
  const usual = listsAll ? narrowed : narrowed.filter(changed);
  const ofKind = view.kind === "all" ? narrowed : narrowed.filter((each) => kindOf(each) === view.kind);
  const listed = sorted(view.kind ? ofKind : usual, metric, search);
  drawChips(narrowed, usual, listsAll ? "All" : view.metric ? `${view.metric} moved` : "All changes");
  drawFields(metric);

  const filtered = narrowed.length < chosen.cases.length;
  fill(
    byId("found"),
    metric && !shownMetric() && `No verdict changed, so the cases are in the order of their change in ${metric.name}. `,
    filtered && [
      `The filters leave ${count(listed.length, "case")}. `,
      link("a", { ...NO_FILTERS, case: "" }, "Clear them"),
    ],
  );
  const row = view.case ? rowOf(chosen.grid, view.case) : undefined;
  const place = listed.findIndex((each) => each.row === row);
  const apart = row !== undefined && (place < 0 || place >= FURTHEST_CASE);
  const hasText = report.versions[view.new].text !== "none";
  const opened = hasText ? (metric ? FIRST_CASES : OPEN_CASES) : 0;
  const card = (each, at) => caseCard(each, metric, each.row === row || at < opened);
  const rest = apart ? listed.filter((each) => each.row !== row) : listed;
  fill(
    byId("list"),
    apart && keptCase(row, metric),
    rest.length > 0 && paged(rest, Math.max(FIRST_CASES, apart ? 0 : place + 1), card),
    !listed.length && empty(filtered || view.kind ? "No case matches." : "No case changed."),
  );
}

/** The case that the address names stays in view, even in a comparison whose list lacks it. */
function keptCase(row, metric) {
  const each = chosen.cases.find((one) => one.row === row);
  const remark = each ? "The case that you opened. " : [code(view.case), " ran in neither of these versions. "];
  const history = link("a", { follow: view.case }, "Its history");
  return el("div.kept", null, el("p.muted", null, remark, !each && history), each && caseCard(each, metric, true));
}

function openCard() {
  return view.case ? byId("list").querySelector(`[data-row="${rowOf(chosen.grid, view.case)}"]`) : null;
}

function startCases() {
  const option = (value, text) => el("option", { value }, text);
  const orders = (metric) => {
    const [first, second] = metric.better === "lower" ? ["rose", "fell"] : ["fell", "rose"];
    return [
      option(`${metric.place} `, `${metric.name}: ${first} most`),
      option(`${metric.place} reverse`, `${metric.name}: ${second} most`),
    ];
  };
  fill(
    byId("type"),
    ["All types", ...allTypes(report)].map((name) => el("option", null, name)),
  );
  fill(byId("order"), hasVerdicts() && option("", "By kind of change"), report.metrics.map(orders));
  byId("type").hidden = allTypes(report).length < 2;
  byId("order").hidden = !report.metrics.length;
  byId("critical").parentElement.hidden = !report.versions.some((version) => version.critical.length);

  const narrow = (changes, options) => go({ ...changes, case: "" }, options);
  byId("search").addEventListener("input", ({ target }) =>
    narrow({ q: target.value }, { replace: Boolean(view.q && target.value) }),
  );
  byId("type").addEventListener("change", ({ target }) =>
    narrow({ type: allTypes(report)[target.selectedIndex - 1] ?? "" }),
  );
  byId("critical").addEventListener("change", ({ target }) => narrow({ critical: target.checked ? "only" : "" }));
  byId("order").addEventListener("change", ({ target }) => {
    const [place, order = ""] = target.value.split(" ");
    narrow({ metric: report.metrics[place]?.name ?? "", order });
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input[type=search], select") || event.ctrlKey || event.metaKey)
      return;
    event.preventDefault();
    byId("search").focus();
  });
}
