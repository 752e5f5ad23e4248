// Pieces that several views share.

const RESULTS = isImages ? "cards" : "rows";

function chip(tag, target = href("tag", tag)) {
  return el("a.chip", { ...tinted(tag), href: target, title: tags[tag] }, tags[tag]);
}

function trustBadge(tag) {
  const { verdict } = trustOf(tag);
  return verdict && el(`span.badge.${gradeOf(tag)}`, null, verdict);
}

function caption(bag, target, ...details) {
  return el(
    ".what",
    null,
    el("a", { href: target, title: names[bag] }, titleOf(bag)),
    el("span", null, [...details, ...wholesOf(bag)].join(" · ")),
  );
}

/** A row to play, or a card to look at, for one part and tag. `whole` makes its marks the bag's. */
function result(
  part,
  tag,
  { scores = shownScores(), score = cell(scores, part, tag), named = false, whole = false } = {},
) {
  const bag = bagOf[part];
  const target = href("file", bag, tag, numberOf(part));
  const verdict = [
    el("span.score.number", null, percent(score)),
    markButtons(bag, whole ? null : part, tag),
  ];
  const attributes = { ...tinted(tag), "data-item": true };
  if (isImages) {
    const view = photo(bag);
    view.light(tag, part, scores);
    const frame = el("a.frame", { href: target, tabindex: -1 }, view.element);
    return el(
      "li",
      attributes,
      frame,
      named && chip(tag),
      el(".under", null, caption(bag, target), verdict),
    );
  }
  const onclick = (event) => isAudio && play(bag, placeOf(event, bag));
  return el(
    "li",
    attributes,
    playButton(part),
    caption(bag, target),
    named && el(".named", null, chip(tag)),
    el(".strip", { onclick }, strip(bag, tag, { scores, focus: part, width: 440 })),
    el("span.when.number", null, partName(part)),
    verdict,
  );
}

/** Buttons that choose a value for one of the preferences, and draw the view again. */
function choice(preference, label, options) {
  const button = ([value, text], index) => {
    const id = `${preference}-${index}`;
    const onclick = () => {
      preferences[preference] = value;
      render();
      byId(id).focus();
    };
    return el(
      "button",
      { id, onclick, "aria-pressed": String(preferences[preference] === value) },
      text,
    );
  };
  return el(".segments", { role: "group", "aria-label": label, title: label }, options.map(button));
}

function scoreChoice() {
  const options = [
    [true, "With the sheet"],
    [false, words.alone],
  ];
  return refinedScores && choice("refined", "What the scores are based on", options);
}

function keyHints(...hints) {
  const all = [...hints, ["Y", "applies"], ["N", "does not"]].filter(Boolean);
  return el(
    "p.hints.muted",
    null,
    all.map(([keys, does]) => el("span", null, el("kbd", null, keys), does)),
  );
}

const listHints = () =>
  keyHints(!isImages && ["↑ ↓", "move"], isImages && ["← →", "move"], [
    "Enter",
    isAudio ? "play" : "open",
  ]);
