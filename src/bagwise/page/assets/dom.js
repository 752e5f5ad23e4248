// Building elements. Strings become text nodes, so no name is ever read as markup.

const byId = (id) => document.getElementById(id);
const range = (start, end) => Array.from({ length: end - start }, (_, step) => start + step);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const percent = (byte) => `${Math.round(byte / 2.55)}%`;
const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const href = (...steps) => `#${steps.join("/")}`;

/** `el("a.chip", { href, onclick }, "text")`. False and missing attributes or children are left out. */
function el(selector, attributes, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  use.setAttribute("href", `#icon-${name}`);
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", true);
  return fill(svg, use);
}

function clock(seconds, withTenths = false) {
  const [whole, padded] = [Math.floor(seconds), (n) => String(n).padStart(2, "0")];
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const tenths = withTenths ? `.${Math.floor(seconds * 10) % 10}` : "";
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}${tenths}`;
}

const PAGE_SIZE = 24;

/** A list that builds a screenful at a time, however many items it has. */
function paged(selector, items, build, whenEmpty) {
  if (!items.length) return el("p.empty", null, whenEmpty);
  const list = el(`ul.${selector}`);
  const more = el("button.button.more", {
    onclick: () => extend().querySelector("button, a")?.focus(),
  });
  function extend() {
    const shown = list.children.length;
    list.append(...Array.from(items.slice(shown, shown + PAGE_SIZE), (item) => build(item)));
    const left = items.length - list.children.length;
    more.hidden = !left;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    return list.children[shown];
  }
  extend();
  return [list, more];
}

function heading(title, detail, ...controls) {
  return el(
    "header.heading",
    null,
    el("h1", null, title),
    el(".controls", null, controls),
    detail && el("p.muted", null, detail),
  );
}
