"use strict";
const byId = (id) => document.getElementById(id);
const { header, labels, say } = JSON.parse(byId("study").textContent);
const person = byId("person");
const items = [...document.querySelectorAll("fieldset")].map((item) => ({
  boxes: [...item.querySelectorAll("[type=checkbox]")],
  reason: item.querySelector("[type=text]"),
}));
const home = `nermend-study/${header.study}/`;
const place = home + header.page;

const answers = () =>
  items.map(({ boxes, reason }) => ({
    labels: labels.filter((_, at) => boxes[at].checked),
    reason: reason.value,
  }));

function tell(sentence, values = {}) {
  const text = sentence.replace(/\{(\w+)\}/g, (_, name) => values[name]);
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("status").classList.toggle("news", sentence !== say.progress);
}

function tellProgress() {
  const done = answers().filter((answer) => answer.labels.length).length;
  tell(say.progress, { done, total: items.length });
}

// A browser may forbid storage, as some do for local files.
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    byId("kept").textContent = say.not_kept;
    document.querySelector("header").append(byId("kept"));
  }
}

function save() {
  const state = JSON.stringify({ person: person.value, answers: answers() });
  withStorage((storage) => storage.setItem(place, state));
  tellProgress();
}

function restore() {
  withStorage((storage) => {
    const state = JSON.parse(storage.getItem(place));
    document.forms[0].reset(); // another page may have cleared this one
    if (!state) return;
    person.value = state.person;
    state.answers.forEach((answer, number) => {
      items[number].boxes.forEach((box, at) => (box.checked = answer.labels.includes(labels[at])));
      items[number].reason.value = answer.reason;
    });
  });
  tellProgress();
}

function download() {
  const { format, format_version, study, page } = header;
  const given = { person: person.value.trim(), answers: answers() };
  const sheet = { format, format_version, study, page, ...given };
  const open = sheet.answers.findIndex((answer) => !answer.labels.length);
  if (open >= 0) {
    items[open].boxes[0].focus();
    return tell(say.unanswered, { number: open + 1 });
  }
  if (!sheet.person) {
    person.focus();
    return tell(say.nameless);
  }
  const link = document.createElement("a");
  const who = [...sheet.person.replace(/[^\p{L}\p{N}]+/gu, "_")].slice(0, 30).join("");
  const file = new Blob([JSON.stringify(sheet, null, 1), "\n"], { type: "application/json" });
  link.download = `answers-${study.slice(0, 6)}-${page}-${who}.json`;
  link.href = URL.createObjectURL(file);
  link.click();
  tell(say.downloaded);
}

function clear() {
  if (!confirm(say.confirm)) return;
  document.forms[0].reset();
  withStorage((storage) => {
    for (const key of Object.keys(storage)) if (key.startsWith(home)) storage.removeItem(key);
  });
  tellProgress();
  items[0].boxes[0].focus();
}

document.forms[0].addEventListener("input", save);
byId("download").addEventListener("click", download);
byId("clear").addEventListener("click", clear);
addEventListener("storage", (event) => event.key === place && restore());
addEventListener("pageshow", (event) => event.persisted && restore());
restore();
