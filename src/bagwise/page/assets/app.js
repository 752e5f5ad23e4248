// Choosing the view from the address, and the keys that work everywhere.

// Each view, its tab, and the bound on each number in its address.
const VIEWS = new Map([
  ["tag", [tagView, "#tag", [tags.length]]],
  ["browse", [browseView, "#browse", [names.length, Infinity]]],
  ["file", [fileView, "#browse", [names.length, tags.length, Infinity]]],
  ["review", [reviewView, "#review", [REVIEWS.length]]],
  ["summary", [summaryView, "#summary", []]],
]);

function render() {
  const [name, ...steps] = location.hash.slice(1).split("/");
  const [view, tab, bounds] = VIEWS.get(name) ?? VIEWS.get("tag");
  // A bookmark may be from an earlier run, with more files or tags.
  const isValid = steps.every((step, at) => /^\d+$/.test(step) && step < bounds[at]);
  if (view !== tagView) byId("sidebar").hidden = true;
  for (const link of byId("views").children) link.setAttribute("aria-current", link.hash === tab);
  fill(byId("view"), view(...(isValid ? steps.map(Number) : [])));
  showPlayback();
}

function navigate() {
  const { id } = document.activeElement;
  render();
  scrollTo(0, 0);
  // The link that was followed may have gone with the old view.
  if (document.activeElement === document.body)
    (byId(id) ?? byId("view")).focus({ preventScroll: true });
}

const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;

function moveFocus(item, step) {
  const items = [
    ...(item?.parentElement ?? byId("view")).querySelectorAll("[data-item]:not([hidden])"),
  ];
  const next = items[items.indexOf(item) + step];
  (next?.querySelector("button:not(.mark), .what a") ?? next)?.focus();
}

function onKey(event) {
  if (event.defaultPrevented || hasModifier(event) || event.target.matches("input")) return;
  const item = event.target.closest("[data-item]");
  const across = event.target.closest(".cards") && { ArrowLeft: -1, ArrowRight: 1 };
  const step = { ArrowUp: -1, ArrowDown: 1, ...across }[event.key];
  const verdict = { y: "right", n: "wrong" }[event.key.toLowerCase()];
  if (step && (item || step > 0)) moveFocus(item, step);
  else if (verdict)
    (document.querySelector(".chosen") ?? item)?.querySelector(`.mark.${verdict}`)?.click();
  else if (event.key === "/")
    document.querySelector("aside:not([hidden]) input, main input")?.focus();
  else if (event.key === " " && playing.bag !== null && !event.target.matches("button"))
    togglePlayback();
  else return;
  event.preventDefault();
}

fill(
  byId("counts"),
  [count(names.length, words.bag), count(bagOf.length, words.part), count(tags.length, "tag")].join(
    " · ",
  ),
);
byId("skip").addEventListener("click", () => byId("view").focus());
addEventListener("hashchange", navigate);
addEventListener("keydown", onKey);
loadMarks();
render();
