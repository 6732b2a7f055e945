// A promptfoo extension: it shows evalstore the suite's tests, and replaces them with any that evalstore has listed.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { describe, replays } = require("./promptfoo_replay.cjs");
const { rounds } = require("./promptfoo_turns.cjs");

const merged = (key, ...tests) => Object.assign({}, ...tests.map((test) => test?.[key]));

// promptfoo multiplies out scenarios and lists of values only after this hook, and each product is a case.
function scenarioTests(suite, defaults) {
  const setups = (suite.scenarios ?? []).flatMap((scenario) => scenario.config.map((shared) => [scenario, shared]));
  return setups.flatMap(([scenario, shared], number) =>
    (scenario.tests ?? [{}]).map((test) => ({
      ...defaults,
      ...shared,
      ...test,
      vars: merged("vars", shared, test),
      options: merged("options", shared, test),
      metadata: { conversationId: `__scenario_${number}__`, ...merged("metadata", defaults, shared, test) },
      assert: [...(shared.assert ?? []), ...(test.assert ?? [])],
    })),
  );
}

// Return the values that promptfoo tries one after another for a variable.
function alternatives(value, suite) {
  if (Array.isArray(value) && typeof value[0] === "string") return value;
  if (typeof value === "string" && /^file:\/\/.*[*?[{]/.test(value)) {
    const files = fs.globSync(value.slice("file://".length), { cwd: suite.basePath || undefined });
    if (files.length) return files.map((file) => `file://${file}`);
  }
  return [value];
}

function combinations(test, suite) {
  const off = /^(1|true|yes)$/i.test(process.env.PROMPTFOO_DISABLE_VAR_EXPANSION ?? "");
  let found = [test.vars];
  if (!off && !test.options.disableVarExpansion) {
    for (const [name, value] of Object.entries(test.vars)) {
      const values = alternatives(value, suite);
      found = found.flatMap((each) => values.map((one) => ({ ...each, [name]: one })));
    }
  }
  return found.map((vars) => ({ ...test, vars }));
}

const assertionsOf = (test, defaults) => [
  ...(test.options.disableDefaultAsserts ? [] : (defaults.assert ?? [])),
  ...(test.assert ?? []),
];

// The code that names results names the tests too, and chooses among them.
function ask(tests, suite, defaults) {
  const more = describe(tests, tests.map((test) => assertionsOf(test, defaults)), suite, defaults);
  const testCases = tests.map((test) => ({
    description: test.description,
    vars: test.vars,
    metadata: test.metadata,
    assert: assertionsOf(test, defaults).map(({ type, value, assert }) => ({ type, value, assert })),
  }));
  const answer = execFileSync(process.env.EVALSTORE_PYTHON, ["-P", "-m", "evalstore.integrations.harnesses.promptfoo"], {
    input: JSON.stringify({ testCases, vars: defaults.vars, ...more }),
    maxBuffer: Infinity,
  });
  return JSON.parse(answer);
}

function narrowed(tests, suite, defaults) {
  const all = tests.flatMap((test) => combinations(test, suite));
  const chosen = ask(all, suite, defaults);
  return process.env.EVALSTORE_OUTPUTS ? replays(all, chosen, suite) : rounds(all, chosen, suite.prompts, defaults);
}

// transformVars changes the variables that name a test. promptfoo applies it after this hook, in place and in order,
// so the transform of one more test at the end sees them as the results will have them, and narrows the list then.
function narrowedAfterTransforms(tests, suite, defaults) {
  const list = [...tests];
  const narrow = () => {
    const done = (test) => ({ ...test, options: { ...test.options, transformVars: () => ({}) } });
    list.splice(0, list.length, ...narrowed(tests, suite, defaults).map(done));
    return {};
  };
  list.push({ description: "evalstore could not narrow the tests", providerOutput: "-", options: { transformVars: narrow } });
  return list;
}

exports.beforeAll = ({ suite }) => {
  // The command line's extensions come before the config's, which may add tests. So this one queues up again.
  const own = suite.extensions.find((extension) => extension.endsWith("promptfoo.cjs:beforeAll"));
  if (suite.extensions.at(-1) !== own) {
    suite.extensions.push(own);
    return undefined;
  }
  const defaults = typeof suite.defaultTest === "object" ? suite.defaultTest : {};
  const written = [...(suite.tests ?? []), ...scenarioTests(suite, defaults)];
  // A config with no tests has one: its defaults.
  const tests = (written.length ? written : [{}]).map((test) => ({
    ...test,
    vars: merged("vars", defaults, test),
    options: merged("options", defaults, test),
    metadata: merged("metadata", defaults, test),
  }));
  if (!process.env.EVALSTORE_CASES && !process.env.EVALSTORE_OUTPUTS) {
    ask(tests, suite, defaults); // A whole run stays as it is, and evalstore only looks at its assertions.
    return undefined;
  }
  const transforms = tests.some((test) => test.options.transformVars);
  const chosen = transforms ? narrowedAfterTransforms(tests, suite, defaults) : narrowed(tests, suite, defaults);
  // With no tests and no list of scenarios, promptfoo would run the bare prompt once.
  return { suite: { ...suite, tests: chosen, scenarios: [] } };
};
