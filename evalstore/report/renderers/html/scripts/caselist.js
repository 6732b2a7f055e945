// The cases of a comparison: their filters and their order.

const FIRST_CASES = 12;
const OPEN_CASES = 3;
/** The furthest that the list is drawn to reach an open case. One beyond that is shown first instead. */
const FURTHEST_CASE = 200;

/** How much worse a case got in a metric; null if either side lacks the number. */
function lossOf(each, metric) {
  const [before, after] = numbersOf(chosen, each, metric);
  return before === null || after === null ? null : loss(before, after, metric);
}

/** The metric to sort by. Unless one is chosen or a verdict changed, that is the one that moved most. */
function sortingMetric(cases) {
  const flipped = ({ change, regrade }) => regrade || (change && !["edited", "renamed", "added"].includes(change));
  if (view.metric || (hasVerdicts() && cases.some(flipped))) return shownMetric();
  return movedMetrics(chosen, cases)[0]?.metric ?? null;
}

/** Unless an order is chosen, the case whose very id is searched for comes first. */
function sorted(cases, metric) {
  const sought = view.metric ? undefined : rowOf(chosen.grid, view.q.trim());
  const kinds = [...kindTitles().keys(), ""];
  const direction = view.order ? 1 : -1;
  const rank = (each) => [
    Number(each.row !== sought),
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
    const made = link("a.chip", { kind }, title, el("b", null, number(size)));
    made.setAttribute("aria-current", kind === view.kind);
    return made;
  }
  const byKind = Map.groupBy(cases, kindOf);
  const kinds = [...kindTitles()].filter(([kind]) => byKind.has(kind) || kind === view.kind);
  fill(
    byId("kinds"),
    view.finding && link("a.chip.group", { finding: "" }, `Finding ${view.finding} ✕`),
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

function filteredCases(terms) {
  const named = view.finding && new Set(chosen.findings[view.finding - 1].rows);
  return chosen.cases.filter(
    (each) =>
      (!view.type || each.type === view.type) &&
      (!view.critical || each.critical) &&
      (!named || named.has(each.row)) &&
      terms.every((term) => haystack(each).includes(term)),
  );
}

function whyNoCase(narrowed) {
  if (!narrowed.length) return empty("No case matches.");
  let reason = view.metric ? `No case's ${view.metric} moved. ` : "No verdict or score changed. ";
  if (view.kind) reason = "No case is of this kind. ";
  return empty(reason, link("a", { kind: "all" }, `Show ${count(narrowed.length, "case")}`));
}

function drawCases() {
  const terms = searchTerms();
  const narrowed = filteredCases(terms);
  const metric = sortingMetric(narrowed);
  // A search is for a case, whether or not it changed.
  const listsAll = terms.length || view.finding || view.old === view.new;
  const changed = (each) => ((each.change || each.regrade) && !view.metric) || (metric && lossOf(each, metric));
  const usual = listsAll ? narrowed : narrowed.filter(changed);
  const ofKind = ["", "all"].includes(view.kind) ? narrowed : narrowed.filter((each) => kindOf(each) === view.kind);
  const listed = sorted(view.kind ? ofKind : usual, metric);
  drawChips(narrowed, usual, listsAll ? "All" : view.metric ? `${view.metric} moved` : "All changes");
  drawFields(metric);
  fill(
    byId("found"),
    metric && !view.metric && `The cases are in the order of their change in ${metric.name}. `,
    narrowed.length < chosen.cases.length && [
      `The filters leave ${count(narrowed.length, "case")}. `,
      link("a", NO_FILTERS, "Clear them"),
    ],
  );
  drawList(listed, ofKind, metric, whyNoCase(narrowed));
}

/** A case that the reader opened stays in view for as long as it is among the `allowed`, even if it is not listed. */
function drawList(listed, allowed, metric, otherwise) {
  const rowsOf = (names) => new Set(names.map((name) => rowOf(chosen.grid, name)));
  const [opened, closed] = [rowsOf(view.case), rowsOf(view.closed)];
  const isOpened = (each) => opened.has(each.row);
  const near = listed.slice(0, FURTHEST_CASE);
  const apart = allowed.filter((each) => isOpened(each) && !near.includes(each));
  const rest = listed.filter((each) => !apart.includes(each));
  const absent = view.case.filter((name) => !chosen.cases.some((each) => each.row === rowOf(chosen.grid, name)));
  const first = report.versions[view.new].text === "none" ? 0 : OPEN_CASES;
  const card = (each, at) => caseCard(each, metric, isOpened(each) || (at < first && !closed.has(each.row)));
  const kept = (remark, body) => el("div.kept", null, el("p.muted", null, remark), body);
  fill(
    byId("list"),
    absent.map((name) =>
      kept([code(name), " ran in neither of these versions. ", link("a", { follow: name }, "Its history")]),
    ),
    apart.map((each) => kept("A case that you opened.", caseCard(each, metric, true))),
    rest.length > 0 && paged(rest, Math.max(FIRST_CASES, near.findLastIndex(isOpened) + 1), card),
    !listed.length && otherwise,
  );
}

/** Return the card of the last case that the reader opened, of those on show. */
function lastOpened() {
  const cards = view.case.map((name) => byId("list").querySelector(`[data-row="${rowOf(chosen.grid, name)}"]`));
  return cards.findLast(Boolean);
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
  fill(byId("order"), option("", "By kind of change"), report.metrics.map(orders));
  byId("type").hidden = allTypes(report).length < 2;
  byId("order").hidden = !report.metrics.length;
  byId("critical").parentElement.hidden = !report.versions.some((version) => version.critical.length);

  new MutationObserver(markMatches).observe(byId("list"), { childList: true, subtree: true });
  byId("search").addEventListener("input", ({ target }) =>
    go({ q: target.value }, { replace: Boolean(view.q && target.value) }),
  );
  byId("type").addEventListener("change", ({ target }) =>
    go({ type: allTypes(report)[target.selectedIndex - 1] ?? "" }),
  );
  byId("critical").addEventListener("change", ({ target }) => go({ critical: target.checked ? "only" : "" }));
  byId("order").addEventListener("change", ({ target }) => {
    const [place, order = ""] = target.value.split(" ");
    go({ metric: report.metrics[place]?.name ?? "", order });
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input[type=search], select") || event.ctrlKey || event.metaKey)
      return;
    event.preventDefault();
    byId("search").focus();
  });
}
