// Mark the words in which two texts differ.

/** Time and memory grow with the square of the words that differ. */
const MOST_DIFFERENCES = 3000;
/** In a script that has no spaces, each character is a word. */
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((name) => `\\p{scx=${name}}`)
  .join("");
const WORD = new RegExp(`\\s*(?:[${UNSPACED}]\\p{M}*|[^\\s${UNSPACED}]+)\\s*`, "gu");

/**
 * Return, for each list, whether each of its words is in a longest sequence that both share; null if too many differ.
 *
 * This is Myers's algorithm. `reach[edits][removed]` is how far into the first list one gets with so many edits, of
 * which so many remove a word and the others add one.
 */
function sharedWords(first, second) {
  const reach = [];
  const inSecond = (at, edits, removed) => at - removed + (edits - removed);
  /** Whether the best way to get there ends by adding a word. */
  const adds = (edits, removed) =>
    removed === 0 || (removed < edits && reach[edits - 1][removed] > reach[edits - 1][removed - 1]);
  function afterLastEdit(edits, removed) {
    if (edits === 0) return 0;
    return adds(edits, removed) ? reach[edits - 1][removed] : reach[edits - 1][removed - 1] + 1;
  }
  function traced(edits, removed) {
    const shared = [first.map(() => false), second.map(() => false)];
    for (; edits >= 0; edits--) {
      for (let at = afterLastEdit(edits, removed); at < reach[edits][removed]; at++) {
        shared[0][at] = shared[1][inSecond(at, edits, removed)] = true;
      }
      if (!adds(edits, removed)) removed--;
    }
    return shared;
  }
  for (let edits = 0; edits <= MOST_DIFFERENCES; edits++) {
    reach.push(new Uint32Array(edits + 1));
    for (let removed = 0; removed <= edits; removed++) {
      let at = afterLastEdit(edits, removed);
      while (at < first.length && first[at] === second[inSecond(at, edits, removed)]) at++;
      reach[edits][removed] = at;
      if (at >= first.length && inSecond(at, edits, removed) >= second.length) return traced(edits, removed);
    }
  }
  return null;
}

/** Return both texts as nodes. Texts that have little in common read better unmarked. */
function wordDiff(before, after) {
  const words = [before, after].map((text) => text.match(WORD) ?? []);
  const shared = sharedWords(...words.map((list) => list.map((word) => word.trim())));
  if (!shared) return [before, after];
  if (3 * shared[0].filter(Boolean).length < Math.min(words[0].length, words[1].length) || !shared[0].includes(true)) {
    return [before, after];
  }
  return ["del", "ins"].map((tag, side) => {
    const runs = [];
    words[side].forEach((word, at) => {
      if (at && shared[side][at] === shared[side][at - 1]) runs.at(-1).text += word;
      else runs.push({ text: word, kept: shared[side][at] });
    });
    return runs.map(({ text, kept }) =>
      kept ? text : [el(tag, null, text.trimEnd()), text.slice(text.trimEnd().length)],
    );
  });
}
