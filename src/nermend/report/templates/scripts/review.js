// The list of suspects, and the panel in which one is decided.
const FIRST_SUSPECTS = 10;
const MORE_SUSPECTS = 50;
const REACH = head.unspaced ? 16 : 8;
const KEYS = { a: "accept", r: "reject", u: "undo", c: "clear", j: "next", k: "previous", x: "remove", n: "add", e: "every" };
let listed = 0;
// The open suspect, the entities that Accept would give it, and the one being edited. `anchor` is a
// token that was clicked, from which the next click reaches.
let reviewed, draft, active, anchor;

const chipsOf = ({ sentence }, entities) =>
  orNone(entities.map((each) => chip(wordsOf(sentence, each), typeTitles.get(each.label))));

function quoteOf(suspect) {
  const [before, after] = surroundings(suspect);
  return element("p", { className: "quote", ...QUOTED }, before, element("mark", {}, suspect.text), after);
}

function stateOf(suspect) {
  const { decision } = decisions.get(suspect) ?? {};
  return element("b", { className: decision ?? "state" }, decision ? `${decision}ed` : "undecided");
}

// The gold above the suggestion and any other decision. The one that was decided on stands out.
function readingsOf(suspect) {
  const made = decisions.get(suspect);
  const isAccepted = made?.decision === "accept";
  const isOwn = isAccepted && spelt(made.entities) !== spelt(suspect.suggested);
  const row = (title, entities, stands) => span(`version${stands ? " stands" : ""}`,
    span("source", title), span("sign", stands && "✓"),
    element("span", { className: "reading", ...QUOTED }, chipsOf(suspect, entities)));
  return span("versions",
    row("gold", made?.was ?? suspect.gold, made && !isAccepted),
    row("suggested", suspect.suggested, isAccepted && !isOwn),
    isOwn && row("yours", made.entities, true));
}

const aboutOf = (suspect, ...more) =>
  element("p", { className: "about" }, stateOf(suspect), suspect.line && span("", `line ${suspect.line}`), more);
const reasonsOf = (suspect) => suspect.reasons.map((reason) => element("li", {}, reason));

function suspectRow(suspect) {
  const link = element("a", { className: "reviewer", href: `#audit?suspect=${suspect.rank}` }, `Review suspect ${suspect.rank}`);
  return element("li", { className: "suspect" },
    element("div", {}, aboutOf(suspect, link), quoteOf(suspect), element("ul", {}, reasonsOf(suspect))),
    readingsOf(suspect));
}

function progressText() {
  const accepted = [...decisions.values()].filter((made) => made.decision === "accept").length;
  const left = suspects.length - decisions.size;
  return `${number(accepted)} accepted, ${number(decisions.size - accepted)} rejected, ${number(left)} undecided.`;
}

function drawSuspects() {
  if (!suspects.length) return;
  byId("suspects").replaceChildren(...suspects.slice(0, listed).map(suspectRow));
  byId("more-suspects").hidden = suspects.length <= listed;
  byId("progress").textContent = `${counted(suspects.length, "suspect")}: ${progressText()}`;
  byId("save").disabled = byId("applying").hidden = !decisions.size;
  for (const notice of document.querySelectorAll(".unsaved")) notice.hidden = isStored;
}

function listSuspects(count) {
  if (count === listed) return;
  listed = count;
  drawSuspects();
}

function tokenStrip() {
  const { text, starts, ends } = reviewed.sentence;
  const extent = extentOf([reviewed, ...draft]);
  const [first, last] = [Math.max(0, extent.start - REACH), Math.min(starts.length, extent.end + REACH)];
  const parts = [first ? "… " : ""];
  let holder;
  for (let at = first; at < last; at++) {
    const entity = draft.find((each) => each.start <= at && at < each.end);
    const token = element("span", { className: "token", onclick: () => pick(at) }, text.slice(starts[at], ends[at]));
    token.classList.toggle("own", reviewed.start <= at && at < reviewed.end);
    token.classList.toggle("anchor", at === anchor);
    const gap = at > first ? text.slice(ends[at - 1], starts[at]) : "";
    if (entity && entity.start < at) holder.append(gap, token);
    else parts.push(gap, entity ? (holder = span(`name${entity === active ? " active" : ""}`, token)) : token);
    if (entity?.end === at + 1) {
      holder.append(element("small", { onclick: () => edit(entity) }, typeTitles.get(entity.label)));
    }
  }
  return [...parts, last < starts.length ? " …" : ""];
}

const chosenRepeats = () => (byId("every").checked ? repeatsOf(reviewed) : []);
const rejections = () => new Map([reviewed, ...chosenRepeats()].map((each) => [each, rejection(each)])
  .filter(([each, wanted]) => !obstacle(each, wanted)));
const changesIn = (plan) => [...plan.values()].filter((made) => made?.decision === "accept").length;

