// Lists of results: rows to play, or cards to look at.
//
// A result is a `place` and a `tag`, with scores that are `refined` or not. It may be `named` by its
// tag, have a `note`, be `blind` to hide its score, show its photo `unlit`, or give the `share` that
// picks a point of its mask.

const RESULTS = isImages ? "cards" : "rows";

const ownerOf = ({ place, tag }) => `${place.part}/${place.start}/${tag}`;
const scoreText = ({ place, tag, refined, blind }) =>
  !blind && percent(scoreOf(place, tag, refined));

/** The file's view opens on the same place, with the same scores. */
const targetOf = ({ place, tag, refined }) =>
  placeHref(place, tag, { scores: hasSheet && (refined ? "sheet" : "alone") });

function card(result) {
  const { place, tag, refined, named, note = [], share } = result;
  const view = photo(place.bag);
  const frame = el("a.frame", { href: targetOf(result), tabindex: -1 }, view.element);
  const what = caption(place.bag, frame.hash, ...note);
  const under = el(".under", null, what, el("span.score.number", null, scoreText(result)));
  photoMaps(place.bag).then((maps) => {
    const mask = maps.maskOf(tag, refined);
    const inPart = result.unlit ? maps.pointIn : maps.pointOf;
    const point = share === undefined ? inPart(place.part, mask) : maps.pointOn(mask, share);
    const shown = { ...place, ...point };
    frame.href = what.firstChild.href = targetOf({ ...result, place: shown });
    view.light(maps, shown, tag, refined, result.unlit);
    under.append(markButtons(() => [shown, tag]));
    if (result.blind) announce("marks"); // for the check's count
  });
  return el("li", { ...tinted(tag), "data-item": true }, frame, named && chip(tag), under);
}

/** Its place moves with the sound that it started, so that a mark is about what was heard. */
function row(result) {
  const { tag, refined, named, note = [], blind } = result;
  const [owner, { bag }] = [ownerOf(result), result.place];
  let { place } = result;
  const canvas = el("canvas", { width: 440, height: STRIP.height });
  const [what, when, score] = [
    caption(bag, "", ...note),
    el("span.when.number"),
    el("span.score.number"),
  ];
  const button = playButton(() => place, owner);
  const view = wholeLength(bag);

  function show() {
    what.firstChild.href = targetOf({ ...result, place });
    fill(when, placeName(place));
    fill(score, scoreText({ ...result, place }));
    drawStrip(canvas, bag, tag, { refined, focus: place.part });
  }

  function moveTo(other) {
    if (place.whole || blind) return;
    place = other;
    announce("marks");
  }

  function onclick(event) {
    const time = timeAt(event, canvas, view);
    moveTo(placeAt(bag, time));
    focusOn(element);
    if (isAudio) play(bag, time, { owner });
  }

  const element = el(
    "li",
    { ...tinted(tag), "data-item": true },
    button,
    what,
    named && el(".named", null, chip(tag)),
    el(
      ".strip",
      { onclick },
      watch(canvas, "marks", show),
      playhead(bag, () => view),
    ),
    when,
    score,
    markButtons(() => [place, tag]),
  );
  followPlayback(
    element,
    () => playing.owner === owner,
    () => place,
    moveTo,
  );
  return element;
}

/** `resultOf` makes a result of an item, only when it is needed. */
function results(items, resultOf, whenEmpty, size = PAGE_SIZE) {
  const build = (item) => (isImages ? card : row)(resultOf(item));
  return [paged(RESULTS, items, build, whenEmpty, size), listHints()];
}

/** Play each result in turn, with the focus on it so that the keys mark it. */
function playThrough(items, resultOf, at = 0) {
  if (at === items.length) return showPlayback();
  const [result, list] = [resultOf(items[at]), location.hash];
  const owner = ownerOf(result);
  function next() {
    if (location.hash === list && at + 1 === memory.shown)
      byId("view").querySelector(".more").click();
    playThrough(items, resultOf, at + 1);
  }
  playPlace(result.place, { owner, next });
  byId("view").querySelector(`[data-owner="${owner}"]`)?.focus();
}

/** An M3U of the results that are listed. VLC keeps to the times; other players play whole files. */
function savePlaylist(items, resultOf) {
  const entry = (item) => {
    const { place } = resultOf(item);
    const title = `${titleOf(place.bag)}, ${placeName(place)}`.replace(/\s+/g, " ");
    const times = place.whole ? [] : [`start-time=${place.start}`, `stop-time=${place.end}`];
    const url = new URL(mediaUrls(place.bag)[0], location.href);
    const seconds = Math.ceil(place.whole ? lengthOf(place.bag) : place.end - place.start);
    return [`#EXTINF:${seconds},${title}`, ...times.map((time) => `#EXTVLCOPT:${time}`), url];
  };
  const lines = ["#EXTM3U", ...Array.from(items.slice(0, memory.shown), entry).flat()];
  saveFile(
    "playlist.m3u8",
    "audio/x-mpegurl",
    lines.map((line) => `${line}\n`),
  );
}

function listActions(items, resultOf) {
  const action = (text, act) => el("button.button", { onclick: () => act(items, resultOf) }, text);
  return (
    isAudio &&
    items.length > 0 && [action("Play all", playThrough), action("Save playlist", savePlaylist)]
  );
}
