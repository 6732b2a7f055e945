// The parts of the page that do not depend on the chosen versions. A section with nothing to say is removed.

function section(id, content) {
  if (content) byId(id).append(...nodes(content));
  else byId(id).remove();
}

function hasSameTrials(grid, oldAt, newAt, row) {
  const [old, now] = [grid.versions[oldAt], grid.versions[newAt]];
  return now.carriedFrom?.[row] === (old.carriedFrom?.[row] || old.origin);
}

const flakyCases = remembered(({ versions }) => {
  const grid = gridOf(...versions.keys());
  // A version that recurs brings the same trials again.
  const distinct = [...new Map(versions.map((version, at) => [version.runs, at])).values()].sort((a, b) => a - b);
  // Outputs that several graders have graded count once, by the newest.
  const regraded = new Map(
    distinct.map((at) => [at, distinct.filter((later) => later > at && gradersDiffer(at, later))]),
  );
  const measured = grid.histories.some((history) => history.verdicts.length > 1);
  const found = [];
  for (const row of measured ? grid.ids.keys() : []) {
    const places = distinct.filter((at) => !regraded.get(at).some((later) => hasSameTrials(grid, at, later, row)));
    const histories = places.map((at) => historyAt(grid, at, row));
    const times = histories.filter((history) => history.disagrees).length;
    if (times) found.push({ row, times, histories, last: places[histories.findLastIndex((each) => each.disagrees)] });
  }
  return { grid, measured, found: found.sort((a, b) => b.times - a.times || b.last - a.last) };
});

const historyLink = (grid, row) => link("a.follow", { follow: caseName(grid, row) }, strip(grid, row), "History");

function flakySection() {
  const { grid, measured, found } = flakyCases(report);
  if (!hasVerdicts()) return null;
  if (!measured)
    return [empty("Each case ran once a version, so noise has not been measured. Record repeats to see it.")];
  if (!found.length) return [empty("No case disagreed with itself.")];
  function cells({ row, times, histories, last }) {
    const verdicts = histories.map((history) => history.verdicts).join("");
    return [
      caseLink(caseName(grid, row), last),
      el("span.wraps", null, breakable(grid.kinds[shapeAt(grid, last).kinds[row]][0])),
      `${times} of ${histories.filter((history) => history.marks).length}`,
      `${number(verdicts.replaceAll("0", "").length)} of ${number(verdicts.length)}`,
      historyLink(grid, row),
    ];
  }
  return pagedTable(["Case", "Type", ">Versions flaky", ">Trials passed", "By version"], found, 8, cells);
}

function parkedSection() {
  const grid = gridOf(...report.versions.keys());
  const held = report.approvals.filter((each) => each.until && each.versions.includes(newest()));
  // Of two dates for one case, the later counts.
  const byDate = held.toSorted((a, b) => a.until.localeCompare(b.until));
  const parked = new Map(byDate.flatMap((approval) => approval.cases.map((id) => [id, approval])));
  function cells([id, { until, expired, reason, who }]) {
    const row = rowOf(grid, id);
    const known = row !== undefined;
    return [
      known ? caseLink(id, newest()) : code(id),
      el("span.result", null, until),
      expired && badge("! expired", "warn"),
      known ? result(historyAt(grid, newest(), row)) : muted("not run"),
      prose(reason, who && muted(` · ${who}`)),
      known && historyLink(grid, row),
    ];
  }
  const rows = [...parked].sort(([, a], [, b]) => a.expired - b.expired || a.until.localeCompare(b.until));
  return rows.length > 0 && pagedTable(["Case", "Until", "", "Now", "Reason", "By version"], rows, 8, cells);
}

function approvalsSection() {
  const grid = gridOf(...report.versions.keys());
  function item({ reason, who, when, until, cases, findings, versions: [at] }) {
    const named = cases.slice(0, 8).map((id) => (rowOf(grid, id) === undefined ? code(id) : caseLink(id, at)));
    return el(
      "div.approval",
      null,
      prose(reason),
      el(
        "p.muted",
        null,
        [who, when, until && `parked until ${until}`].filter(Boolean).map((each) => `${each} · `),
        [versionLink(at), " · "],
        cases.length
          ? named.map((each, place) => [place > 0 && ", ", each])
          : findings.join(", ") || "a version without results",
        cases.length > 8 && ` and ${number(cases.length - 8)} more`,
      ),
    );
  }
  return report.approvals.length > 0 && paged(report.approvals, 6, item);
}

function productionSection() {
  if (!report.production) return null;
  const { headline, explanation, samples, types } = report.production;
  const looks = { worse: ["▼", "bad"], better: ["▲", "good"], not_covered: ["!", "warn"], not_sampled: ["○", "plain"] };
  const reach = reachOf(types.map((each) => each.interval));
  const row = (each) => [
    [breakable(each.type), criticalBadge(each.critical)],
    rate(each.offline),
    rate(each.production),
    each.interval ? [signed(each.difference), " ", span(each.interval)] : muted("–"),
    intervalBar(each.difference, each.interval, reach),
    each.share,
    each.flag && badge(`${looks[each.flag][0]} ${each.title}`, looks[each.flag][1]),
  ];
  return [
    el("p", null, el("b", null, headline), muted(` ${count(samples, "sample")} against `, code(nameOf(newest())), ".")),
    pagedTable(["Type", "Offline", "Production", "Difference", "", ">Traffic", "Flag"], types, 12, row),
    el("p.muted", null, explanation),
  ];
}

function drawSections() {
  section("parked", parkedSection());
  section("production", productionSection());
  section("flaky", flakySection());
  section("approvals", approvalsSection());
  section(
    "notes",
    report.notes.length > 0 && [
      el(
        "ul",
        null,
        report.notes.map((note) => el("li", null, note)),
      ),
    ],
  );
  const entry = (each) => link("a", { at: each.id }, each.querySelector("h2").textContent);
  fill(byId("contents"), [...document.querySelectorAll("section")].map(entry));
}
