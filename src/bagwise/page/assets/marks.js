// The user's marks. They are kept as sheet rows, so they outlive this page and its numbering.

const MARKS_KEY = `bagwise-marks-${catalogue.key}`;
const MARK_COLUMNS = {
  audio: ["file", "start", "end"],
  images: ["file", "region"],
  features: ["bag", "instance"],
}[kind];

let marks = new Map();
let marksAreSafe = true;

function loadMarks() {
  try {
    marks = new Map(JSON.parse(localStorage.getItem(MARKS_KEY)));
  } catch {
    // Storage is switched off: marks last until the page closes, which then asks first.
  }
  showMarks();
}

function saveMarks() {
  try {
    localStorage.setItem(MARKS_KEY, JSON.stringify([...marks]));
  } catch {
    marksAreSafe = !marks.size;
  }
  showMarks();
}

/** What a mark is about: the sheet's cells, then the tag. Without a part, it is the whole bag. */
function markKey(bag, part, tag) {
  const place =
    part === null
      ? MARK_COLUMNS.slice(1).fill("")
      : isAudio
        ? [starts[part], ends[part]]
        : [idOf(part)];
  return JSON.stringify([names[bag], ...place, tags[tag]]);
}

function toggleMark(key, verdict) {
  if (marks.get(key) === verdict) marks.delete(key);
  else marks.set(key, verdict);
  saveMarks();
}

const isMarked = ({ mark, verdict }) => marks.get(mark) === verdict;

function markButtons(bag, part, tag) {
  const mark = markKey(bag, part, tag);
  const where = [titleOf(bag), part !== null && partName(part)].filter(Boolean).join(", ");
  const button = (verdict, says, key) =>
    el(
      `button.mark.${verdict}`,
      {
        "data-mark": mark,
        "data-verdict": verdict,
        "aria-pressed": String(isMarked({ mark, verdict })),
        "aria-label": `${tags[tag]} ${says} to ${where}`,
        title: `“${tags[tag]}” ${says} (${key})`,
        onclick: () => toggleMark(mark, verdict),
      },
      icon(verdict),
    );
  return el(
    ".marks",
    null,
    button("right", "applies", "Y"),
    button("wrong", "does not apply", "N"),
  );
}

function showMarks() {
  for (const button of document.querySelectorAll("[data-mark]")) {
    button.setAttribute("aria-pressed", isMarked(button.dataset));
  }
  byId("download").hidden = !marks.size;
  byId("download").textContent = `Download ${count(marks.size, "mark")}`;
}

/** Quoted, and behind an apostrophe where a spreadsheet would take it for a formula. */
function csvCell(value) {
  if (typeof value === "number" || value === "") return value;
  return `"${value.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
}

function downloadMarks() {
  const rows = [...marks].map(([key, verdict]) => {
    const cells = JSON.parse(key);
    const tag = cells.pop();
    return [...cells, ...(verdict === "right" ? [tag, ""] : ["", tag])].map(csvCell);
  });
  const lines = [[...MARK_COLUMNS, "tags", "absent"], ...rows].map((row) => `${row.join(",")}\r\n`);
  const url = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  el("a", { href: url, download: "marks.csv" }).click();
  marksAreSafe = true;
}

byId("download").addEventListener("click", downloadMarks);
addEventListener("storage", loadMarks);
addEventListener("beforeunload", (event) => marksAreSafe || event.preventDefault());
