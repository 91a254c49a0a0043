// The suspects, and what has been decided about each. Here, positions are tokens.
const typeTitles = new Map(audit.types);
const extentOf = (entities) => ({
  start: Math.min(...entities.map((each) => each.start)),
  end: Math.max(...entities.map((each) => each.end)),
});
const overlap = (a, b) => a.start < b.end && b.start < a.end;
const inOrder = (entities) => entities.toSorted((a, b) => a.start - b.start || a.end - b.end);
const spelt = (entities) => JSON.stringify(inOrder(entities).map(({ start, end, label }) => [start, end, label]));
const wordsOf = ({ text, starts, ends }, { start, end }) => text.slice(starts[start], ends[end - 1]);

const suspects = audit.suspects.map(([index, line, gold, suggested, reasons], at) => {
  const sentence = audit.sentences[index];
  const { start, end } = extentOf([...gold, ...suggested]);
  const suspect = {
    rank: at + 1, id: `${index}:${start}:${end}`, index, line, sentence, start, end, gold, suggested, reasons,
    from: sentence.starts[start], to: sentence.ends[end - 1], text: wordsOf(sentence, { start, end }),
  };
  (sentence.suspects ??= []).push(suspect);
  return suspect;
});
const repeatsOf = (suspect) => suspects.filter((other) => other !== suspect && other.text === suspect.text);

let decisions = new Map();
const undoable = [];

const rejection = ({ start, end, gold, suggested }) =>
  ({ start, end, decision: "reject", was: gold, entities: suggested });

// These entities replace the suspect's gold, and any other that they run into.
function acceptance(suspect, entities) {
  const isOwn = (old) => suspect.gold.some((each) => spelt([each]) === spelt([old]));
  const taken = suspect.sentence.entities.filter((old) => !isOwn(old) && entities.some((each) => overlap(each, old)));
  const was = inOrder([...suspect.gold, ...taken]);
  if (spelt(was) === spelt(entities)) return rejection(suspect);
  return { ...extentOf([...was, ...entities]), decision: "accept", was, entities: inOrder(entities) };
}

// The other suspect, if any, whose decision is on some of the same words.
const obstacle = (suspect, wanted, made = decisions) =>
  suspect.sentence.suspects.find((other) => other !== suspect && made.has(other) && overlap(made.get(other), wanted));

// Where --map merges some of the gold file's types, a new entity has to say which of them it has.
const merged = new Map(audit.merged);
const vague = ({ decision, was, entities }) => decision === "accept" && entities.find((each) =>
  merged.has(each.label) && was.filter((old) => old.label === each.label && overlap(old, each)).length !== 1);

// A suspect's entities, on the same words at another. Null if the words or their tokens differ there.
function carried(entities, suspect, other) {
  const by = other.start - suspect.start;
  const moved = entities.map((each) => ({ ...each, start: each.start + by, end: each.end + by }));
  const [here, there] = [[suspect, ...entities], [other, ...moved]].map(extentOf);
  if (there.start < 0 || there.end > other.sentence.starts.length) return null;
  const isAlike = (a, b) => wordsOf(suspect.sentence, a) === wordsOf(other.sentence, b);
  return isAlike(here, there) && entities.every((each, at) => isAlike(each, moved[at])) ? moved : null;
}

// What accepting these entities decides, for a suspect and some repeats. It leaves out any that it cannot.
function planFor(suspect, entities, repeats) {
  const [plan, made] = [new Map(), new Map(decisions)];
  for (const each of [suspect, ...repeats]) {
    const own = carried(entities, suspect, each);
    const wanted = own && acceptance(each, own);
    if (!wanted || vague(wanted) || obstacle(each, wanted, made)) continue;
    for (const map of [plan, made]) map.set(each, wanted);
  }
  return plan;
}

// Reports on the same gold share a store, so it may hold suspects that this page does not list.
const STORE = `nermend decisions 1 ${audit.gold}`;
let isStored = true;

// Chromium sometimes loses a local file's localStorage over a reload, so the tab keeps a copy too.
// Of a suspect's two entries the later counts, and one without a decision says that it was cleared.
const AREAS = ["sessionStorage", "localStorage"];

function stored() {
  const all = {};
  for (const area of AREAS) {
    try {
      for (const [id, entry] of Object.entries(JSON.parse(window[area].getItem(STORE)) ?? {})) {
        if (entry.time >= (all[id]?.time ?? 0)) all[id] = entry;
      }
    } catch {
      // What cannot be read holds no decisions. Writing finds out whether any can be kept.
    }
  }
  return all;
}

function store(changed) {
  const all = stored();
  for (const suspect of changed) {
    all[suspect.id] = { ...decisions.get(suspect), time: Math.max(Date.now(), (all[suspect.id]?.time ?? 0) + 1) };
  }
  // In a fixed order, so that two tabs do not keep telling each other of a change.
  const text = JSON.stringify(Object.fromEntries(Object.keys(all).sort().map((id) => [id, all[id]])));
  try {
    for (const area of AREAS) window[area].setItem(STORE, text);
  } catch {
    isStored = false;
  }
}

function restore() {
  store([]); // to find out now whether that is possible
  const all = stored();
  decisions = new Map();
  for (const suspect of suspects) {
    const { decision, entities } = all[suspect.id] ?? {};
    const fits = (each) => typeTitles.has(each?.label)
      && each.start >= 0 && each.start < each.end && each.end <= suspect.sentence.starts.length;
    if (!Array.isArray(entities) || (decision === "accept" && !entities.every(fits))) continue;
    const wanted = decision === "accept" ? acceptance(suspect, entities) : rejection(suspect);
    if (!obstacle(suspect, wanted)) decisions.set(suspect, wanted);
  }
}

// A plan gives each of its suspects a decision, or undefined to take one back.
function enact(plan) {
  for (const [suspect, wanted] of plan) {
    if (wanted) decisions.set(suspect, wanted);
    else decisions.delete(suspect);
  }
  store(plan.keys());
}

function decide(plan) {
  undoable.push(new Map([...plan.keys()].map((suspect) => [suspect, decisions.get(suspect)])));
  enact(plan);
}

function decisionsFile() {
  const rows = [...decisions].map(([{ index, sentence }, { start, end, ...rest }]) => ({
    sentence: index, start, end, text: wordsOf(sentence, { start, end }),
    fingerprint: sentence.fingerprint, place: sentence.place, ...rest,
  }));
  rows.sort((a, b) => a.sentence - b.sentence || a.start - b.start);
  return `${JSON.stringify({ format: "nermend decisions", version: 1, decisions: rows }, null, 1)}\n`;
}
