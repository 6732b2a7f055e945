// One case through all the versions.

/** A bar for each version. Failures are the taller, so that the strip also reads without colour. */
function strip(grid, row) {
  const outcomes = placesIn(grid).map((at) => outcomeOf(historyAt(grid, at, row)));
  if (!outcomes.some((outcome) => ["pass", "fail", "flaky"].includes(outcome))) return null;
  const tally = [...Map.groupBy(outcomes, String)].map(([outcome, all]) => `${all.length} ${outcome}`).join(", ");
  const bars = placesIn(grid).map((at, place) =>
    el(`i.${outcomes[place]}`, { title: `${nameOf(at)}: ${outcomes[place]}` }),
  );
  return el("span.strip", { role: "img", "aria-label": `By version: ${tally}` }, bars);
}

/** Return the stretches of versions in which a case fared alike, newest first, each with the one that it came from. */
function stretchesOf(grid, row) {
  const scores = report.metrics.filter((metric) => metric.kind === "score");
  const stretches = [];
  const ran = (at) => at in grid.versions && historyAt(grid, at, row).marks;
  for (const at of placesIn(grid)) {
    const history = historyAt(grid, at, row);
    if (!history.marks && !stretches.length) continue;
    const texts = textsAt(grid, at, row);
    const id = history.marks ? idAt(grid, at, row) : stretches.at(-1).id;
    const valueOf = (metric) => (history.marks ? numberAt(grid, at, row, metric) : null);
    const conversation = conversationAt(grid, at, row, "worst");
    const key = JSON.stringify([outcomeOf(history), id, texts, scores.map(valueOf)]);
    const last = stretches.at(-1);
    if (key === last?.key && conversation === last.conversation) {
      last.places.push(at);
      continue;
    }
    const from = ancestry(at).slice(1).find(ran);
    const source = stretches.find((each) => each.places.includes(from));
    const earlier = source && { ...source, at: from };
    stretches.push({ key, at, places: [at], id, history, texts, conversation, valueOf, earlier });
  }
  return stretches.reverse();
}

/** A version's conversation, beside that of the stretch before it. */
function stretchConversation(stretch) {
  const { conversation, earlier } = stretch;
  if (!conversation?.turns?.length && !conversation?.contexts?.length) return leftOut(stretch);
  const sides = earlier?.conversation ? [earlier, stretch] : [stretch];
  const title = conversation.turns?.length ? "Show the conversation" : "Show the contexts";
  return fold([title, turnsDiffer(sides) && ", which changed"], () => conversationView(sides));
}

/** Time and money seldom repeat, so they do not end a stretch. Give the range of each that did not stay as it was. */
function spendingRanges(grid, row, places) {
  const spending = report.metrics.filter((metric) => metric.kind === "spending");
  return spending.map((metric) => {
    const values = places.map((at) => numberAt(grid, at, row, metric)).filter((value) => value !== null);
    const [least, most] = [Math.min(...values), Math.max(...values)].map((value) => amount(value, metric));
    return values.length > 0 && least !== most && ` Its ${metric.name} ranged from ${least} to ${most}.`;
  });
}

/** A changed output stands beside the one before it, so that what it lost is marked too. */
function stretchOutput({ at, texts, earlier }) {
  const output = texts?.worst.output;
  const was = earlier?.texts?.[earlier.history.passes ? "best" : "worst"].output;
  if (!output) return null;
  if (output === was) return el("p.muted", null, "The same output as before.");
  if (!was) return outputDiff(output, output)[1];
  const pane = (marked, place) => el("div.pane", null, sideName(place ? { at } : earlier, place), marked);
  return el("div.panes", null, outputDiff(was, output).map(pane));
}

function stretchView(grid, row, stretch) {
  const { at, places, id, history, texts, valueOf, earlier } = stretch;
  const version = report.versions[at];
  const opener = versionLink(at, { ...NO_FILTERS, case: [caseName(grid, row)], at: "cases" });
  const otherGrader = earlier && gradersDiffer(earlier.at, at);
  const changed = (field) => earlier?.texts && texts && earlier.texts[field] !== texts[field] && texts[field];
  return el(
    `div.stretch.${outcomeOf(history)}`,
    null,
    el(
      "p.head",
      null,
      el("span", null, opener, " ", muted(day(version)), " ", about(version)),
      el("span.values", null, result(history)),
    ),
    factList([
      ["Was called", earlier && earlier.id !== id && earlier.id],
      ["New input", changed("input")],
      ["New expected", changed("expected")],
      ["Model", modelChange(earlier, stretch)],
    ]),
    scoreList(valueOf, otherGrader ? undefined : earlier?.valueOf),
    stretchOutput(stretch),
    textIsMissing(stretch) && muted(whyNoOutput(stretch)),
    reasonLine(texts?.worst.reason),
    checkList(stretch.conversation),
    stretchConversation(stretch),
    places.length > 1 &&
      el(
        "p.muted",
        null,
        `The same result in ${count(places.length - 1, "later version")}, up to `,
        code(nameOf(places.at(-1))),
        ".",
        history.marks && spendingRanges(grid, row, places),
      ),
  );
}

function caseTrends(grid, row) {
  const cards = report.metrics.map((metric) => {
    const values = placesIn(grid).map((at) =>
      historyAt(grid, at, row).marks ? numberAt(grid, at, row, metric) : null,
    );
    const last = values.findLastIndex((value) => value !== null);
    const label = el("span.label", null, breakable(metric.name));
    return (
      last >= 0 &&
      (metric.kind !== "share" || values.some(Boolean)) &&
      el(
        "div.trend",
        null,
        label,
        el("b", null, amount(values[last], metric)),
        sparkline(values, last, metric, placesIn(grid)),
      )
    );
  });
  return cards.some(Boolean) && el("div.trends", null, cards);
}

function drawFollowed() {
  const dialog = byId("followed");
  if (!view.follow) return dialog.close();
  const { grid } = chosen;
  const row = rowOf(grid, view.follow);
  const stretches = stretchesOf(grid, row);
  const ran = placesIn(grid).filter((at) => historyAt(grid, at, row).marks);
  const passed = ran.filter((at) => historyAt(grid, at, row).passes).length;
  const texts = stretches.find((each) => each.texts)?.texts;
  const bars = strip(grid, row);
  const [type] = grid.kinds[ran.length && shapeAt(grid, ran.at(-1)).kinds[row]] ?? [];
  const record = bars
    ? `passed in ${number(passed)} of ${count(ran.length, "version")}`
    : `ran in ${count(ran.length, "version")}`;
  const latestOf = (metric) => stretches.map((each) => each.valueOf(metric)).find((value) => value !== null);
  const ends = [placesIn(grid)[0], placesIn(grid).at(-1)].map((at) => code(nameOf(at)));
  fill(byId("followed-title"), code(caseName(grid, row)));
  fill(
    byId("followed-body"),
    el("p.muted", null, type && [breakable(type), " · "], record),
    factList([
      ["Input", texts?.input],
      ["Expected", texts?.expected],
    ]),
    culpritView(caseName(grid, row), grid.ids[row], latestOf),
    bars && el("div", null, bars, el("p.ends.muted", null, ends)),
    caseTrends(grid, row),
    paged(stretches, 40, (stretch) => stretchView(grid, row, stretch)),
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function startFollowed() {
  const dialog = byId("followed");
  const close = () => view.follow && go({ follow: "" });
  dialog.addEventListener("close", () => dialog.open || close());
  dialog.addEventListener("click", (event) => event.target === dialog && close());
  byId("close").addEventListener("click", close);
}
