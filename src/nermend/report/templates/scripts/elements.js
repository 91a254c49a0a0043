// Building the page's elements. Users' text only ever becomes text nodes and attribute values.
const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const QUOTED = head.unspaced ? { dir: "auto", lang: "zh" } : { dir: "auto" };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

const span = (className, ...children) => element("span", { className }, children);

// A file's name may break after its punctuation, so that it need not break inside a word.
const breakable = (text) => text.split(/(?<=_)|(?<=[./:])(?=\p{L})/u)
  .flatMap((part, at) => (at ? [element("wbr"), part] : part));

const chip = (words, type) => span("name", element("bdi", {}, words), element("small", {}, type));
const nameChip = (text, [from, to, label]) => chip(text.slice(from, to), head.labels[label]);
const orNone = (chips) => (chips.length ? chips : element("span", { className: "none", lang: "en" }, "no name"));

// One line of a table that sets gold, taggers and repair above each other.
function versionRow(source, isRight, content) {
  const isGold = source === sources[0];
  const sign = isGold ? "" : isRight ? "✓" : "✗";
  return span(
    `version ${isGold ? "gold" : isRight ? "right" : "wrong"}`,
    element("span", { className: "source", title: source.title }, breakable(source.brief)),
    element("span", { className: "sign", role: sign ? "img" : null, ariaLabel: sign ? (isRight ? "right" : "wrong") : null }, sign),
    element("span", { className: "reading", ...QUOTED }, content),
  );
}

// The text before and after a spot, cut at a space or at least between whole characters.
function surroundings({ sentence: { text }, from, to }) {
  const reach = head.unspaced ? 40 : 110;
  const before = text.slice(Math.max(0, from - reach), from);
  const after = text.slice(to, to + reach);
  const [start, end] = head.unspaced
    ? [/^[\udc00-\udfff]/, /[\ud800-\udbff]$/]
    : [/^(\S{0,30} |[\udc00-\udfff])/, /( \S{0,30}|[\ud800-\udbff])$/];
  return [
    from > reach ? `… ${before.replace(start, "")}` : before,
    to + reach < text.length ? `${after.replace(end, "")} …` : after,
  ];
}

// The settings that say what is open and how much is listed. All others choose the examples.
const OPENED = ["sentence", "suspect"];
const SHOWN = [...OPENED, "rows", "suspects"];

// The address of a view, with some of its settings changed. An empty value removes one.
function address(view, changes = {}, section = "names") {
  const next = new URLSearchParams(view);
  for (const [key, value] of Object.entries(changes)) {
    if (!SHOWN.includes(key)) next.delete("rows");
    if (value === "") next.delete(key);
    else next.set(key, value);
  }
  return `#${section}?${next}`;
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type: `${type};charset=utf-8` }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
