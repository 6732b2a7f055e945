// Finding the words of a search in a case, and marking them.

const QUOTED_OR_WORD = /["“”]([^"“”]*)["“”]?|[^\s"“”]+/g;

/** A search pays no heed to capitals, accents or the kind of space. */
function searchable(text) {
  const bare = text.normalize("NFD").replace(/[\u0300-\u036f]/g, "");
  return bare.toLowerCase().replaceAll("ς", "σ").replace(/\s+/g, " ");
}

/** Return what a case must all have: each word of the search, and each phrase in quotes. */
function searchTerms() {
  const terms = [...searchable(view.q).matchAll(QUOTED_OR_WORD)].map(([word, phrase]) => (phrase ?? word).trim());
  return terms.filter(Boolean);
}

const haystack = remembered((each) => {
  const { grid, oldAt } = chosen;
  const sides = sidesOf(each);
  const said = sides.flatMap(({ texts, output, reason }) => [texts?.input, texts?.expected, output, reason]);
  const names = [caseName(grid, each.row), idAt(grid, oldAt, each.row), each.type, ...tagsOf(each)];
  const turns = sides.flatMap(({ conversation }) => conversation?.turns ?? []);
  const called = turns.filter((turn) => turn.kind === "call").flatMap(({ name, text }) => [name, text]);
  return searchable([...names, ...said, ...new Set(called)].join("\0"));
});

/** Return an element's searchable text, and for each character of that the place that it comes from. */
function searchableIn(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const sources = [];
  let text = "";
  while (walker.nextNode()) {
    const node = walker.currentNode;
    for (const { 0: piece, index } of node.data.matchAll(/\s+|.\p{M}*/gu)) {
      text += searchable(piece);
      while (sources.length < text.length) sources.push({ node, start: index, end: index + piece.length });
    }
  }
  return { text, sources };
}

function* matchesIn(element, terms) {
  const { text, sources } = searchableIn(element);
  for (const term of terms) {
    for (let at = text.indexOf(term); at >= 0; at = text.indexOf(term, at + term.length)) {
      const [first, last] = [sources[at], sources[at + term.length - 1]];
      const range = new Range();
      range.setStart(first.node, first.start);
      range.setEnd(last.node, last.end);
      yield range;
    }
  }
}

/** A highlight changes no element, so a phrase can run across the marks of a word diff. */
function markMatches() {
  if (!CSS.highlights) return;
  const terms = searchTerms();
  const places = terms.length ? byId("list").querySelectorAll(".id, .tags, .text, dt, .turn code") : [];
  const marks = new Highlight();
  for (const place of places) for (const range of matchesIn(place, terms)) marks.add(range);
  CSS.highlights.set("match", marks);
}
