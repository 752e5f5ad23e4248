// The collection by artist and album, or by folder. A whole is named by a bag in it and a depth.

const MOST_CHIPS = 5;
let searchTexts;

function breadcrumbs(bag, depth) {
  const steps = wholesOf(bag)
    .slice(0, depth)
    .map((name, at) => el("a", { href: href("browse", bag, at + 1) }, name));
  return el(
    "nav.crumbs",
    { "aria-label": "Place" },
    el("a", { href: href("browse") }, "Everything"),
    steps,
  );
}

function entry(bags, lead, what, chipTarget) {
  const chips = commonTags(bags, MOST_CHIPS).map((tag) => chip(tag, chipTarget?.(tag)));
  const cover = isImages && el(".frame", null, photo(bags[0]).element);
  return el("li", { "data-item": true }, cover, lead, what, el(".chips", null, chips));
}

function wholeEntry(name, bags, depth) {
  const link = el("a", { href: href("browse", bags[0], depth) }, name);
  return entry(
    bags,
    null,
    el(".what", null, link, el("span", null, count(bags.length, words.bag))),
  );
}

function bagEntry(bag) {
  const size = isAudio ? clock(lengthOf(bag)) : count(partsOf(bag).length, words.part);
  const what = caption(bag, href("file", bag), size);
  return entry([bag], playButton(offsets[bag]), what, (tag) => href("file", bag, tag));
}

function browseView(member = 0, depth = 0) {
  const path = wholesOf(member).slice(0, depth);
  const held = allBags.filter((bag) => path.every((name, at) => wholesOf(bag)[at] === name));
  const wholes = Map.groupBy(held, (bag) => wholesOf(bag)[path.length]);
  const entries = [
    ...[...wholes.keys()].filter((name) => name !== undefined).sort(byName),
    ...(wholes.get(undefined) ?? []),
  ];
  const build = (item) =>
    wholes.has(item) ? wholeEntry(item, wholes.get(item), path.length + 1) : bagEntry(item);
  const listing = el("");

  function list(query) {
    const terms = searchable(query).split(/\s+/).filter(Boolean);
    if (terms.length)
      searchTexts ??= allBags.map((bag) =>
        searchable([names[bag], titleOf(bag), ...wholesOf(bag)].join(" ")),
      );
    const items = terms.length
      ? held.filter((bag) => terms.every((term) => searchTexts[bag].includes(term)))
      : entries;
    return fill(
      listing,
      paged(`${RESULTS}.entries`, items, build, `No ${words.bag} here has that in its name.`),
    );
  }

  const prompt = `Find a ${words.bag}`;
  const search = el("input", {
    type: "search",
    placeholder: prompt,
    "aria-label": prompt,
    oninput: () => list(search.value),
  });
  return [
    path.length && breadcrumbs(member, path.length - 1),
    heading(path.at(-1) ?? "Everything", count(held.length, words.bag), search, scoreChoice()),
    list(""),
  ];
}
