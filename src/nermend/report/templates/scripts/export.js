// The selection as a CSV file, by the rules of formats/tables.py: no cell can run as a formula.
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${/^\s*[=+\-@]/.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

function described(sentence, names) {
  const parts = names.map(([from, to, label]) => `[${sentence.text.slice(from, to)}]${head.labels[label]}`);
  return parts.join(" ") || "no name";
}

function csvOf(found) {
  const covered = new Set(["type", "tagged", ...sources.map((source) => source.facet)]);
  const others = [...facets.keys()].filter((key) => !covered.has(key));
  const headings = [
    "document", "sentence", "line", "start", "end", "text", "class",
    ...sources.map((source) => source.title), ...rivals.map((rival) => `${rival.title} outcome`),
    "context", ...others,
  ];
  const rows = found.map((spot) => {
    const { sentence } = spot;
    const [before, after] = surroundings(spot);
    return [
      sentence.article.number, sentence.index, spot.line, spot.start, spot.end, spot.text,
      classOf(spot)?.value,
      ...sentence.names.map((names) => names && described(sentence, over(names, spot))),
      ...rivals.map((rival) => outcomeOf(spot, rival)),
      `${before}«${spot.text}»${after}`,
      // A spreadsheet would take "2-4" for a date, and leaves its title alone.
      ...others.map((key) => marksOn(spot, key).map((mark) => mark.title).join("; ")),
    ];
  });
  return `\ufeff${[headings, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}
