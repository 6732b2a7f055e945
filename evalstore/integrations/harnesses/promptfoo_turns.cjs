// Tests that depend on earlier ones: the turns of a conversation, and outputs kept with storeOutputAs.
// Alone, such a test would be asked something other than in a whole run, so those that it needs run before it.

// Return a test as text, without the parts that name a stored output or a file but cannot read that output.
const spelled = (test) =>
  JSON.stringify(test, (key, value) => (/^(providers?|storeOutputAs|transformVars)$/.test(key) ? undefined : value));
const mentions = (text, name) => new RegExp(`(?<!\\w)${name.replace(/\W/g, "\\$&")}(?!\\w)`).test(text);

// Return, for each test, the names of the stored outputs that it may read.
function storedReads(tests, prompts, defaults) {
  const names = [...new Set(tests.map((test) => test.options.storeOutputAs).filter(Boolean))];
  if (!names.length) return tests.map(() => []);
  const shared = [...prompts.map((prompt) => prompt.raw), spelled(defaults)].join("\n");
  const texts = tests.map(spelled);
  // A name that no text has is read by code, such as a provider's, for any test.
  const general = names.filter((name) => mentions(shared, name) || !texts.some((text) => mentions(text, name)));
  const runsCode = (text) => /file:\/\/[^"]*\.(py|rb|[cm]?[jt]s)\b/.test(text);
  return texts.map((text) => names.filter((name) => general.includes(name) || mentions(text, name) || runsCode(text)));
}

// Return, for each test, the positions of the tests that it directly needs. A stored output that comes later is -1.
function needs(tests, prompts, defaults, hasHistory) {
  const reads = storedReads(tests, prompts, defaults);
  const lastTurn = new Map();
  const lastStored = new Map();
  return tests.map((test, position) => {
    const found = reads[position].map((name) => lastStored.get(name) ?? -1);
    const conversation = JSON.stringify(test.metadata.conversationId ?? null);
    // An id of the author's own can also name a session that the provider keeps.
    const named = conversation !== "null" && !conversation.startsWith('"__scenario_');
    if ((hasHistory || named) && lastTurn.has(conversation)) found.push(lastTurn.get(conversation));
    lastTurn.set(conversation, position);
    if (test.options.storeOutputAs) lastStored.set(test.options.storeOutputAs, position);
    return found;
  });
}

// Only its output is needed, so no judge is paid to grade it. The reader leaves out results with this mark.
const asEarlierTurn = (test) => ({
  ...test,
  assert: [],
  options: { ...test.options, disableDefaultAsserts: true },
  metadata: { ...test.metadata, _evalstoreEarlierTurn: true },
});

// promptfoo keeps one history for each conversationId. Blanks make a new one, and evalstore trims them off again.
const inNewConversation = (test, round) => ({
  ...test,
  metadata: { ...test.metadata, conversationId: `${test.metadata.conversationId ?? ""}${" ".repeat(round)}` },
});

const usesHistory = (prompts) => prompts.some((prompt) => prompt.raw.includes("_conversation"));

// Return, for each test, whether the outputs of other tests can reach its prompt or its variables.
exports.dependents = (tests, prompts, defaults) =>
  storedReads(tests, prompts, defaults).map((names) => names.length > 0 || usesHistory(prompts));

// Return the tests to run, in order. `listed` has [position, id, trials] for each case that was asked for.
exports.rounds = (tests, listed, prompts, defaults) => {
  const hasHistory = usesHistory(prompts);
  const needed = needs(tests, prompts, defaults, hasHistory);
  const chosen = [];
  for (let round = 0; ; round++) {
    const asked = new Map(listed.filter(([, , trials]) => trials > round));
    const running = new Set(asked.keys());
    for (const position of running) needed[position]?.forEach((earlier) => running.add(earlier));
    // A stored output cannot be forgotten, and a second round would find it where a whole run finds none.
    const seesLeftovers = running.delete(-1) && [...running].some((position) => tests[position].options.storeOutputAs);
    if (!asked.size || (round > 0 && seesLeftovers)) break;
    for (const position of [...running].sort((a, b) => a - b)) {
      let test = { ...tests[position], options: { ...tests[position].options, repeat: 1 } };
      // As its description, an id keeps its suffix although its namesakes do not run.
      test = asked.has(position) ? { ...test, description: asked.get(position) } : asEarlierTurn(test);
      chosen.push(hasHistory && round > 0 ? inNewConversation(test, round) : test);
    }
  }
  const earlier = chosen.filter((test) => test.metadata._evalstoreEarlierTurn).length;
  if (earlier) console.error(`evalstore: the listed tests need ${earlier} more runs of tests that come before them.`);
  return chosen;
};
