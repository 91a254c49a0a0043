// A whole document, with the taggings stacked wherever they differ.

// Stretches of a sentence in which names overlap, each with every tagging's names there.
function stretches({ names }) {
  const all = names.flatMap((own, source) => (own ?? []).map((name) => ({ name, source })));
  const found = [];
  for (const { name, source } of all.sort((a, b) => a.name[0] - b.name[0])) {
    if (!found.length || name[0] >= found.at(-1).to) {
      found.push({ from: name[0], to: 0, names: names.map((own) => own && []) });
    }
    const last = found.at(-1);
    last.to = Math.max(last.to, name[1]);
    last.names[source].push(name);
  }
  return found;
}

// The words of a stretch with their names. One that is inside or across another comes after them.
function marked(text, { from, to }, names) {
  const parts = [];
  const nested = [];
  let at = from;
  for (const name of [...names].sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (name[0] < at) {
      nested.push(" ⊃ ", nameChip(text, name));
    } else {
      parts.push(text.slice(at, name[0]), nameChip(text, name));
      at = name[1];
    }
  }
  return [...parts, text.slice(at, to), ...nested];
}

// Under review, the taggings are stacked only at the suspect's place, and the rest is the gold.
function sentenceRow(sentence, doubted) {
  const { text } = sentence;
  const parts = [];
  let at = 0;
  for (const stretch of stretches(sentence)) {
    const agree = stretch.names.map((own) => !own || String(own) === String(stretch.names[0]));
    const rows = () => stretch.names.map((own, source) =>
      own && versionRow(sources[source], agree[source], marked(text, stretch, own)));
    const isDoubted = doubted?.sentence === sentence && stretch.from < doubted.to && doubted.from < stretch.to;
    const isPlain = agree.every(Boolean) || (doubted && !isDoubted);
    const shown = isPlain ? marked(text, stretch, stretch.names[0]) : span("versions", rows());
    parts.push(text.slice(at, stretch.from), isDoubted ? span("doubted", shown) : shown);
    at = stretch.to;
  }
  return element("li", {},
    span("line", String(sentence.line ?? "")), element("p", QUOTED, parts, text.slice(at)));
}

function showDocument(sentence, doubted) {
  const dialog = byId("document");
  if (!sentence) return dialog.close();
  const { article } = sentence;
  const rows = article.sentences.map((each) => sentenceRow(each, doubted));
  const current = rows[article.sentences.indexOf(sentence)];
  current.ariaCurrent = "true";
  const size = counted(rows.length, "sentence");
  byId("document-title").textContent = article.isRun ? `A run of ${size}` : `The whole document: ${size}`;
  byId("sentences").replaceChildren(...rows);
  if (!dialog.open) dialog.showModal();
  byId("sentences").focus();
  (current.querySelector(".doubted") ?? current).scrollIntoView({ block: "center" });
}
