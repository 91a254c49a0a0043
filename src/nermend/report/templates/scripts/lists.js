// The two ways to list spots: one by one, and by string.
const NOTED = {
  familiarity: ["unseen", "seen_other_type"],
  pattern: ["right_elsewhere"],
  why: ["word_overrode_context", "context_overrode_word"],
};

const classOf = (spot) => marksOn(spot, "class").find((mark) => mark.value !== "errors");

function isRight(spot, source) {
  return source.facet === "class" ? !has(spot, "class", "errors") : has(spot, source.facet, "right");
}

// What a rival does at a spot, in the most exact of its marks.
const OUTCOMES = ["fixed", "broke", "spurious_dropped", "spurious_added", "other_error", "right", "wrong"];
const outcomeOf = (spot, rival) => OUTCOMES.find((value) => has(spot, rival.facet, value));
const CHANGES = {
  broke: ["worse", "Broken by"],
  spurious_added: ["worse", "Spurious, added by"],
  fixed: ["better", "Fixed by"],
  spurious_dropped: ["better", "Dropped by"],
};

// The first tagger's class, and who changes it. What another breaks is not headed "Correct".
function headingsOf(spot, view) {
  const isCompared = rivals.some((rival) => rival.facet !== "repair");
  const changes = Object.entries(CHANGES).flatMap(([outcome, [className, verb]]) => {
    const all = rivals.filter((rival) => outcomeOf(spot, rival) === outcome);
    const named = all.length > 2 ? all.filter((rival) => view.has(rival.facet)) : all;
    const rest = all.length - named.length;
    const names = [...named.map((rival) => rival.brief), rest && `${rest} ${named.length ? "more" : "others"}`];
    return all.length ? element("b", { className }, `${verb} ${names.filter(Boolean).join(" and ")}`) : [];
  });
  const kind = classOf(spot);
  if (!kind || (kind.value === "correct" && changes.length)) return changes;
  return [element("b", { className: kind.value }, kind.title, isCompared && ` in ${sources[1].brief}`), ...changes];
}

function spotRow(spot, view) {
  const { sentence } = spot;
  const [before, after] = surroundings(spot);
  const notes = spot.marks.map((n) => marks[n]).filter((m) => NOTED[m.facet]?.includes(m.value));
  const versions = sources.map((source, at) => {
    if (!sentence.names[at]) return null;
    const chips = over(sentence.names[at], spot).map((name) => nameChip(sentence.text, name));
    return versionRow(source, isRight(spot, source), orNone(chips));
  });
  const evidence = over(sentence.changes, spot).map(([, , title, facts]) =>
    element("details", {}, element("summary", {}, title),
      element("ul", {}, facts.map((fact) => element("li", {}, fact)))));
  const opener = { className: "open", href: address(view, { sentence: sentence.index }) };
  return element("li", { className: "spot" },
    element("div", {},
      element("p", { className: "about" },
        headingsOf(spot, view),
        spot.line && span("line", `line ${spot.line}`),
        element("a", opener, sentence.article.isRun ? "Open context" : "Open document"),
        notes.map((mark) => span("note", mark.title))),
      element("p", { className: "context", ...QUOTED }, before, element("mark", {}, spot.text), after),
      evidence),
    span("versions", versions));
}

function groupsOf(found) {
  const groups = new Map();
  for (const spot of found) (groups.get(spot.text) ?? groups.set(spot.text, []).get(spot.text)).push(spot);
  return [...groups.values()].sort((a, b) => b.length - a.length);
}

// The types that one tagging has over some spots.
function tallied(group, source) {
  const counts = new Map();
  for (const spot of group) {
    const names = spot.sentence.names[source];
    const isOwn = ([from, to]) => from === spot.from && to === spot.to;
    const near = over(names ?? [], spot);
    const types = (near.some(isOwn) ? near.filter(isOwn) : near).map((name) => head.labels[name[2]]);
    const title = !names ? "not tried" : !near.length ? "no name"
      : types.join(" + ") + (near.some(isOwn) ? "" : " with other boundaries");
    counts.set(title, (counts.get(title) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).map(([title, n]) => `${title}\u00a0×${n}`).join(", ");
}

function groupTable(groups, view) {
  const text = { className: "text" };
  const rows = groups.map((group) => {
    const href = address(view, { string: group[0].text, group: "" });
    return element("tr", { className: "group" },
      element("th", { className: "string" }, element("a", { href, ...QUOTED }, group[0].text)),
      element("td", { className: "key" }, number(group.length)),
      sources.map((_, source) => element("td", text, tallied(group, source))));
  });
  const titles = { gold: "Gold", tagger: "Tagged as", repair: "After repair" };
  const headings = element("tr", {}, element("th", {}, "String"), element("th", {}, "Examples"),
    sources.map(({ title, brief }) =>
      element("th", { ...text, title }, Object.hasOwn(titles, title) ? titles[title] : breakable(brief))));
  return element("table", {}, element("thead", {}, headings), element("tbody", {}, rows));
}
