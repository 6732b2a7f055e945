// The edits of the watched files that lie between the two versions.

const SHORT_PATCH = 1500;

function patchView(text) {
  let inHunk = false;
  const line = (each) => {
    inHunk = each.startsWith("@@") || (inHunk && !each.startsWith("diff "));
    if (!inHunk && /^(index|---|\+\+\+) /.test(each)) return null;
    const kind = inHunk ? ({ "+": "added", "-": "removed", "@": "muted" }[each[0]] ?? "context") : "file";
    return el(`div.${kind}`, null, each.replace(/^diff --git a\/(.*) b\/\1$/, "$1"));
  };
  return el(
    "div.patch",
    { tabindex: 0 },
    text
      .replace(/\r?\n$/, "")
      .split(/\r?\n/)
      .map(line),
  );
}

/** Return the versions that only the After side descends from, and those that only the Before side does. */
function versionsBetween() {
  const [before, after] = [ancestry(view.old), ancestry(view.new)];
  return { made: after.filter((at) => !before.includes(at)), undone: before.filter((at) => !after.includes(at)) };
}

function drawPatches() {
  const { made, undone } = versionsBetween();
  const places = [...made, ...undone].filter((at) => report.versions[at].patch);
  const textOf = (at) => report.texts[report.versions[at].patch];
  const open = view.patch ? view.patch === "open" : places.length === 1 && textOf(places[0]).length < SHORT_PATCH;
  function edit(at) {
    const reversed = undone.includes(at) && [" ", badge("undone: Before has this edit, and After does not", "warn")];
    const caption =
      (places.length > 1 || reversed) && el("p", null, versionLink(at), " ", about(report.versions[at]), reversed);
    return el("div", null, caption, patchView(textOf(at)));
  }
  function click(event) {
    event.preventDefault();
    go({ patch: open ? "closed" : "open" });
  }
  const box = byId("patches");
  const title = `Patch of the watched files${places.length > 1 ? `, in ${places.length} steps` : ""}`;
  fill(box, el("summary", { click }, title), open && paged(places, 5, edit));
  box.open = open;
  box.hidden = !places.length;
}
