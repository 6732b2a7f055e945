// Mark the words in which two texts differ.

const LARGEST_DIFF = 1e6;
const WORD = /\s*\S+\s*/g;
/** Stands in for a word where there are too many of those. */
const SENTENCE = /[^.\n]*[.\n]\s*|[^.\n]+/g;

/** Return, for each list, whether each of its words is in a longest sequence that both share. */
function longestShared(first, second) {
  const width = second.length + 1;
  const lengths = new Uint16Array((first.length + 1) * width);
  for (let i = first.length - 1; i >= 0; i--) {
    for (let j = second.length - 1; j >= 0; j--) {
      const at = i * width + j;
      lengths[at] =
        first[i] === second[j] ? lengths[at + width + 1] + 1 : Math.max(lengths[at + width], lengths[at + 1]);
    }
  }
  const shared = [first.map(() => false), second.map(() => false)];
  for (let i = 0, j = 0; i < first.length && j < second.length;) {
    if (first[i] === second[j]) shared[0][i++] = shared[1][j++] = true;
    else if (lengths[(i + 1) * width + j] >= lengths[i * width + j + 1]) i++;
    else j++;
  }
  return shared;
}

/** As `longestShared`, which need not see a common start and end. Null if what lies between them is too long. */
function sharedWords(first, second) {
  const shorter = Math.min(first.length, second.length);
  let [start, end] = [0, 0];
  while (start < shorter && first[start] === second[start]) start++;
  while (start + end < shorter && first.at(-1 - end) === second.at(-1 - end)) end++;
  const middles = [first, second].map((list) => list.slice(start, list.length - end));
  if (middles[0].length * middles[1].length > LARGEST_DIFF) return null;
  return longestShared(...middles).map((middle) => [...Array(start).fill(true), ...middle, ...Array(end).fill(true)]);
}

/** Return both texts in pieces, and which of those they share. */
function compared(texts, piece) {
  const words = texts.map((text) => text.match(piece) ?? []);
  const shared = sharedWords(...words.map((list) => list.map((word) => word.trim())));
  return shared && { words, shared };
}

/** Return both texts as nodes. Texts that have little in common read better unmarked. */
function wordDiff(before, after) {
  const { words, shared } = compared([before, after], WORD) ?? compared([before, after], SENTENCE) ?? {};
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
