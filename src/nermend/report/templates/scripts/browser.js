// The error browser. The address holds the whole view, so links, reloading and Back all work.
const PREFIX = "#names?";
const OPENING = `${PREFIX}class=errors`;
const FIRST_ROWS = 20;
const MORE_ROWS = 100;
const controls = [...byId("controls").querySelectorAll("[name]")];
let view, found, limit, drawn;

function drawControls(counts) {
  for (const control of controls) {
    const value = view.get(control.name) ?? "";
    const facet = facets.get(control.name);
    if (facet) {
      const options = [...facet.marks.values()].map((mark) =>
        new Option(`${mark.title} (${number(counts[mark.number])})`, mark.value));
      control.replaceChildren(new Option("all", ""), ...options);
    }
    if (control.type === "checkbox") control.checked = Boolean(value);
    else if (control.value !== value) control.value = value;
  }
  const titles = { q: "Search", string: "String" };
  const chips = [...view].filter(([key]) => facets.has(key) || Object.hasOwn(titles, key)).map(([key, value]) => {
    const text = `${facets.get(key)?.title ?? titles[key]}: ${markOf(key, value)?.title ?? value}`;
    const href = address(view, { [key]: "" });
    return element("a", { className: "chip", href, ariaLabel: `Remove the filter ${text}` }, text);
  });
  byId("chips").replaceChildren(...chips);
}

function drawList() {
  const groups = view.get("group") ? groupsOf(found) : null;
  const total = (groups ?? found).length;
  byId("list").replaceChildren(groups
    ? groupTable(groups.slice(0, limit), view)
    : element("ol", {}, found.slice(0, limit).map((spot) => spotRow(spot, view))));
  byId("status").textContent = counted(found.length, "example")
    + (groups ? ` of ${counted(total, "string")}` : "")
    + (head.sampled ? " in the sample" : "")
    + (total > limit ? `; the first ${number(limit)} are shown.` : ".");
  byId("more").hidden = total <= limit;
  byId("export").disabled = !found.length;
  byId("copy").textContent = "Copy link";
}

// Returns whether the list changed. It stays as it is under an open document, and so does the focus.
function draw(hash) {
  view = new URLSearchParams(hash.slice(PREFIX.length));
  const opened = view.get("sentence");
  view.delete("sentence");
  const isNew = drawn !== String(view);
  if (isNew) {
    const selection = select(view);
    [drawn, found, limit] = [String(view), selection.found, FIRST_ROWS];
    drawControls(selection.counts);
    drawList();
  }
  showDocument(opened && sentences.get(Number(opened)));
  return isNew;
}

function arrive() {
  byId("names-title").focus({ preventScroll: true });
  byId("names").scrollIntoView();
}

function follow() {
  if (!location.hash.startsWith(PREFIX)) draw(location.hash && view ? PREFIX + drawn : OPENING);
  else if (draw(location.hash)) arrive();
}

function go(hash, isStep) {
  draw(hash);
  history[isStep ? "pushState" : "replaceState"](null, "", hash);
}

function change({ target }) {
  const value = target.type === "checkbox" ? (target.checked ? "string" : "") : target.value;
  go(address(view, { [target.name]: value }), target.type !== "search");
}

byId("controls").addEventListener("input", (event) => event.isComposing || change(event));
byId("controls").addEventListener("compositionend", change);
byId("export").addEventListener("click", () => download(found));
byId("close").addEventListener("click", () => byId("document").close());
byId("document").addEventListener("close", ({ target }) => {
  const isNamed = new URLSearchParams(location.hash.slice(PREFIX.length)).has("sentence");
  if (isNamed && !target.open) history.replaceState(null, "", address(view));
});
byId("more").addEventListener("click", () => {
  const first = limit;
  limit += MORE_ROWS;
  drawList();
  byId("list").querySelectorAll(".spot, .group")[first].querySelector("a").focus();
});
byId("copy").addEventListener("click", async ({ target }) => {
  go(address(view), false);
  try {
    await navigator.clipboard.writeText(location.href);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Copy the address bar";
  }
});
// A figure's link should lead to the list even when that already shows its view.
addEventListener("click", ({ target }) => {
  const link = target.closest(`a[href^="${PREFIX}"]`);
  if (link && !link.closest("#names")) setTimeout(arrive);
});
addEventListener("hashchange", follow);
follow();