function repeatRow(other, plan) {
  const made = plan.get(other);
  const effect = !made ? ["Left as it is: other words or another decision are in the way, or its type is unclear."]
    : made.decision === "reject" ? ["The gold already has this."]
      : [chipsOf(other, made.was), " becomes ", chipsOf(other, made.entities)];
  return element("li", {}, aboutOf(other), quoteOf(other), element("p", {}, effect));
}

function drawReview() {
  const wanted = acceptance(reviewed, draft);
  const [blocker, unclear] = [obstacle(reviewed, wanted), vague(wanted)];
  const taken = wanted.was.filter((each) => !reviewed.gold.includes(each));
  const [repeats, chosen] = [repeatsOf(reviewed), chosenRepeats()];
  const plan = planFor(reviewed, draft, chosen);
  byId("readings").replaceChildren(aboutOf(reviewed), readingsOf(reviewed));
  byId("reasons").replaceChildren(...reasonsOf(reviewed));
  byId("draft-title").textContent = `To be accepted${draft.length ? "" : ": no name"}`;
  Object.assign(byId("tokens"), QUOTED).replaceChildren(...tokenStrip());
  byId("type").selectedIndex = active ? 1 + [...typeTitles.keys()].indexOf(active.label) : 0;
  byId("hint").textContent = anchor !== null ? "Now click its other end, if it has more words."
    : `${draft.length > 1 ? "Click a type to edit that entity. " : ""}For other boundaries, click the first and last word.`;
  const warning = blocker ? `This overlaps your decision on suspect ${blocker.rank}, “${blocker.text}”. Clear that to decide it here.`
    : unclear ? `The gold’s file has no type ${typeTitles.get(unclear.label)}. Choose ${merged.get(unclear.label).map((own) => typeTitles.get(own)).join(" or ")}.`
      : taken.length && ["This also replaces the gold’s ", chipsOf(reviewed, taken)];
  byId("warning").hidden = !warning;
  byId("warning").replaceChildren(span("", warning));
  byId("repeating").hidden = !repeats.length;
  byId("every-text").textContent = `Decide every repeat: ${counted(repeats.length, "more suspect")} with “${reviewed.text}”`;
  byId("repeats").replaceChildren(...chosen.map((other) => repeatRow(other, plan)));
  byId("accept").textContent = chosen.length ? `Accept: ${counted(changesIn(plan), "change")}`
    : wanted.decision === "accept" ? "Accept" : "Keep the gold";
  byId("reject").textContent = chosen.length ? `Reject all ${number(rejections().size)}` : "Reject";
  const off = {
    accept: blocker || unclear, reject: !rejections().has(reviewed), remove: !active,
    clear: ![reviewed, ...chosen].some((each) => decisions.has(each)),
    undo: !undoable.length, previous: reviewed.rank === 1, next: reviewed.rank === suspects.length,
  };
  for (const [id, isOff] of Object.entries(off)) byId(id).disabled = Boolean(isOff);
}

function resetDraft() {
  const made = decisions.get(reviewed);
  draft = made?.decision === "accept" ? made.entities : reviewed.suggested;
  byId("every").checked = false;
  edit(draft[0]);
}

function showReview(suspect) {
  const last = reviewed;
  reviewed = suspect;
  byId("document").classList.toggle("reviewing", Boolean(suspect));
  byId("review").hidden = byId("turns").hidden = !suspect;
  if (!suspect) {
    if (!last) return;
    showDocument();
    for (const id of ["readings", "reasons", "repeats"]) byId(id).replaceChildren();
    return (byId("suspects").children[last.rank - 1]?.querySelector("a") ?? byId("start")).focus();
  }
  const focused = last && document.activeElement.closest("#turns button, .verdicts button");
  const shown = sentences.get(suspect.sentence.shown);
  if (!last) byId("last").textContent = progressText();
  resetDraft();
  const { from, to } = shown.text === suspect.sentence.text ? suspect : { from: 0, to: Infinity };
  showDocument(shown, { sentence: shown, from, to });
  byId("document-title").textContent = `Suspect ${number(suspect.rank)} of ${number(suspects.length)}`;
  byId("case").scrollTop = 0;
  (focused && !focused.disabled ? focused : byId("case")).focus();
}

// Editing. Entities are never changed in place, since decisions and suggestions share them.
function edit(entity, from = null) {
  [active, anchor] = [entity, from];
  drawReview();
}

const edited = () => active ?? reviewed.gold[0] ?? reviewed.suggested[0];

// Changes the active entity, or makes one where there is none. It displaces any that it runs into.
function alter(changes, from) {
  const entity = { ...edited(), ...changes };
  if (entity.start < 0 || entity.start >= entity.end || entity.end > reviewed.sentence.starts.length) return;
  draft = inOrder([...draft.filter((each) => each !== active && !overlap(each, entity)), entity]);
  edit(entity, from);
}

