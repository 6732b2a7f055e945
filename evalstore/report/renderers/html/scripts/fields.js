// JSON objects laid out by key: a tool call's arguments, and structured outputs.

/** Beyond so many keys, those that two objects agree on are folded. */
const FEW_KEYS = 12;
/** The characters that stay on show at each end of a long stretch that two texts share. */
const AROUND = 100;
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;

/** Yield [path, text] for each value in an object. A list of plain values counts as one. */
function* leaves(value, path) {
  const isPlain = (each) => each === null || typeof each !== "object";
  const written = (each) => (each?.[0] === '"' ? `"${JSON.parse(each)}"` : String(each));
  if (isPlain(value)) yield [path, written(value)];
  else if (!Array.isArray(value)) {
    if (path && !Object.keys(value).length) yield [path, "{}"];
    for (const [quoted, each] of Object.entries(value)) {
      const key = /^[\p{L}\d_ -]+$/u.test(JSON.parse(quoted)) ? JSON.parse(quoted) : quoted;
      yield* leaves(each, path ? `${path}.${key}` : key);
    }
  } else if (value.every(isPlain)) yield [path, `[ ${value.map(written).join(", ")} ]`];
  else for (const [at, each] of value.entries()) yield* leaves(each, `${path}[${at}]`);
}

/** Return a JSON object's values by path, or null for any other text. */
function fieldsOf(text) {
  if (!text?.trimStart().startsWith("{")) return null;
  try {
    JSON.parse(text);
    // Each key and value is read as its own source, so that a long number keeps its digits and keys keep their order.
    return new Map(leaves(JSON.parse(text.replace(STRING_OR_NUMBER, (source) => JSON.stringify(source))), ""));
  } catch {
    return null;
  }
}

/** Put the middle of a long text behind a button. */
function shortened(text) {
  const [, start, middle, end] = text.match(`^([^]{${AROUND}}\\S*\\s)([^]{${AROUND},})(\\s[^]{${AROUND},})$`) ?? [];
  if (!middle) return text;
  function click() {
    const words = el("span", { tabindex: -1 }, middle);
    button.replaceWith(words);
    words.focus({ preventScroll: true });
  }
  const button = el("button.rest", { type: "button", click }, count(middle.split(/\s+/).length, "equal word"));
  return [start, button, end];
}

/** As `wordDiff`, but a long stretch that both share does not push the marks out of sight. */
function briefDiff(before, after) {
  const brief = (runs) => runs.map((run) => (typeof run === "string" ? shortened(run) : run));
  return wordDiff(before, after).map((marked) => (Array.isArray(marked) ? brief(marked) : marked));
}

/** Draw one side of a pair of objects. With `fields` as both, nothing is marked. */
function keyList(fields, pair = [fields, fields]) {
  const place = pair.indexOf(fields);
  const tag = place ? "ins" : "del";
  const differs = (path) => pair[0].get(path) !== pair[1].get(path);
  function row(path) {
    if (!differs(path)) return [el("dt", null, breakable(path)), el("dd", null, prose(fields.get(path)))];
    const marked = briefDiff(...pair.map((each) => each.get(path) ?? ""))[place];
    const name = pair[1 - place].has(path) ? breakable(path) : el(tag, null, breakable(path));
    const value = Array.isArray(marked) ? marked : el(tag, null, marked);
    return [el("dt.differs", null, name), el("dd", null, prose(value))];
  }
  const list = (paths) => paths.length > 0 && el("dl.keys", null, paths.map(row));
  const paths = [...fields.keys()];
  const equal = paths.filter((path) => !differs(path));
  if (paths.length <= FEW_KEYS || !equal.length) return list(paths);
  const title = count(equal.length, pair[0] === pair[1] ? "key" : "equal key");
  return [list(paths.filter(differs)), fold(title, () => list(equal), equal.length === paths.length)];
}

/** Return both texts as nodes: by key if both are JSON objects, and otherwise with `diff`'s marks. */
function outputDiff(before, after, diff = wordDiff) {
  const pair = [before, after].map(fieldsOf);
  if (pair.every((fields) => fields?.size)) return pair.map((fields) => keyList(fields, pair));
  return diff(before, after).map((marked) => prose(marked));
}
