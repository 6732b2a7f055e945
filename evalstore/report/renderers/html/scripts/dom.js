"use strict";
// Building blocks. Text only ever becomes a text node: the page's policy forbids parsing any as markup.

const byId = (id) => document.getElementById(id);

/** Control codes, and the marks that reorder text, would make a text look like another. */
const HIDDEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(HIDDEN, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter(Boolean)
    .map((child) => (typeof child === "string" ? visible(child) : child));
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of nodes(children)) element.append(child);
  return element;
}

function dressed(element, classes, attributes, children) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, visible(String(value)));
  }
  return fill(element, children);
}

/** Make an element from "tag.class.class". An attribute whose value is a function is a listener. */
function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return dressed(document.createElement(tag), classes, attributes, children);
}

function shape(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

const badge = (text, tone = "plain") => el(`span.badge.${tone}`, null, text);
const muted = (...text) => el("span.muted", null, text);
const empty = (...text) => el("p.empty", null, text);
const code = (text) => el("code", null, text);
const prose = (...content) => el("div.text", { dir: "auto" }, content);

/** A control that opens by mouse and keys. What it holds is drawn when it first opens. */
function fold(title, draw, open = false) {
  const complete = () => box.children.length === 1 && box.append(el("div.folded", null, draw()));
  const box = el("details.fold", { toggle: complete }, el("summary", { click: complete }, title));
  if (open) complete();
  box.open = open;
  return box;
}

/** A heading that starts with ">" marks a column of numbers. Where space is short, each cell shows its own heading. */
function table(headings, rows) {
  const align = headings.map((heading) => (heading.startsWith(">") ? ".right" : ""));
  const labels = headings.map((heading) => heading.replace(/^>/, ""));
  const cell = (content, at) =>
    at ? el(`td${align[at]}`, { "data-label": labels[at] }, content) : el("th", { scope: "row" }, content);
  const head = labels.map((label, at) => el(`th${align[at]}`, { scope: "col" }, label));
  const body = rows.map((row) => el("tr", null, row.map(cell)));
  return el("table", null, el("thead", null, el("tr", null, head)), el("tbody", null, body));
}

/** Show the first items, and a button for more: thousands at once would make the page slow. */
function paged(items, size, draw, wrap = (drawn) => el("div.list", null, drawn)) {
  let shown = items.length <= size + 3 ? items.length : size;
  const drawn = (start, stop) => wrap(items.slice(start, stop).map((item, at) => draw(item, start + at)));
  const list = drawn(0, shown);
  const parent = (root) => root.querySelector(":scope > tbody") ?? root;
  const label = () => `Show more (${number(items.length - shown)} left)`;
  function click() {
    const added = [...parent(drawn(shown, shown + 50)).children];
    shown += 50;
    parent(list).append(...added);
    added[0].tabIndex = -1;
    added[0].focus({ preventScroll: true });
    if (shown < items.length) fill(more, label());
    else more.remove();
  }
  const more = el("button.more", { type: "button", click }, label());
  return [list, items.length > shown && more];
}

const pagedTable = (headings, items, size, row) => paged(items, size, row, (rows) => table(headings, rows));

/** Remember what a function gives for each object. */
function remembered(compute) {
  const known = new WeakMap();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}
