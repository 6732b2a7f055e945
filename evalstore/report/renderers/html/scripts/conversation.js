// What an agent did on one side or two: its turns lined up, its checks, its contexts and its model.

const FIRST_TURNS = 30;
const SIDES = ["Before", "After"];
/** Equal turns pair first, then calls that differ only in their results, then turns of one role or tool. */
const PAIRINGS = [
  (turn) => turn.likeness,
  ({ kind, name, text }) => `${kind} ${name} ${text}`,
  ({ kind, name }) => `${kind} ${name}`,
];

/** Return [before, after] for each row of two lists of turns. One of them is null where a side has no match. */
function aligned(before, after, [key, ...looser] = PAIRINGS) {
  if (!key) return [...before.map((turn) => [turn, null]), ...after.map((turn) => [null, turn])];
  const shared = sharedWords(before.map(key), after.map(key));
  const [left, right] = shared.map((flags) => [...flags.keys()].filter((at) => flags[at]));
  const rows = [];
  let [i, j] = [0, 0];
  left.forEach((at, place) => {
    rows.push(...aligned(before.slice(i, at), after.slice(j, right[place]), looser), [before[at], after[right[place]]]);
    [i, j] = [at + 1, right[place] + 1];
  });
  return [...rows, ...aligned(before.slice(i), after.slice(j), looser)];
}

const isEqual = ([before, after]) => before?.likeness === after?.likeness;
const listsOf = (sides, name) => sides.map(({ conversation }) => conversation?.[name] ?? []);
/** A side that does not tell its turns or contexts has not lost them, but one with an empty list has. */
const bothTell = (sides, name) => sides.length === 2 && sides.every(({ conversation }) => conversation?.[name]);
const turnsDiffer = (sides) => bothTell(sides, "turns") && !aligned(...listsOf(sides, "turns")).every(isEqual);

function modelChange(before, after) {
  const [was, is] = [before, after].map((side) => side?.conversation?.model);
  return was && is && was !== is && [el("del", null, was), " → ", el("ins", null, is)];
}

function checkList(conversation) {
  function item({ name, text, state, aside }) {
    const [mark, tone] = OUTCOMES[{ passed: "pass", failed: "fail" }[state] ?? "skip"];
    const sign = el(`span.tone-${tone}`, { role: "img", "aria-label": state || "no verdict" }, mark);
    return el("div", null, sign, " ", name, aside && muted(` ${aside}`), text && prose(text));
  }
  const checks = conversation?.checks ?? [];
  return checks.length > 0 && el("div.checks", null, el("div.label", null, "Checks"), paged(checks, 6, item));
}

/** Draw a turn or a context that has nothing to be compared with. */
function plainText({ kind, text }) {
  const fields = ["call", "context"].includes(kind) && fieldsOf(text);
  return fields ? keyList(fields) : prose(text);
}

const reasoningFold = (text, title = "Reasoning") => text && fold(title, () => prose(text));

/** `text` and `result` are nodes, and `remark` goes in the heading. */
function turnBox(turn, { look = "equal", remark, text, result, reasoning = reasoningFold(turn.aside) } = {}) {
  return el(
    `div.turn.${look}`,
    null,
    el(
      "div.head",
      null,
      el("span.label", null, turn.kind),
      turn.name && code(breakable(turn.name)),
      turn.state && badge("✗ failed", "bad"),
      remark,
    ),
    reasoning,
    text ?? plainText(turn),
    turn.result &&
      el("div.reason", null, el("span.label", null, "Result"), el("div", null, result ?? prose(turn.result))),
  );
}

/** Two equal turns are drawn once. Only their reasoning can differ. */
function equalTurn([before, after]) {
  if (before.aside === after.aside) return turnBox(after);
  const reasoning = [reasoningFold(before.aside, "Reasoning before"), reasoningFold(after.aside, "Reasoning after")];
  return turnBox(after, { reasoning });
}