function pick(at) {
  if (anchor === null) alter({ start: at, end: at + 1 }, at);
  else alter({ start: Math.min(anchor, at), end: Math.max(anchor, at) + 1 });
}

const move = (edge, by) => alter({ [edge]: edited()[edge] + by });

function remove() {
  draft = draft.filter((each) => each !== active);
  edit(draft[0]);
}

// A new entity starts on a free token: of the suspect's if there is one, or else beside them.
function add() {
  const { start, end } = extentOf([reviewed, ...draft]);
  const at = [...Array.from({ length: end - start + 1 }, (_, by) => start + by), start - 1].find((at) =>
    at in reviewed.sentence.starts && !draft.some((each) => overlap(each, { start: at, end: at + 1 })));
  if (at === undefined) return;
  active = { ...edited() }; // a copy, so that the draft keeps the one that it has
  alter({ start: at, end: at + 1 });
}

function chooseType(number) {
  if (number) alter({ label: [...typeTitles.keys()][number - 1] });
  else remove();
}

// Deciding. Moving between suspects is no step for Back, which closes the review.
const turnTo = (suspect) => go(address(view, { suspect: suspect.rank }, "audit"), !reviewed);

function settle(message, suspect) {
  drawSuspects();
  byId("last").textContent = message;
  if (suspect === reviewed) resetDraft();
  else turnTo(suspect);
}

const isOpen = (suspect) => !decisions.has(suspect) && !obstacle(suspect, suspect);

function conclude(plan) {
  decide(plan);
  const changes = changesIn(plan);
  const verb = changes ? "Changed" : "Kept the gold’s";
  const places = changes || plan.size;
  const next = [...suspects.slice(reviewed.rank), ...suspects].find(isOpen);
  settle(`${verb} “${reviewed.text}”${places > 1 ? ` in ${number(places)} places` : ""}.`
    + (next ? "" : " That was the last: close this, and download your decisions."), next ?? reviewed);
}

const actions = {
  start: () => turnTo(suspects.find(isOpen) ?? suspects[0]),
  save: () => download(byId("save").dataset.name, "application/json", decisionsFile()),
  "more-suspects": () => {
    const first = listed;
    go(address(view, { suspects: listed + MORE_SUSPECTS }, "audit"), true);
    byId("suspects").children[first].querySelector("a").focus();
  },
  previous: () => turnTo(suspects[reviewed.rank - 2]),
  next: () => turnTo(suspects[reviewed.rank]),
  accept: () => conclude(planFor(reviewed, draft, chosenRepeats())),
  reject: () => conclude(rejections()),
  clear: () => {
    decide(new Map([reviewed, ...chosenRepeats()].map((each) => [each, undefined])));
    settle(`Cleared “${reviewed.text}”.`, reviewed);
  },
  undo: () => {
    const plan = undoable.pop();
    const [suspect] = plan.keys();
    enact(plan);
    settle(`Undid the decision on “${suspect.text}”.`, suspect);
  },
  remove,
  add,
  every: () => {
    drawReview();
    byId("repeats").firstChild?.scrollIntoView({ block: "center" });
  },
};

function press(event) {
  if (!reviewed || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const by = { arrowleft: -1, arrowright: 1 }[key];
  if (event.target.matches("select") && key.length > 1) return; // a menu keeps its arrows and Enter
  if (by) move(event.shiftKey ? "start" : "end", by);
  else if (key === "t") chooseType(1 + (byId("type").selectedIndex % typeTitles.size));
  else if (key === "s") edit(draft[(draft.indexOf(active) + 1) % draft.length]);
  else if (!Object.hasOwn(KEYS, key)) return;
  // A key that is held down must not decide suspects unseen.
  else if (!event.repeat) byId(KEYS[key]).click();
  event.preventDefault();
}

if (suspects.length) {
  restore();
  byId("type").append(new Option("no name"), ...[...typeTitles.values()].map((title) => new Option(title)));
  byId("type").addEventListener("change", ({ target }) => chooseType(target.selectedIndex));
  for (const [id, action] of Object.entries(actions)) {
    // The second click of a double click would fall on the next suspect.
    const isFinal = id === "accept" || id === "reject";
    byId(id).addEventListener("click", ({ detail }) => (isFinal && detail > 1) || action());
  }
  for (const button of document.querySelectorAll("[data-edge]")) {
    button.addEventListener("click", () => move(button.dataset.edge, Number(button.dataset.by)));
  }
  addEventListener("keydown", press);
  addEventListener("storage", ({ key }) => {
    if (key !== STORE || !isStored) return; // another tab has decided something
    undoable.length = 0;
    restore();
    drawSuspects();
    if (reviewed) drawReview();
  });
}
