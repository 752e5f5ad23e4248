// One file: a lane for each tag, along its length or beside its photo. One tag and part are chosen.

const FIRST_LANES = 10;

function fileView(bag = 0, firstTag = tagsOf(bag)[0], number = numberOf(bestPart(bag, firstTag))) {
  const chosen = {};
  const view = isImages && photo(bag, { large: true });
  const [panel, lanes] = [el(".chosen", { "aria-live": "polite" }), new Map()];
  const order = tagsOf(bag);

  function choose(tag, part) {
    part = Math.min(offsets[bag + 1] - 1, Math.max(offsets[bag], part));
    Object.assign(chosen, { tag, part });
    history.replaceState(null, "", href("file", bag, tag, numberOf(part)));
    for (const [other, lane] of lanes) lane.setAttribute("aria-current", other === tag);
    const share = (place) => `${(100 * place) / lengthOf(bag)}%`;
    board.style.cssText = `--from: ${share(startOf(part))}; --span: ${share(endOf(part) - startOf(part))}`;
    if (isImages) view.light(tag, part);
    panel.style.setProperty("--tag", colourOf(tag));
    fill(
      panel,
      playButton(part),
      el(
        ".what",
        null,
        el("strong", null, `${tags[tag]} ${isAudio ? "at" : "in"} ${partName(part)}`),
        el("span", null, trustBadge(tag)),
      ),
      el("span.score.number", null, percent(cell(shownScores(), part, tag))),
      markButtons(bag, part, tag),
    );
  }

  function lane(tag) {
    function onclick(event) {
      if (isImages || !event.detail) {
        // A key press has no place along the lane.
        if (isImages || chosen.tag !== tag) choose(tag, bestPart(bag, tag));
        if (isAudio) play(bag, starts[chosen.part]);
        return;
      }
      choose(tag, partAt(bag, placeOf(event, bag)));
      if (isAudio) play(bag, placeOf(event, bag));
    }
    function onkeydown(event) {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step || hasModifier(event)) return;
      event.preventDefault();
      choose(tag, chosen.part + step);
    }
    function onfocus({ target }) {
      if (target.matches(":focus-visible"))
        choose(tag, isImages ? bestPart(bag, tag) : chosen.part);
    }
    const peak = percent(peakOf(bag, tag));
    const drawing = isImages
      ? el("span.meter", { style: `width: ${peak}` })
      : [strip(bag, tag), el("span.cursor")];
    const inSheet = labels && cell(labels, bag, tag) === PRESENT;
    const note = trustOf(tag).credible ? inSheet && "in the sheet" : "a guess";
    const element = el(
      "li",
      { ...tinted(tag), "data-item": true },
      el(
        ".label",
        null,
        el("span.name", { title: tags[tag] }, tags[tag]),
        note && el("small", null, note),
      ),
      el(
        "button.strip",
        { onclick, onkeydown, onfocus, "aria-label": `${tags[tag]}, up to ${peak}` },
        drawing,
      ),
      el("span.number.muted", null, peak),
    );
    lanes.set(tag, element);
    return element;
  }

  function showTheRest() {
    const rest = order.filter((tag) => !lanes.has(tag)).map(lane);
    board.append(...rest);
    rest[0].querySelector("button").focus();
    more.remove();
  }

  const legend =
    !isImages &&
    el("p.legend", null, "Bars are relative to each tag's best score in the collection.");
  const board = el(
    "ul.lanes",
    null,
    [...new Set([...order.slice(0, FIRST_LANES), firstTag])].map(lane),
  );
  const more =
    lanes.size < tags.length &&
    el("button.button.more", { onclick: showTheRest }, `Show all ${tags.length} tags`);
  if (isImages)
    view.element.addEventListener("click", async (event) =>
      choose(chosen.tag, await view.partAt(event)),
    );
  choose(firstTag, offsets[bag] + number);
  return [
    breadcrumbs(bag, Infinity),
    heading(titleOf(bag), titleOf(bag) !== names[bag] && names[bag], scoreChoice()),
    el(
      `section.file.${kind}`,
      null,
      isImages && el(".frame", null, view.element),
      el(".board", null, panel, !isImages && ruler(bag), board, more, legend),
    ),
    keyHints(["↑ ↓", "tag"], ["← →", words.part], isAudio && ["Enter", "play from here"]),
  ];
}
