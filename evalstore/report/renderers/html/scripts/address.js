// The page's one piece of state. The address holds it, `go` changes the address, and the page is drawn from that.
//
//   #BEFORE..AFTER?type=visa&case=visa-7

/**
 * What an address can say besides the two versions; "" is each one's default.
 *
 * metric    the metric to chart and to sort the cases by
 * order     "reverse" turns that order round
 * kind      the kind of change to list, or "all"
 * finding   the number of the gate's finding whose cases to list
 * type, critical, q    the filters and the search
 * case      a case that the reader opened; there may be several
 * closed    likewise, one that the reader closed, since the first few are open by themselves
 * follow    the case whose history is on show
 * patch     "open" or "closed"
 * types     "all" shows every row of the heat map
 * table     "open" shows the versions as a table
 * at        the part of the page to go to
 */
const KEYS = "metric order kind finding type critical q follow patch types table at".split(" ");
const CASE_KEYS = ["case", "closed"];
const NO_FILTERS = { kind: "", finding: "", type: "", critical: "", q: "" };

/** The view on show: `old` and `new` are places in `report.versions`, and `problems` what the address got wrong. */
let view = {};

/** Return the places of the versions that a name can mean: a label, or the start of any of their hashes. */
function meanings(name) {
  const hashes = (version) => [version.draft ? null : version.commit, version.holder, version.version];
  const starts = (hash) => name.length >= 4 && hash?.startsWith(name.toLowerCase());
  const tests = [
    (version) => version.name === name,
    (version) => version.labels.includes(name),
    (version) => hashes(version).some(starts),
  ];
  const matches = tests.map((test) => [...report.versions.keys()].filter((at) => test(report.versions[at])));
  return matches.find((places) => places.length) ?? [];
}

function resolve(name, problems) {
  const places = meanings(name);
  if (new Set(places.map((at) => report.versions[at].version)).size === 1) return places.at(-1);
  problems.push(
    places.length
      ? `“${name}” could mean ${places.map(nameOf).join(" or ")}.`
      : `This page has no version “${name}”. It has ${count(report.versions.length, "version")}, from ${nameOf(0)} to ` +
          `${nameOf(newest())}, each named by the commit that brought it.`,
  );
  return null;
}

function parse(hash) {
  const [, path, query] = hash.match(/^#?([^?]*)\??(.*)$/s);
  const parameters = new URLSearchParams(query);
  const found = { ...Object.fromEntries(KEYS.map((key) => [key, parameters.get(key) ?? ""])), problems: [] };
  let range = new URLSearchParams(`range=${path.replaceAll("+", "%2B")}`).get("range");
  if (byId(range)?.matches("section")) [found.at, range] = [range, ""];

  const places = range
    .split(/\.{2,3}/)
    .filter(Boolean)
    .slice(0, 2)
    .map((name) => resolve(name, found.problems));
  const usable = places.includes(null) ? [] : places;
  if (usable !== places) found.problems.push("The latest change is shown in its place.");
  found.new = usable.at(-1) ?? newest();
  found.old = usable.length > 1 ? usable[0] : parentOf(found.new);

  const grid = gridOf(found.old, found.new);
  const isCase = (name) => rowOf(grid, name) !== undefined;
  const checks = [
    ["metric", "metric", metricNamed],
    ["type", "type", (name) => allTypes(report).includes(name)],
    ["kind", "kind of change", (name) => name === "all" || Object.hasOwn(LOOKS, name)],
    ["finding", "finding", (name) => stepBetween(found.old, found.new)?.findings[Number(name) - 1]],
    ["follow", "case", isCase],
  ];
  for (const [key, noun, exists] of checks) {
    if (!found[key] || exists(found[key])) continue;
    found.problems.push(`This page has no ${noun} “${found[key]}”.`);
    found[key] = "";
  }
  for (const key of CASE_KEYS) {
    const names = parameters.getAll(key).filter(Boolean);
    found[key] = names.filter(isCase);
    for (const name of names) if (!isCase(name)) found.problems.push(`This page has no case “${name}”.`);
  }
  return found;
}

/** Return the address of the view on show with some changes. */
function addressOf(changes) {
  const { old = view.old, new: now = view.new } = changes;
  // Findings are numbered within one comparison, and each has its own first cases.
  const left = old === view.old && now === view.new ? {} : { finding: "", closed: [] };
  const next = { ...view, ...left, ...changes };
  const query = new URLSearchParams(KEYS.filter((key) => next[key]).map((key) => [key, next[key]]));
  for (const key of CASE_KEYS) for (const name of next[key]) query.append(key, name);
  return `#${nameOf(next.old)}..${nameOf(next.new)}${query.size ? "?" : ""}${query}`;
}

/** Change the view. With `replace`, Back skips the present one: that is for each further letter of a search. */
function go(changes, { replace = false } = {}) {
  const address = addressOf({ at: "", ...changes });
  if (address !== location.hash) history[replace ? "replaceState" : "pushState"]({ seen: true }, "", address);
  render();
  if (changes.at) reveal();
}

/** The changes that show what a version changed. */
const step = (at) => ({ old: parentOf(at), new: at });

const linkChanges = new WeakMap();

/** A real link, so that it can be copied or opened in a new tab. */
function link(selector, changes, ...content) {
  function click(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  }
  const made = el(selector, { href: addressOf({ at: "", ...changes }), click }, content);
  linkChanges.set(made, changes);
  return made;
}

function refreshLinks() {
  for (const each of document.links) each.setAttribute("href", addressOf({ at: "", ...linkChanges.get(each) }));
}

const versionLink = (at, changes) =>
  link("a", { ...step(at), follow: "", at: "compare", ...changes }, code(nameOf(at)));

/** Open a case in the comparison that a version made, whatever the filters were. */
const caseLink = (name, at) => link("a", { ...step(at), ...NO_FILTERS, case: [name], at: "cases" }, code(name));

/** The metric to chart; null stands for the pass rate. */
function shownMetric() {
  return metricNamed(view.metric) ?? (hasVerdicts() ? null : (report.metrics[0] ?? null));
}
