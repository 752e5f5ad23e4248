// A tag's scores along a file, as bars.

const STRIP = { width: 1200, height: 40 };

/** The part that starts last at or before a place in a bag. */
const partAt = (bag, place) =>
  partsOf(bag).findLast((part) => startOf(part) <= place) ?? offsets[bag];

function placeOf(event, bag) {
  const { left, width } = event.currentTarget.getBoundingClientRect();
  return Math.min(1, Math.max(0, (event.clientX - left) / width)) * lengthOf(bag);
}

/** Draw every part of a bag, and only `focus` at full strength if it is given. */
function strip(bag, tag, { scores = shownScores(), focus = null, width = STRIP.width } = {}) {
  const canvas = el("canvas", { width, height: STRIP.height });
  const pen = canvas.getContext("2d");
  const scale = width / lengthOf(bag);
  const ceiling = ceilingOf(tag, scores);
  pen.fillStyle = colourOf(tag);
  for (const part of partsOf(bag)) {
    // Clips that overlap are each drawn up to the next one's start.
    const end = part + 1 < offsets[bag + 1] ? startOf(part + 1) : endOf(part);
    const [span, score] = [(end - startOf(part)) * scale, cell(scores, part, tag) / ceiling];
    const height = Math.max(1.5, score * STRIP.height);
    pen.globalAlpha = focus === null ? 0.3 + 0.7 * score : part === focus ? 1 : 0.35;
    pen.fillRect(
      startOf(part) * scale,
      STRIP.height - height,
      span > 8 ? span - 2 : Math.max(span, 1),
      height,
    );
  }
  return [canvas, isAudio && el("span.playhead", { "data-bag": bag, hidden: true })];
}

function ruler(bag) {
  const length = lengthOf(bag);
  const steps = isAudio
    ? [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600]
    : [1, 2, 5, 10, 20, 50, 100, 500];
  const step = steps.find((candidate) => length / candidate <= 7) ?? Math.ceil(length / 7);
  const places = range(0, Math.ceil((0.93 * length) / step)).map((tick) => tick * step);
  const tick = (place) =>
    el("span", { style: `left: ${(100 * place) / length}%` }, isAudio ? clock(place) : `${place}`);
  return el(".ruler.number", { "aria-hidden": true }, places.map(tick));
}
