// The error browser, and the history. The address is #section?settings and holds the whole view, so
// links, reloading and Back all work. Each entry of the history knows the address under it.
const OPENING = "class=errors";
const PAUSE = 1000;
const LONGEST_WAIT = 2000;
const FIRST_ROWS = 20;
const MORE_ROWS = 100;
const controls = [...byId("controls").querySelectorAll("[name]")];
let view, found, limit, drawn, current;
// When the search was last typed in, if that is the newest step; and the steps that wait for Back.
let typedAt = null;
let waiting = null;

function parsed(hash) {
  const [, section, query] = /^#?([^?]*)(?:\?(.*))?$/s.exec(hash);
  return { section, query, settings: new URLSearchParams(query ?? OPENING) };
}

const isSameView = (a, b) => String(parsed(a).settings) === String(parsed(b).settings);
const opens = (hash) => OPENED.some((key) => parsed(hash).settings.has(key));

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

// The list stays as it is under an open document, and so does the focus.
function draw(hash) {
  if (hash === current) return;
  current = hash;
  view = parsed(hash).settings;
  const [sentence, suspect, rows, listed] = SHOWN.map((key) => Number.parseInt(view.get(key), 10));
  for (const key of OPENED) view.delete(key);
  if (drawn !== String(view)) {
    const selection = select(view);
    [drawn, found, limit] = [String(view), selection.found, rows > 0 ? rows : FIRST_ROWS];
    drawControls(selection.counts);
    drawList();
  }
  listSuspects(listed > 0 ? listed : FIRST_SUSPECTS);
  showReview(suspects[suspect - 1]);
  if (!reviewed) showDocument(sentences.get(sentence));
}

function arrive(hash) {
  const title = byId(`${parsed(hash).section}-title`);
  if (!title?.matches("h2")) return;
  if (!opens(hash)) title.focus({ preventScroll: true });
  title.parentElement.scrollIntoView();
}

function resume() {
  const steps = waiting;
  waiting = null;
  for (const step of steps) record(...step);
}

// What is no step takes the place of the newest entry. If it leads to the view under that entry, as
// closing a document does, the entry is left by going back, or Back would later seem to do nothing.
function record(hash, isStep) {
  const { under } = history.state ?? {};
  if (waiting) {
    waiting.push([hash, isStep]);
  } else if (isStep) {
    const isHere = isSameView(hash, location.hash) && parsed(hash).section === parsed(location.hash).section;
    if (!isHere) history.pushState({ under: location.hash }, "", hash);
  } else if (typeof under === "string" && isSameView(hash, under)) {
    const own = (waiting = []);
    history.back();
    setTimeout(() => { // browsers forget their oldest entries
      if (waiting !== own) return;
      history.replaceState({}, "", hash);
      resume();
    }, LONGEST_WAIT);
  } else {
    history.replaceState(history.state, "", hash);
  }
}

function go(hash, isStep) {
  typedAt = null;
  record(hash, isStep);
  draw(hash);
}

// After Back, Forward or an address from outside. Only the last has no place to scroll back to.
function follow({ type }) {
  if (waiting) return type === "popstate" && resume();
  if (location.hash !== current) typedAt = null;
  const isNew = !history.state;
  if (isNew) history.replaceState({ under: current }, "");
  draw(location.hash);
  if (isNew) arrive(location.hash);
}

// A search is one step for as long as it is typed on, or a slip in it is deleted at once.
function change({ target, timeStamp }) {
  const value = target.type === "checkbox" ? (target.checked ? "string" : "") : target.value;
  const old = view.get(target.name) ?? "";
  if (value === old) return;
  const isSearch = target.type === "search";
  const goesOn = isSearch && typedAt !== null
    && (value.startsWith(old) || (old.startsWith(value) && timeStamp - typedAt < PAUSE));
  const lifted = liftsErrors(view, target.name) ? { class: "" } : {};
  go(address(view, { ...lifted, [target.name]: value }), !goesOn);
  if (isSearch && !waiting) typedAt = timeStamp;
}

function shut() {
  if (opens(current)) go(address(view, {}, parsed(current).section), false);
}

byId("controls").addEventListener("input", (event) => event.isComposing || change(event));
byId("controls").addEventListener("compositionend", change);
byId("controls").addEventListener("change", () => { typedAt = null; });
byId("export").addEventListener("click", () => download("nermend-examples.csv", "text/csv", csvOf(found)));
byId("close").addEventListener("click", shut);
byId("document").addEventListener("cancel", shut);
byId("document").addEventListener("close", ({ target }) => target.open || shut());
byId("more").addEventListener("click", () => {
  const first = limit;
  go(address(view, { rows: limit + MORE_ROWS }), true);
  byId("list").querySelectorAll(".spot, .group")[first].querySelector("a").focus();
});
byId("copy").addEventListener("click", async ({ target }) => {
  history.replaceState(history.state, "", address(view));
  try {
    await navigator.clipboard.writeText(location.href);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Copy the address bar";
  }
});
// A link to examples has a whole view. Any other link within the page keeps the one that is shown.
addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const { section, query } = parsed(link.hash);
  const isWhole = query === undefined ? drawn === OPENING : section === "names";
  const hash = isWhole ? link.hash : address(view, Object.fromEntries(new URLSearchParams(query)), section);
  go(hash, true);
  if (!opens(hash)) arrive(hash);
});
for (const heading of document.querySelectorAll("h1, h2, h2 span, h3, th, th span, dt, .fields span")) {
  for (const node of [...heading.childNodes]) if (node instanceof Text) node.replaceWith(...breakable(node.data));
}
addEventListener("popstate", follow);
addEventListener("hashchange", follow);
follow({});
