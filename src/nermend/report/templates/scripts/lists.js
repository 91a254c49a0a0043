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

function spotRow(spot, view) {
  const { sentence } = spot;
  const [before, after] = surroundings(spot);
  const kind = classOf(spot);
  const notes = spot.marks.map((n) => marks[n]).filter((m) => NOTED[m.facet]?.includes(m.value));
  const versions = sources.map((source, at) => {
    if (!sentence.names[at]) return null;
    const chips = over(sentence.names[at], spot).map((name) => nameChip(sentence.text, name));
    const none = element("span", { className: "none", lang: "en" }, "no name");
    return versionRow(source, isRight(spot, source), chips.length ? chips : none);
  });
  const evidence = over(sentence.changes, spot).map(([, , title, facts]) =>
    element("details", {}, element("summary", {}, title),
      element("ul", {}, facts.map((fact) => element("li", {}, fact)))));
  const opener = { className: "open", href: address(view, { sentence: sentence.index }) };
  return element("li", { className: "spot" },
    element("div", {},
      element("p", { className: "about" },
        kind && element("b", { className: kind.value }, kind.title),
        spot.line && span("line", `line ${spot.line}`),
        element("a", opener, head.runs ? "Open context" : "Open document"),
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

function tallied(group, facet) {
  const counts = new Map();
  for (const { title } of group.flatMap((spot) => marksOn(spot, facet))) {
    counts.set(title, (counts.get(title) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).map(([title, n]) => `${title}\u00a0×${n}`).join(", ");
}

function groupTable(groups, view) {
  const text = { className: "text" };
  const isRepaired = facets.has("repair");
  const rows = groups.map((group) => {
    const href = address(view, { string: group[0].text, group: "" });
    const mended = group.filter((spot) => has(spot, "repair", "better")).length;
    return element("tr", { className: "group" },
      element("th", {}, element("a", { href, ...QUOTED }, group[0].text)),
      element("td", { className: "key" }, number(group.length)),
      element("td", text, tallied(group, "gold")),
      element("td", text, tallied(group, "tagged")),
      isRepaired && element("td", {}, number(mended)));
  });
  const headings = element("tr", {},
    element("th", {}, "String"), element("th", {}, "Examples"), element("th", text, "Gold"),
    element("th", text, "Tagged as"), isRepaired && element("th", {}, "Repair mends"));
  return element("table", {}, element("thead", {}, headings), element("tbody", {}, rows));
}
