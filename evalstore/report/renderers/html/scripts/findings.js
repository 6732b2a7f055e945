// What stands out in a comparison: the gate's findings for a version against its parent, and plain facts otherwise.

const UNNARROWED = { ...NO_FILTERS, metric: "", order: "", case: [], at: "cases" };
const LEVELS = {
  block: ["Blocks", "bad"],
  warn: ["Warns", "warn"],
  approved: ["Approved", "accent"],
  note: ["Routine", "plain"],
};
const VERDICTS = {
  block: ["would be blocked", "bad"],
  warn: ["would get a warning", "warn"],
  pass: ["would pass", "good"],
};
const LONGEST_QUOTE = 160;

function findingRow([title, tone], text, opener) {
  return el("div.finding", null, badge(title, tone), el("p", null, text), opener);
}

const findingList = (rows, size) => rows.length > 0 && paged(rows, size, (each) => each);
const sentenceOf = (words) => (/[."]$/.test(words) ? words : `${words}.`);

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

/** Each of the gate's findings about a version leads to the cases that it names, or else to its metric. */
function gateFindings(at) {
  return report.versions[at].step.findings.map(({ level, sentence, rows, metric, type, unusual }, place) => {
    const opening = { ...step(at), ...UNNARROWED, metric: metricNamed(metric) ? metric : "" };
    let opener = null;
    if (rows.length)
      opener = link("a", { ...opening, finding: String(place + 1) }, `See ${count(rows.length, "case")}`);
    else if (opening.metric)
      opener = link("a", { ...opening, type: allTypes(report).includes(type) ? type : "" }, "See the cases");
    return findingRow(LEVELS[level], [sentenceOf(sentence), unusual && sharedAnswer(at, rows)], opener);
  });
}

/** An earlier edit that has not landed, or anything since the newest version, can block besides the latest change. */
function presentBlocks() {
  const { baseline, sentences = [] } = report.blocks ?? {};
  const told = report.versions[newest()].step?.findings.map((finding) => finding.sentence) ?? [];
  if (sentences.every((each) => told.includes(each))) return [];
  const title = ["The gate ", el("span.tone-bad", null, "blocks"), " the files as they are now"];
  const more = sentences.length > 1 && ` And ${number(sentences.length - 1)} more.`;
  const text = [baseline && `, against ${baseline}`, ": ", sentenceOf(sentences[0]), more];
  return el("div.finding", null, el("p", null, el("b", null, title), text));
}

function drawLatestFindings() {
  const last = newest();
  const version = report.versions[last];
  if (!version.step) return fill(byId("latest"), presentBlocks());
  const opening = { ...step(last), ...UNNARROWED };
  const findings = gateFindings(last);
  if (gradersDiffer(parentOf(last), last)) {
    const text = "The grader changed. Earlier rates and scores do not compare with those since.";
    findings.push(findingRow(["Grader", "plain"], text, link("a", { ...opening, at: "compare" }, "See its effect")));
  }
  const [verdict, tone] = VERDICTS[version.step.verdict];
  const heading = el(
    "div.finding",
    null,
    el("p", null, el("b", null, "By itself, the latest change ", el(`span.tone-${tone}`, null, verdict), ": "), [
      code(version.name),
      " ",
      about(version),
    ]),
    version.patch && link("a", { ...opening, patch: "open", at: "patches" }, "See the edit"),
  );
  fill(byId("latest"), presentBlocks(), heading, findingList(findings, 3));
}

/** Count the critical cases of each bad kind of change, as the list that it leads to does. */
function criticalFacts() {
  return ["newly_failing", "newly_erroring", "removed", "not_run"].map((kind) => {
    const cases = chosen.cases.filter((each) => each.critical && each.change === kind);
    const text = `${kindTitles().get(kind)}: ${count(cases.length, "critical case")}.`;
    const opener = link("a", { ...UNNARROWED, kind, critical: "only" }, `See ${count(cases.length, "case")}`);
    return cases.length > 0 && findingRow(["Critical", "bad"], text, opener);
  });
}

/** Count the critical cases that lost half of a score's scale. */
function criticalScoreFacts() {
  const scores = report.metrics.filter((each) => each.kind === "score" && each.better && compares(chosen, each));
  return scores.map((metric) => {
    const cases = chosen.cases.filter((each) => each.critical && lossOf(each, metric) >= metric.scale / 2);
    const text = `${count(cases.length, "critical case")} lost half the scale of ${metric.name}, or more.`;
    const opener = link("a", { ...UNNARROWED, metric: metric.name, critical: "only" }, "See the cases");
    return cases.length > 0 && findingRow(["Critical", "bad"], text, opener);
  });
}

function metricFacts() {
  const large = movedMetrics(chosen).filter(({ metric, size }) => size >= SLIGHT_MOVE && compares(chosen, metric));
  return large.map(({ metric, before, after }) => {
    const ends = `from ${amount(before, metric)} to ${amount(after, metric)}`;
    const text = `${metric.name} ${after < before ? "fell" : "rose"} ${ends} (${movement(before, after, metric)}).`;
    const opener = link("a", { ...UNNARROWED, metric: metric.name }, "See the cases");
    return findingRow(["Moved", toneOf(after - before, metric)], text, opener);
  });
}

function drawFindings() {
  if (stepBetween(view.old, view.new)) return fill(byId("findings"), findingList(gateFindings(view.new), 5));
  if (view.old === view.new) return fill(byId("findings"));
  const facts = [...criticalFacts(), ...criticalScoreFacts(), ...metricFacts()].filter(Boolean);
  const rest = ["The page does not have the gate's verdict on this pair. For that, run ", diffCommand()];
  fill(byId("findings"), findingList(facts, 5), el("p.finding.muted", null, el("span", null, rest)));
}
