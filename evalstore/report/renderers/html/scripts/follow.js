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

/** Return the stretches of versions in which a case fared alike, newest first. */
function stretchesOf(grid, row) {
  const scores = report.metrics.filter((metric) => metric.kind === "score");
  const stretches = [];
  for (const at of placesIn(grid)) {
    const history = historyAt(grid, at, row);
    if (!history.marks && !stretches.length) continue;
    const texts = textsAt(grid, at, row);
    const id = history.marks ? idAt(grid, at, row) : stretches.at(-1).id;
    const valueOf = (metric) => (history.marks ? numberAt(grid, at, row, metric) : null);
    const conversation = conversationAt(grid, at, row, "worst");
    const key = JSON.stringify([outcomeOf(history), id, texts, scores.map(valueOf)]);
    const last = stretches.at(-1);
    if (key === last?.key && conversation === last.conversation) last.places.push(at);
    else
      stretches.push({
        key,
        at,
        places: [at],
        id,
        history,
        texts,
        conversation,
        valueOf,
        earlier: stretches.findLast((each) => each.history.marks),
      });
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

function stretchView(name, stretch) {
  const { at, places, id, history, texts, valueOf, earlier } = stretch;
  const version = report.versions[at];
  const [was, is] = [earlier?.texts?.worst.output ?? "", texts?.worst.output];
  const otherGrader = earlier && gradersDiffer(earlier.places.at(-1), at);
  const changed = (field) => earlier?.texts && texts && earlier.texts[field] !== texts[field] && texts[field];
  return el(
    `div.stretch.${outcomeOf(history)}`,
    null,
    el(
      "p.head",
      null,
      el("span", null, versionLink(at, { case: name }), " ", muted(day(version)), " ", about(version)),
      el("span.values", null, result(history)),
    ),
    factList([
      ["Was called", earlier && earlier.id !== id && earlier.id],
      ["New input", changed("input")],
      ["New expected", changed("expected")],
      ["Model", modelChange(earlier, stretch)],
    ]),
    scoreList(valueOf, otherGrader ? undefined : earlier?.valueOf),
    is && (is === was ? el("p.muted", null, "The same output as before.") : outputDiff(was, is)[1]),
    textIsMissing(stretch) && muted(whyNoOutput(stretch)),
    reasonLine(texts?.worst.reason),
    checkList(stretch.conversation),
    stretchConversation(stretch),
    places.length > 1 &&
      el(
        "p.muted",
        null,
        `The same in ${count(places.length - 1, "later version")}, up to `,
        code(nameOf(places.at(-1))),
        ".",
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
  const ends = [placesIn(grid)[0], placesIn(grid).at(-1)].map((at) => code(nameOf(at)));
  fill(byId("followed-title"), code(caseName(grid, row)));
  fill(
    byId("followed-body"),
    el("p.muted", null, type && [breakable(type), " · "], record),
    factList([
      ["Input", texts?.input],
      ["Expected", texts?.expected],
    ]),
    bars && el("div", null, bars, el("p.ends.muted", null, ends)),
    caseTrends(grid, row),
    paged(stretches, 40, (stretch) => stretchView(caseName(grid, row), stretch)),
  );
  if (!dialog.open) dialog.showModal();
}

function startFollowed() {
  const dialog = byId("followed");
  const close = () => view.follow && go({ follow: "" });
  dialog.addEventListener("close", () => dialog.open || close());
  dialog.addEventListener("click", (event) => event.target === dialog && close());
  byId("close").addEventListener("click", close);
}
