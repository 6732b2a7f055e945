// What stands out in a version, in the gate's own words.

const UNNARROWED = { ...NO_FILTERS, metric: "", order: "", case: "", at: "cases" };

function finding(tone, title, text, opener) {
  return el(`div.finding.${tone}`, null, badge(title, tone), el("p", null, text), opener);
}

const LONGEST_QUOTE = 160;

/** Quote the new output, or else the grader's reason, that most of a group's cases share. */
function sharedAnswer(at, rows) {
  const grid = gridOf(parentOf(at), at);
  const answers = rows.map((row) => textsAt(grid, at, row)?.worst ?? {});
  for (const [field, words] of Object.entries({ output: "have the output", reason: "have the reason" })) {
    const alike = [...Map.groupBy(answers, (answer) => answer[field])];
    const [text, cases] = alike.find(([said, those]) => said && those.length > Math.max(1, rows.length / 2)) ?? [];
    if (!text) continue;
    const quote = text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text;
    const who = `${cases.length === rows.length ? "All " : ""}${number(cases.length)}`;
    return el("span.shared.muted", null, `${who} ${words} “`, el("bdi", null, quote), "”");
  }
  return null;
}

/** The unusual groups of a version, and then its findings about metrics. `named` says in which version they are. */
function findingsOf(at, { named }) {
  const { groups, alerts } = report.versions[at].step;
  const worded = (text) => [named && ["In ", code(nameOf(at)), ", "], text, "."];
  const opener = (changes, text) => link("a", { ...step(at), ...UNNARROWED, ...changes }, text);
  const group = ({ sentence, rows }, place) =>
    finding(
      "bad",
      "Unusual",
      [worded(sentence), sharedAnswer(at, rows)],
      opener({ group: String(place + 1) }, `See ${count(rows.length, "case")}`),
    );
  function alert({ sentence, metric, type }) {
    const cases = opener({ metric, type: allTypes(report).includes(type) ? type : "" }, "See the cases");
    return finding("warn", "Metric", worded(sentence), cases);
  }
  return [...groups.map(group), ...alerts.map(alert)];
}

const findingList = (findings, size) => findings.length > 0 && paged(findings, size, (each) => each);

function drawLatestFindings() {
  const last = newest();
  const findings = report.versions[last].step ? findingsOf(last, { named: true }) : [];
  if (gradersDiffer(parentOf(last), last)) {
    const text = [
      "In ",
      code(nameOf(last)),
      ", the grader changed. Earlier rates and scores do not compare with those since.",
    ];
    const opener = link("a", { ...step(last), ...UNNARROWED, at: "compare" }, "See its effect");
    findings.unshift(finding("plain", "Grader", text, opener));
  }
  fill(byId("latest"), findingList(findings, 2));
}

/** Critical cases are never ordinary, so those that are in no unusual group get a line of their own. */
function criticalFailures() {
  const critical = chosen.cases.filter((each) => each.change === "newly_failing" && each.critical && !each.standing);
  const broke = `${count(critical.length, chosen.groups.length ? "other critical case" : "critical case")} broke.`;
  const opener = link("a", { ...UNNARROWED, kind: "newly_failing", critical: "only" }, "See the cases");
  return critical.length > 0 && finding("bad", "Critical", broke, opener);
}

/** Between versions that are further apart, the findings are those of the edits on the way. */
function drawFindings() {
  const made = stepBetween(view.old, view.new);
  if (made) {
    const findings = findingsOf(view.new, { named: false }).toSpliced(made.groups.length, 0, criticalFailures());
    findings.push(made.ordinary && finding("plain", "Routine", made.ordinary));
    fill(byId("findings"), findingList(findings.filter(Boolean), 5));
    return;
  }
  const between = versionsBetween().made.filter((at) => report.versions[at].step);
  const findings = findingList(
    between.flatMap((at) => findingsOf(at, { named: true })),
    3,
  );
  fill(byId("findings"), findings && [el("p.label", null, "In the edits between the two versions"), findings]);
}
