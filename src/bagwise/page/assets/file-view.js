// One file: a lane for each tag, along its length or beside its photo. One tag and place are chosen.

const FIRST_LANES = 10;

/** The place that the address gives, which may be from an earlier run. */
function addressedPlace(bag, part, options, maps) {
  const [start, end, x, y] = ["start", "end", "x", "y"].map((name) => Number(options[name]));
  if (maps) return x >= 0 && y >= 0 ? maps.pointAt(x, y) : null;
  return isAudio && start < end && start < lengthOf(bag) ? { bag, part, start, end } : null;
}

/** The bar that names the chosen place, and marks it. `scopes` are what else it can be set to. */
function markingBar(chosen, setScope, scopes) {
  const { refined } = preferences;
  const [what, scope, score] = [
    el(".what", { "aria-live": "polite" }),
    el(""),
    el("span.score.number"),
  ];
  const similar = el("a.button", null, "More like this");
  const bar = el(
    ".chosen",
    null,
    playButton(() => chosen.place, "chosen"),
    what,
    el(".controls", null, scope, similar),
    score,
    markButtons(() => [chosen.place, chosen.tag]),
  );
  return watch(bar, "choice", () => {
    const { place, tag } = chosen;
    const title = `${tags[tag]} ${place.whole || kind === "features" ? "in" : "at"} ${placeName(place)}`;
    const isFound = (find) => isImages || (find.start < place.end && place.start < find.end);
    const found = !place.whole && findsOf(place.bag, tag, refined).find(isFound);
    const notes = [
      found && kind !== "features" && `${words.find} ${percent(found.score)}`,
      placementNote(tag),
    ];
    bar.style.setProperty("--tag", colourOf(tag));
    fill(
      what,
      el("strong", null, title),
      el("span", null, trustBadge(tag), " ", notes.filter(Boolean).join(" · ")),
    );
    fill(score, percent(scoreOf(place, tag, refined)));
    similar.href = href(["like", place.part, tag]);
    const option = (each) => [
      each.whole ? `Whole ${wholeNoun(each)}` : "Here",
      !each.whole === !place.whole && each.cells === place.cells,
      () => setScope(each),
    ];
    fill(scope, segments("What a mark is about", scopes.map(option)));
  });
}

async function fileView([bag = 0, firstTag, number], options) {
  const { refined } = preferences;
  const maps = isImages && (await photoMaps(bag));
  const order = tagsOf(bag, refined);
  const tag = firstTag ?? order[0];
  const part =
    number === undefined
      ? bestPart(bag, tag, refined)
      : Math.min(offsets[bag] + number, offsets[bag + 1] - 1);
  const larger = questions.wrong?.[options.suspect]?.[2];
  const scopes = [
    {},
    { whole: true },
    ...(larger ? [{ whole: true, cells: larger, suspect: options.suspect }] : []),
  ];
  const chosen = { tag, place: placeOf(part) };
  const stage = (isImages ? photoStage : timelineStage)(bag, chosen, choose, maps);
  const scoped = ({ whole, cells, suspect, ...place }, scope) => ({ ...place, ...scope });
  chosen.place = scoped(
    addressedPlace(bag, part, options, maps) ??
      (isImages && number === undefined ? stage.bestPlace(tag) : stage.placeFor(part, tag)),
    options.whole ? scopes.at(-1) : {},
  );

  function choose(tag, place) {
    Object.assign(chosen, { tag, place });
    remember({}, placeHref(place, tag));
    stage.show(place);
    keepingFocus(() => ["choice", "marks"].forEach(announce));
  }

  /** On a timeline the place stays, to compare tags at one time. On a photo it is the tag's best. */
  function chooseTag(tag) {
    const place = isImages ? stage.bestPlace(tag) : chosen.place;
    choose(tag, { ...place, whole: chosen.place.whole, corrected: undefined });
  }

  function stepTag(step) {
    const next = shownTags[shownTags.indexOf(chosen.tag) + step];
    if (next === undefined) return;
    chooseTag(next);
    focusOn(lanes.children[shownTags.indexOf(next)], { preventScroll: isImages });
  }

  function stepPart(step) {
    const next = clamp(chosen.place.part + step, offsets[bag], offsets[bag + 1] - 1);
    choose(chosen.tag, stage.placeFor(next, chosen.tag));
    if (playing.bag === bag && isSounding()) playOn();
  }

  const playOn = () => isAudio && play(bag, chosen.place.start, { owner: "chosen" });

  function lane(tag) {
    function onclick(event) {
      if (event.detail && !isImages) return; // a timeline has seen to the pointer
      if (tag !== chosen.tag) chooseTag(tag);
      playOn();
    }
    const peak = peakOf(bag, tag, refined);
    const note = trustOf(tag).credible
      ? stated && cell(stated, bag, tag) && "in the sheet"
      : "a guess";
    const figure = el("span.number.muted");
    const element = el(
      "li",
      { ...tinted(tag), "data-item": true },
      el(
        ".label",
        null,
        el("span.name", { title: tags[tag] }, tags[tag]),
        note && el("small", null, note),
      ),
      stage.drawing(tag, { onclick, "aria-label": `${tags[tag]}, up to ${percent(peak)}` }, peak),
      figure,
    );
    return watch(element, "choice", () => {
      const score = percent(chosen.place.whole ? bagScore(bag, tag, refined) : peak);
      element.ariaCurrent = tag === chosen.tag;
      element.querySelector(".meter")?.style.setProperty("width", score);
      fill(figure, score);
    });
  }

  function showTheRest() {
    const rest = order.filter((tag) => !shownTags.includes(tag));
    shownTags.push(...rest);
    lanes.append(...rest.map(lane));
    remember({ allLanes: true });
    focusOn(lanes.children[shownTags.length - rest.length]);
    more.remove();
  }

  const shownTags = [
    ...new Set([...order.slice(0, memory.allLanes ? Infinity : FIRST_LANES), tag]),
  ];
  const lanes = el("ul.lanes", null, shownTags.map(lane));
  const more =
    shownTags.length < tags.length &&
    el("button.button.more", { onclick: showTheRest }, `Show all ${tags.length} tags`);
  const bar = markingBar(
    chosen,
    (scope) => choose(chosen.tag, scoped(chosen.place, scope)),
    scopes,
  );
  const isFollowing = () => playing.bag === bag && !chosen.place.whole;
  followPlayback(
    bar,
    isFollowing,
    () => chosen.place,
    (place) => choose(chosen.tag, place),
  );
  stage.show(chosen.place);

  const keys = {
    ArrowUp: () => stepTag(-1),
    ArrowDown: () => stepTag(1),
    ArrowLeft: () => stepPart(-1),
    ArrowRight: () => stepPart(1),
    ...stage.keys,
  };
  const board = el(".board", null, stage.top, lanes, more, el("p.legend", null, stage.legend));
  return [
    breadcrumbs(bag, Infinity),
    heading(titleOf(bag), titleOf(bag) !== names[bag] && names[bag], scoreChoice()),
    unlike.has(bag) &&
      el(
        "p.notice",
        null,
        `This ${words.bag} is unlike the training set. Take its scores as guesses.`,
      ),
    el(
      `section.file.${kind}`,
      { "data-keys": true, onshortcut: ({ detail }) => shortcut(detail, keys) },
      bar,
      stage.side,
      board,
    ),
    keyHints(["↑ ↓", "tag"], ["← →", words.part], ...stage.hints),
  ];
}

/** Run the action for a key that was pressed anywhere on the page. */
function shortcut(event, keys) {
  if (!Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
}
