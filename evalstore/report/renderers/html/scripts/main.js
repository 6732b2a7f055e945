// Unpack the data, and draw the view that the address names.

const PAIR = ["old", "new"];

/** Each part of the page, and the keys of the view that it shows. It is drawn again when one of those changes. */
const PARTS = [
  [() => (chosen = compare(view.old, view.new)), PAIR],
  [drawTrends, ["new", "metric"]],
  [drawTimeline, ["metric", "types"]],
  [placeSelection, [...PAIR, "metric", "type"]],
  [drawVersions, ["table", "metric"]],
  [drawPicker, PAIR],
  [drawOutcome, PAIR],
  [drawFindings, PAIR],
  [drawMeasures, PAIR],
  [drawTypes, [...PAIR, "metric"]],
  [drawPatches, [...PAIR, "patch"]],
  [drawCases, [...PAIR, "metric", "order", ...CASE_KEYS, ...Object.keys(NO_FILTERS)]],
  [drawFollowed, ["follow"]],
];

/** Keep the keyboard's place: a control that is drawn anew hands the focus to the one that replaces it. */
function keepingFocus(draw) {
  const focused = document.activeElement;
  const home = focused?.parentElement?.closest("[id]");
  const controls = () => [...home.querySelectorAll("a, summary")];
  const place = home ? controls().indexOf(focused) : -1;
  draw();
  if (place >= 0 && !focused.isConnected) controls()[place]?.focus({ preventScroll: true });
}

function render() {
  const shown = view;
  view = parse(location.hash);
  const differs = (key) => JSON.stringify(view[key]) !== JSON.stringify(shown[key]);
  keepingFocus(() => {
    for (const [draw, keys] of PARTS) if (keys.some(differs)) draw();
  });
  fill(byId("problems"), view.problems.join(" "));
  refreshLinks();
}

/** Return what the address points at. One that filters the cases, or opens or closes any, points at those. */
function target() {
  if (view.problems.length) return byId("problems");
  const isAboutCases = [...Object.keys(NO_FILTERS), ...CASE_KEYS].some((key) => view[key].length);
  const at = view.at || (isAboutCases ? "cases" : "");
  return (at === "cases" && lastOpened()) || byId(at);
}

/** Bring that into view, and the keyboard along. */
function reveal() {
  const place = target();
  if (!place) return;
  place.scrollIntoView();
  place.tabIndex = -1;
  place.focus({ preventScroll: true });
}

/** Follow Back, Forward or an address that was typed. Only the last has no scroll position of its own to return to. */
function followAddress() {
  render();
  if (!history.state) reveal();
  history.replaceState({ seen: true }, "");
}

function startTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const dark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const label = () => fill(byId("theme"), dark() ? "Light theme" : "Dark theme");
  function withStorage(use) {
    try {
      use(localStorage);
    } catch {
      // A sandboxed page, such as a CI artifact, may have no storage. The choice then lasts until a reload.
    }
  }
  withStorage((storage) => (root.dataset.theme = storage.getItem("evalstore-theme") ?? ""));
  byId("theme").addEventListener("click", () => {
    root.dataset.theme = dark() ? "light" : "dark";
    withStorage((storage) => storage.setItem("evalstore-theme", root.dataset.theme));
    label();
  });
  system.addEventListener("change", label);
  label();
}

function drawHeader() {
  const days = report.versions.map(day).filter(Boolean).sort();
  const title = report.suite === "default" ? report.project : `${report.project} · ${report.suite}`;
  document.title = visible(`${title} · eval report`);
  fill(byId("title"), title);
  fill(
    byId("subtitle"),
    `Eval report · ${count(report.versions.length, "version")}`,
    days.length > 0 && [" · ", el("span.result", null, [...new Set([days[0], days.at(-1)])].join(" to "))],
  );
}

async function start() {
  startTheme();
  fill(byId("status"), "Opening the report…");
  const packed = new Blob([bytesOf(byId("data").textContent)]);
  report = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
  report.metrics.forEach((metric, place) => (metric.place = place));
  byId("page").hidden = false;

  drawHeader();
  startPicker();
  startTimeline();
  startCases();
  startFollowed();
  render();
  drawFigures();
  drawLatestFindings();
  drawSections();
  byId("status").remove();
  reveal();
  history.replaceState({ seen: true }, "");
  addEventListener("popstate", followAddress);
}

const started = start().catch((error) => {
  fill(byId("status"), `The report could not be opened (${error}). It needs a browser from 2024 or later.`);
  throw error;
});