function unequalTurns(row) {
  function alone(turn, place) {
    const remark = place ? badge("+ only after", "good") : badge("− only before", "bad");
    return turn ? turnBox(turn, { look: place ? "new" : "gone", remark }) : el("div");
  }
  if (row.includes(null)) return el("div.panes", null, row.map(alone));
  const [texts, results] = ["text", "result"].map((field) =>
    row[0][field] === row[1][field] ? [] : outputDiff(row[0][field], row[1][field], briefDiff),
  );
  function paired(turn, place) {
    const remark = el("span.label.side", null, SIDES[place]);
    return turnBox(turn, { look: "changed", remark, text: texts[place], result: results[place] });
  }
  return el("div.panes", null, row.map(paired));
}

const sideName = ({ at }, place) => el("span.label", null, SIDES[place], " ", code(nameOf(at)));

/** Return the rows of two conversations in stretches: equal rows together, and so a row and its repeats. */
function stretchesOfTurns(rows) {
  const key = (row) => isEqual(row) || row.map((turn) => turn?.likeness).join();
  const stretches = [];
  rows.forEach((row, at) => {
    if (at && key(row) === key(rows[at - 1])) stretches.at(-1).push(row);
    else stretches.push([row]);
  });
  return stretches;
}

function stretchOfTurns(rows) {
  const [first, ...repeats] = rows;
  if (isEqual(first)) return fold(count(rows.length, "equal turn"), () => paged(rows, FIRST_TURNS, equalTurn));
  if (!repeats.length) return unequalTurns(first);
  const title = `The same again, ${count(repeats.length, "more time")}`;
  return [unequalTurns(first), fold(title, () => paged(repeats, FIRST_TURNS, unequalTurns))];
}

function turnsView(sides) {
  const lists = listsOf(sides, "turns");
  const place = lists.findIndex((list) => list.length);
  if (place < 0) return null;
  const titled = (title, ...body) => el("div.turns", null, el("p.label", null, title), body);
  if (!bothTell(sides, "turns")) {
    const turns = paged(lists[place], FIRST_TURNS, (turn) => turnBox(turn));
    return titled(["Conversation of ", code(nameOf(sides[place].at))], turns);
  }
  return titled(
    "Conversation",
    turnsDiffer(sides) && el("div.panes.sides", null, sides.map(sideName)),
    paged(stretchesOfTurns(aligned(...lists)), FIRST_TURNS, stretchOfTurns),
  );
}

function contextsView(sides) {
  const lists = listsOf(sides, "contexts");
  if (!lists.some((list) => list.length)) return null;
  const comparable = bothTell(sides, "contexts");
  const known = lists.map((list) => new Set(list.map((each) => each.likeness)));
  const isOwn = (context, place) => comparable && !known[1 - place].has(context.likeness);
  const [gone, added] = lists.map((list, place) => list.filter((context) => isOwn(context, place)).length);
  function column(list, place) {
    function box(context, at) {
      const own = isOwn(context, place);
      const remark = [muted(context.aside), own && (place ? badge("+ new", "good") : badge("− gone", "bad"))];
      const head = el("div.head", null, el("span.label", null, number(at + 1)), remark);
      return el(`div.turn.${own ? ["gone", "new"][place] : "equal"}`, null, head, plainText(context));
    }
    return el("div.turns", null, sides.length === 2 && sideName(sides[place], place), paged(list, 10, box));
  }
  const detail = comparable ? `: ${number(gone)} gone, ${number(added)} new` : "";
  return fold(`Retrieved contexts${detail}`, () => el("div.panes", null, lists.map(column)), gone + added > 0);
}

/** Say what the page lacks of a side's conversation, and where all of it is. */
function leftOut({ at, id, history, conversation }) {
  const fields = report.versions[at].agentFields.map((field) => field.replace("_", " "));
  const parts = conversation?.cuts ?? (history.marks ? fields.map((field) => `the ${field}`) : []);
  if (!parts.length) return null;
  const what = ["Of ", code(nameOf(at)), ` the page leaves out ${new Intl.ListFormat("en").format(parts)}. `];
  return el("p.muted.left-out", null, what, command("show", [at], "--case", id), " has all of it.");
}

function conversationView(sides) {
  const parts = [turnsView(sides), sides.map(leftOut), contextsView(sides)].flat();
  return parts.some(Boolean) && el("div.conversation", null, parts);
}
