// Grade stored outputs: each test gets a provider of its own that answers with them.
// The suite's providers stay as they are, since a judge may be one of them.
const path = require("node:path");
const { dependents } = require("./promptfoo_turns.cjs");

const spelled = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value ?? ""));

function matches(reference, prompt) {
  const start = reference.endsWith("*") ? reference.slice(0, -1) : `${reference}:`;
  return [prompt.label, prompt.id].some((name) => name === reference || name?.startsWith(start));
}

// Return the columns of the matrix, in promptfoo's order.
function columns(suite) {
  return suite.providers.flatMap((provider) => {
    const allowed = provider.prompts ?? suite.providerPromptMap?.[provider.label || provider.id()] ?? ["*"];
    const prompts = suite.prompts.filter((prompt) => allowed.some((reference) => matches(reference, prompt)));
    return prompts.map(({ label, raw }) => ({
      provider: provider.label || provider.id(),
      id: provider.id(),
      label,
      raw,
      runsTools: Boolean(provider.config?.functionToolCallbacks || provider.config?.mcp),
      transformed: Boolean(provider.transform),
    }));
  });
}

function flattened(assertions, test) {
  return assertions.flatMap((assertion) => {
    if (assertion.type === "assert-set") return flattened(assertion.assert, test);
    return {
      kind: assertion.type.replace(/^not-/, ""),
      values: [assertion.value ?? []].flat().map(spelled),
      transform: spelled(assertion.transform ?? ""),
      context_transform: spelled(assertion.contextTransform ?? ""),
      rubric_prompt: spelled(assertion.rubricPrompt ?? test.options.rubricPrompt ?? ""),
    };
  });
}

const isComputed = (value) => /^(package:|file:\/\/.*\.(py|[cm]?[jt]s)$)/.test(spelled(value));

// Return what evalstore needs to decide which outputs can be graded as they were. `assertions` has each test's.
exports.describe = (tests, assertions, suite, defaults) => {
  const dependent = dependents(tests, suite.prompts, defaults);
  return {
    folder: path.resolve(suite.basePath ?? ""),
    extensions: suite.extensions.filter((extension) => !extension.endsWith("promptfoo.cjs:beforeAll")),
    columns: columns(suite),
    gradings: tests.map((test, position) => ({
      assertions: flattened(assertions[position], test),
      transformed: Boolean(test.options.transform || test.options.postprocess),
      prompt_varies: dependent[position] || Object.values(test.vars).some(isComputed),
    })),
  };
};

// An error is not graded, so a column with no stored output costs no judge. evalstore removes it from the results.
const standIn = (responses) => ({
  id: () => "evalstore:stored",
  callApi: async (prompt, context) => {
    const column = context.vars.__evalStepId.match(/-prompt-(\d+)-/)[1];
    return responses[column] ?? { error: "evalstore has no stored output for this column." };
  },
});

// Return the tests to run. `planned` has [position, id, responses by column] for each.
exports.replays = (tests, planned, suite) => {
  // What was stored has been through the transforms already.
  for (const provider of suite.providers) provider.transform = undefined;
  return planned.map(([position, id, responses]) => ({
    ...tests[position],
    description: id,
    provider: standIn(responses),
    providerOutput: undefined,
    options: { ...tests[position].options, repeat: 1, transform: undefined, postprocess: undefined },
  }));
};
