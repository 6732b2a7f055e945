// One case of a comparison: its outputs and scores side by side.

const kindOf = (each) => each.change || each.regrade || (each.after.verdicts && !each.after.passes ? "failing" : "");
const kindTitles = () =>
  new Map([
    ...report.titles,
    ...Object.entries(REGRADES).map(([kind, [title]]) => [kind, title]),
    ["failing", "Still failing"],
  ]);
const tagsOf = (each) => each.tags.map(([key, value]) => (value ? `${key}=${value}` : key));

/** Return each side's version, its texts, and the trial that best shows the change. */
function sidesOf(each) {
  const { grid, oldAt, newAt } = chosen;
  // A baseline that did not run the case stands on the nearest version that did.
  const ran = (at) => at in grid.versions && historyAt(grid, at, each.row).marks;
  const source = each.before.marks && !ran(oldAt) ? (ancestry(oldAt).find(ran) ?? oldAt) : oldAt;
  const [was, is] = each.before.passes ? ["best", "worst"] : ["worst", "best"];
  function side(at, history, which) {
    const [texts, conversation] = [textsAt(grid, at, each.row), conversationAt(grid, at, each.row, which)];
    return { at, id: idAt(grid, at, each.row), history, texts, conversation, ...texts?.[which] };
  }
  return [side(source, each.before, was), side(newAt, each.after, is)];
}

const textIsMissing = ({ at, history, texts }) => !texts && history.marks && report.versions[at].text !== "none";

function whyNoOutput(side) {
  if (!textIsMissing(side)) return "No output is stored.";
  if (report.versions[side.at].text === "local") return "This text is local. It is in a page made with --local-text.";
  return "This text is not in the page. A larger --max-text brings it in.";
}

/** `earlier` gives the number to compare with, if any. */
function scoreList(valueOf, earlier = () => null) {
  const items = report.metrics.map((metric) => {
    const [value, before] = [valueOf(metric), earlier(metric)];
    const move = before === null || metric.kind !== "score" ? 0 : value - before;
    const was =
      move !== 0 &&
      el(`span.result.tone-${toneOf(move, metric)}`, null, `${move < 0 ? "▼" : "▲"} from ${amount(before, metric)}`);
    return (
      value !== null &&
      (value > 0 || metric.kind !== "share") &&
      el("span", null, `${metric.name} `, el("b", null, amount(value, metric)), " ", was)
    );
  });
  return items.some(Boolean) && el("div.scores", null, items);
}

const reasonLine = (reason) => reason && el("div.reason", null, el("span.label", null, "Reason"), prose(reason));

function factList(facts) {
  const known = facts.filter(([, value]) => value);
  const items = known.map(([name, value]) => [el("dt.label", null, name), el("dd", null, prose(value))]);
  return known.length > 0 && el("dl.facts", null, items);
}

function caseBody(each) {
  const { grid, oldAt, newAt } = chosen;
  const sides = sidesOf(each);
  const [before, after] = sides;
  const outputs = outputDiff(before.output ?? "", after.output ?? "");
  const numbers = (place) => (metric) => numbersOf(chosen, each, metric)[place];
  const pane = (side, place) =>
    el(
      "div.pane",
      null,
      el(
        "div.label",
        null,
        el("span", null, place ? "After " : "Before ", code(nameOf(side.at))),
        result(side.history),
      ),
      scoreList(numbers(place), place && !chosen.otherGrader ? numbers(0) : undefined),
      side.output ? outputs[place] : side.history.marks && muted(whyNoOutput(side)),
      reasonLine(side.reason),
      checkList(side.conversation),
    );
  const fact = (name, field) => {
    const [was, is] = sides.map((side) => side.texts?.[field]);
    if (!was || !is || was === is) return [[name, is || was]];
    const marked = wordDiff(was, is);
    return [
      [`${name} before`, marked[0]],
      [`${name} after`, marked[1]],
    ];
  };
  const steady = sides.every(({ history }) => history.verdicts && !history.disagrees);
  const sameOutput = before.output && before.output === after.output && !each.edited;
  const [formerId, id] = [idAt(grid, oldAt, each.row), idAt(grid, newAt, each.row)];
  return el(
    "div.body",
    null,
    factList([
      ["Was called", each.before.marks && each.after.marks && formerId !== id && formerId],
      ...fact("Input", "input"),
      ...fact("Expected", "expected"),
      ["Model", modelChange(before, after)],
      [each.approval?.until ? "Parked" : "Approved", each.approval?.reason],
    ]),
    el("div.panes", null, oldAt === newAt ? [pane(after, 1)] : sides.map(pane)),
    each.regrade && el("p.muted", null, REGRADES[each.regrade][1]),
    !each.regrade &&
      steady &&
      sameOutput &&
      each.before.passes !== each.after.passes &&
      el("p.muted", null, "The same output got another verdict.", turnsDiffer(sides) && " The turns before it differ."),
    conversationView(oldAt === newAt ? [after] : sides),
    sides.some(textIsMissing) && diffCommand("--case", id),
    link("a.follow", { follow: caseName(grid, each.row) }, strip(grid, each.row), "History of this case"),
  );
}

/** `metric` is the one that the list is sorted by, if any. */
function caseCard(each, metric, open) {
  const { grid, oldAt, newAt } = chosen;
  const kind = kindOf(each);
  const name = caseName(grid, each.row);
  const [before, after] = metric ? numbersOf(chosen, each, metric) : [null, null];
  const moved = before !== null && after !== null && before !== after && compares(chosen, metric);
  const scored = [each.before, each.after].every((history) => outcomeOf(history) === "scored");
  const values = [
    (before ?? after) !== null &&
      el(
        "span.number",
        null,
        [amount(before, metric), muted(" → "), amount(after, metric)],
        moved && [" ", badge(movement(before, after, metric), toneOf(after - before, metric))],
      ),
    !scored && el("span", null, oldAt !== newAt && [result(each.before), muted(" → ")], result(each.after)),
  ];
  function click() {
    // The browser toggles the card after this, so `card.open` is still the old state.
    const [from, to] = card.open ? CASE_KEYS : CASE_KEYS.toReversed();
    const changes = {
      [from]: view[from].filter((other) => rowOf(grid, other) !== each.row),
      [to]: [...view[to], name],
    };
    complete();
    // The card shows the change by itself. Drawing the list anew would lose what the reader has unfolded.
    if (!card.closest(".kept")) Object.assign(view, changes);
    go(changes, { replace: card.open });
  }
  const summary = el(
    "summary",
    { click },
    kind && badge(`${LOOKS[kind][0]} ${kindTitles().get(kind)}`, LOOKS[kind][1]),
    el("code.id", null, caseName(grid, each.row, idAt(grid, each.after.marks ? newAt : oldAt, each.row))),
    el("span.tags.muted", null, [each.type, ...tagsOf(each)].join(" · ")),
    each.critical && badge("★ critical"),
    each.standing && badge("unusual", "bad"),
    each.edited && kind !== "edited" && badge("edited"),
    each.approval && badge(each.approval.until ? `parked until ${each.approval.until}` : "✓ approved", "accent"),
    el("span.values", null, values),
  );
  const complete = () => card.children.length === 1 && card.append(caseBody(each));
  const card = el("details.case", { "data-change": kind, "data-row": each.row, toggle: complete }, summary);
  if (open) {
    complete();
    card.open = true;
  }
  return card;
}
