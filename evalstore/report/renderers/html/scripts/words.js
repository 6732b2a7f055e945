// Numbers, versions and changes, as the page words them.

const number = (value) => value.toLocaleString("en-US");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const sign = (value) => (value < 0 ? "−" : value > 0 ? "+" : "");

/** An exact tie goes to the even digit, as it does in the terminal. */
function rounded(size, decimals) {
  const isTie = (size * 2 ** (decimals + 1)) % 2 === 1;
  const scale = 10 ** decimals;
  return (isTie ? (2 * Math.round((size * scale) / 2)) / scale : size).toFixed(decimals);
}

/** In points. */
const signed = (fraction) => sign(fraction) + rounded(Math.abs(100 * fraction), 1);

const span = (interval, write = signed) => el("small", null, interval.map(write).join(" to "));

function rate(summary) {
  return summary?.rate == null ? muted("–") : [summary.percent, " ", el("small", null, summary.span)];
}

const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** A score keeps its decimals, so that a column of them lines up. `brief` drops those that are zero. */
function amount(value, metric, { brief = false } = {}) {
  if (value == null) return "–";
  if (metric.kind === "share") return `${THREE_DIGITS.format(100 * value).replace("-", "−")}%`;
  const size = Math.abs(value);
  const fixed = metric.decimals && !brief && !Number.isInteger(size) && size >= 0.005;
  const digits = fixed
    ? rounded(size, metric.decimals)
    : size >= 1000
      ? number(Math.round(size))
      : THREE_DIGITS.format(size);
  return (value < 0 ? "−" : "") + digits + (metric.unit && `\u00a0${metric.unit}`);
}

function signedAmount(value, metric) {
  return metric.kind === "share" ? signed(value) : sign(value) + amount(Math.abs(value), metric);
}

/** A score moves by so much; cost and latency, by so many percent. */
function movement(before, after, metric) {
  if (metric.kind === "spending" && before > 0) return `${signed(after / before - 1)}%`;
  return signedAmount(after - before, metric) + (metric.kind === "share" ? " points" : "");
}

/** Without a known direction, a move is neither good nor bad. */
function toneOf(move, metric) {
  if (!move || !metric.better) return "plain";
  return move > 0 === (metric.better === "higher") ? "good" : "bad";
}

const day = (version) => version.date?.slice(0, 10) ?? "";
const nameOf = (at) => report.versions[at].name;

function about(version) {
  const subject = version.draft ? "" : (version.subject ?? "Not committed yet");
  const parts = [
    subject,
    ...version.labels.map((label) => `[${label}]`),
    ...version.remarks.map((each) => `(${each})`),
  ];
  return parts.join(" ").trim();
}

/** Let a long name wrap between its parts. */
const breakable = (name) => name.split(/(?<=[_/.:])/).map((part, at) => [at > 0 && el("wbr"), part]);

const criticalBadge = (critical) => critical && [" ", badge("★ critical")];

/** Each kind of change has a sign and a word, as well as a colour. */
const LOOKS = {
  newly_failing: ["▼", "bad"],
  newly_erroring: ["!", "bad"],
  removed: ["−", "plain"],
  not_run: ["○", "plain"],
  flaky: ["~", "warn"],
  edited: ["✎", "plain"],
  renamed: ["→", "plain"],
  newly_passing: ["▲", "good"],
  recovered: ["↑", "good"],
  added: ["+", "plain"],
  now_pass: ["≠", "accent"],
  now_fail: ["≠", "accent"],
  rescored: ["≠", "accent"],
  other_grader: ["≠", "plain"],
  graded: ["≠", "accent"],
  failing: ["✗", "plain"],
};

/** The ways in which a case can differ by its grading: a title for each, and what its card says. */
const REGRADES = {
  now_pass: ["Passed by the new grader", "The new grader passes the earlier output, which the earlier grader failed."],
  now_fail: ["Failed by the new grader", "The new grader fails the earlier output, which the earlier grader passed."],
  rescored: ["Rescored by the new grader", "The new grader scores the earlier output very differently."],
  other_grader: ["Differs, by another grader", "The graders differ, so this may be their doing and not an edit's."],
  graded: ["Graded by a person", "A person's grade changes a verdict here, and only one of the versions has it."],
};

function flips(changes) {
  const words = { newly_failing: "broke", newly_erroring: "erroring", newly_passing: "fixed", flaky: "flaky" };
  return Object.entries(words)
    .filter(([change]) => changes?.[change])
    .map(([change, word]) => badge(`${LOOKS[change][0]} ${number(changes[change])} ${word}`, LOOKS[change][1]));
}

const OUTCOMES = {
  pass: ["✓", "good"],
  fail: ["✗", "bad"],
  flaky: ["~", "warn"],
  error: ["!", "warn"],
  scored: ["", "plain"],
  skip: ["–", "plain"],
  absent: ["", "plain"],
};

function outcomeOf({ marks, verdicts, passes, disagrees }) {
  if (verdicts) return disagrees ? "flaky" : passes ? "pass" : "fail";
  if (!marks) return "absent";
  return marks.includes("n") ? "scored" : marks.includes("e") ? "error" : "skip";
}

function result(history) {
  const outcome = outcomeOf(history);
  const [mark, tone] = OUTCOMES[outcome];
  const repeats = history.verdicts.length > 1 ? ` ×${history.verdicts.length}` : "";
  const word = { flaky: `passed ${history.tally}`, absent: "not run" }[outcome] ?? outcome + repeats;
  return el(`span.result.tone-${tone}`, null, `${mark} ${word}`.trim());
}

/** A command about some versions, ready to be copied. */
function command(name, places, ...options) {
  const quoted = (word) => (/^[\w.@%+:/-][\w.@%+=:/-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const revisions = places.map((at) => report.versions[at].revision);
  const suite = report.suite === "default" ? [] : ["--suite", report.suite];
  return el("code.command", null, ["evalstore", name, ...revisions, ...suite, ...options].map(quoted).join(" "));
}

/** The command that says more about the comparison on show. */
const diffCommand = (...options) => command("diff", [view.old, view.new], ...options);
