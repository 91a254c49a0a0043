// Building the page's elements. Users' text only ever becomes text nodes and attribute values.
const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const QUOTED = head.unspaced ? { dir: "auto", lang: "zh" } : { dir: "auto" };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(2)) if (child) made.append(child);
  return made;
}

const span = (className, ...children) => element("span", { className }, children);

function nameChip(text, [from, to, label]) {
  const words = element("bdi", {}, text.slice(from, to));
  return span("name", words, element("small", {}, head.labels[label]));
}

// One line of a table that sets gold, taggers and repair above each other.
function versionRow(source, isRight, content) {
  const isGold = source === sources[0];
  const sign = isGold ? "" : isRight ? "✓" : "✗";
  return span(
    `version ${isGold ? "gold" : isRight ? "right" : "wrong"}`,
    element("span", { className: "source", title: source.title }, source.title),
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

// The address of a view, with some of its settings changed. An empty value removes one.
function address(view, changes = {}) {
  const next = new URLSearchParams(view);
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") next.delete(key);
    else next.set(key, value);
  }
  return `#names?${next}`;
}
