// Unpacks what payload.py wrote, and picks spots out of it.
const [head, packed, audit] = JSON.parse(document.getElementById("data").textContent);
const sources = head.sources.map(([facet, title, brief]) => ({ facet, title, brief }));
// Repair and the taggers after the first. Their facets say what they do to the first's output.
const rivals = sources.slice(2);

// Marks are numbered through the facets, in order.
const marks = [];
const facets = new Map(head.facets.map(([key, title, values]) => {
  const own = values.map(([value, name]) => ({ facet: key, value, title: name }));
  for (const mark of own) mark.number = marks.push(mark) - 1;
  return [key, { key, title, marks: new Map(own.map((mark) => [mark.value, mark])) }];
}));

const sentences = new Map();
const spots = [];
for (const [number, first, isRun, rows] of packed) {
  const article = { number, isRun, sentences: [] };
  rows.forEach(([text, line, taggings, own, changes], at) => {
    // A tagging is 0 where it equals the gold, and null where there is none.
    const names = taggings.map((each) => (each === 0 ? taggings[0] : each));
    const sentence = { index: first + at, article, text, line, names, changes };
    article.sentences.push(sentence);
    sentences.set(sentence.index, sentence);
    for (const [from, to, start, end, line, marks] of own) {
      spots.push({ sentence, from, to, start, end, line, marks, text: text.slice(from, to) });
    }
  });
}

const markOf = (facet, value) => facets.get(facet)?.marks.get(value);
const has = (spot, facet, value) => spot.marks.includes(markOf(facet, value)?.number);
const marksOn = (spot, facet) => spot.marks.map((n) => marks[n]).filter((m) => m.facet === facet);
const over = (items, { from, to }) => items.filter(([start, end]) => start < to && from < end);

// Searching ignores case and width, and spaces in a script that has none.
function folded(text) {
  const plain = text.normalize("NFKC").toLowerCase();
  return head.unspaced ? plain.replace(/\s+/g, "") : plain;
}

// The list opens on the first tagger's errors, which would hide all that a rival breaks. So the
// first choice in a rival's menu takes that filter away.
const liftsErrors = (view, key) => view.get("class") === "errors"
  && rivals.some(({ facet }) => facet === key) && !rivals.some(({ facet }) => view.has(facet));

// The spots of a view, and for each mark how many there would be if it were chosen for its facet.
function select(view) {
  const wanted = [...view].filter(([key]) => facets.has(key))
    .map(([key, value]) => [key, markOf(key, value)?.number]);
  const query = folded((view.get("q") ?? "").trim());
  const string = view.get("string");
  const inSentences = view.get("in") === "sentences";
  const lifting = new Set([...facets.keys()].filter((key) => liftsErrors(view, key)));
  const found = [];
  const counts = new Uint32Array(marks.length);
  for (const spot of spots) {
    if (string !== null && spot.text !== string) continue;
    const searched = inSentences ? spot.sentence : spot;
    if (query && !(searched.folded ??= folded(searched.text)).includes(query)) continue;
    const failed = wanted.filter(([, number]) => !spot.marks.includes(number));
    if (failed.length > 1) continue;
    if (!failed.length) found.push(spot);
    for (const number of spot.marks) {
      const { facet } = marks[number];
      const unmet = failed[0]?.[0] ?? facet;
      if (unmet === facet || (unmet === "class" && lifting.has(facet))) counts[number]++;
    }
  }
  return { found, counts };
}
