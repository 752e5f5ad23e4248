// A photo, lit where a tag is, with a dot at one place and a pin for each mark.

const SHADE = 0.62;

/** The pixel that lies deepest in a shape, by its distance in steps from the outside. */
function deepest(isInside, width, height) {
  const depth = new Uint16Array(width * height);
  const at = (x, y) => (x < 0 || y < 0 || x >= width || y >= height ? 0 : depth[y * width + x]);
  for (let pixel = 0; pixel < depth.length; pixel++) {
    const [x, y] = [pixel % width, Math.floor(pixel / width)];
    if (isInside(pixel)) depth[pixel] = 1 + Math.min(at(x - 1, y), at(x, y - 1));
  }
  for (let pixel = depth.length - 1; pixel >= 0; pixel--) {
    if (!depth[pixel]) continue;
    const [x, y] = [pixel % width, Math.floor(pixel / width)];
    depth[pixel] = Math.min(depth[pixel], 1 + at(x + 1, y), 1 + at(x, y + 1));
  }
  const most = depth.reduce((a, b) => Math.max(a, b));
  const ridge = range(0, depth.length).filter((pixel) => depth[pixel] === most);
  return most ? ridge[ridge.length >> 1] : null;
}

/** A photo's regions and masks, and the places that lie in them. */
async function photoMaps(bag) {
  const { width, height, masked, ...packed } = detailsOf(bag);
  const [regions, masks] = await Promise.all([packed.regions, packed.masks].map(unpacked));
  const partOf = (pixel) => offsets[bag] + regions[pixel];

  /** Null where the tag has none, as with scores that have no finds. */
  function maskOf(tag, refined) {
    const first = masked.indexOf(tag) * regions.length;
    return findsOf(bag, tag, refined).length ? masks.subarray(first, first + regions.length) : null;
  }

  function pointAt(x, y) {
    const index = (share, size) => clamp(Math.floor(share * size), 0, size - 1);
    const part = partOf(index(y, height) * width + index(x, width));
    return { bag, part, x: rounded(clamp(x, 0, 1)), y: rounded(clamp(y, 0, 1)) };
  }

  const centreOf = (pixel) =>
    pointAt(((pixel % width) + 0.5) / width, (Math.floor(pixel / width) + 0.5) / height);

  /** The middle of a region, or of as much of it as a mask covers. */
  function pointIn(part, mask) {
    const pixel =
      (mask ? deepest((at) => mask[at] && partOf(at) === part, width, height) : null) ??
      deepest((at) => partOf(at) === part, width, height);
    return { ...centreOf(pixel ?? 0), part };
  }

  /**
   * A point that stands for a tag: in its best region, or in its mask if that mostly lies elsewhere.
   * The learner may know a sheep by its grass, and a yes there would teach that grass is sheep.
   */
  function pointOf(best, mask) {
    const pixels = range(0, regions.length).filter((pixel) => partOf(pixel) === best);
    const isMissed = mask && 2 * pixels.filter((pixel) => mask[pixel]).length < pixels.length;
    const middle = isMissed ? deepest((at) => mask[at], width, height) : null;
    return middle === null ? pointIn(best, mask) : centreOf(middle);
  }

  /** The point that lies a `share` of the way through a mask's pixels. */
  function pointOn(mask, share) {
    const pixels = range(0, mask.length).filter((pixel) => mask[pixel]);
    return centreOf(pixels[Math.floor(share * pixels.length)] ?? 0);
  }

  return { width, height, partOf, maskOf, pointAt, pointIn, pointOf, pointOn };
}

/** Returns the `element`, and `light(maps, place, tag, refined)`, which draws on it. */
function photo(bag, { large = false } = {}) {
  const { width, height, original, preview } = detailsOf(bag);
  const choices = [preview ? [`page/${preview}`] : [], original ? mediaUrls(bag) : []];
  const sources = (large ? choices.toReversed() : choices).flat();
  const image = el("img", { alt: titleOf(bag), draggable: "false", onerror: tryNextSource });
  const zoom = large ? 5 : 2;
  const shade = el("canvas", { width, height });
  const outline = el("canvas", { width: zoom * width, height: zoom * height });
  const pins = el(".pins");
  const element = el(
    ".photo",
    { style: `--aspect: ${width / height}` },
    image,
    shade,
    outline,
    pins,
  );
  let [drawn, showPins] = [null, null];

  function tryNextSource() {
    if (sources.length) image.src = sources.shift();
    else fill(element, el("span.problem", null, "This photo has moved."));
  }

  function paint(canvas, opacityAt) {
    const pixels = new ImageData(width, height);
    for (let at = 0; at < width * height; at++) pixels.data[4 * at + 3] = opacityAt(at);
    canvas.getContext("2d").putImageData(pixels, 0, 0);
    return canvas;
  }

  /** Enlarge a mask smoothly, and keep in white the line where it is half on. */
  function trace(mask) {
    const pen = outline.getContext("2d", { willReadFrequently: true });
    pen.reset();
    if (!mask) return;
    pen.imageSmoothingQuality = "high";
    const small = paint(el("canvas", { width, height }), (at) => 255 * mask[at]);
    pen.drawImage(small, 0, 0, outline.width, outline.height);
    const pixels = pen.getImageData(0, 0, outline.width, outline.height);
    const { data } = pixels;
    for (let at = 0; at < data.length; at += 4) {
      data[at] = data[at + 1] = data[at + 2] = 255;
      data[at + 3] = 400 - 4 * Math.abs(data[at + 3] - 128);
    }
    pen.putImageData(pixels, 0, 0);
  }

  /** Light the mask, or else the regions by their scores. A `whole` is never left all dark. */
  function drawTag(maps, tag, refined, whole) {
    const mask = maps.maskOf(tag, refined);
    const best = partScore(bestPart(bag, tag, refined), tag, refined);
    const ceiling = whole ? best : Math.max(LEAST_CEILING, best);
    const byScore = (at) => (ceiling ? partScore(maps.partOf(at), tag, refined) / ceiling : 1);
    paint(shade, (at) => 255 * SHADE * (1 - (mask ? mask[at] : byScore(at))));
    trace(mask);
  }

  /** An `unlit` photo has only the dot and the pins. */
  function light(maps, place, tag, refined, unlit = false) {
    const wanted = `${tag} ${refined} ${place.whole}`;
    if (wanted !== drawn && !unlit) drawTag(maps, tag, refined, place.whole);
    drawn = wanted;
    const at = ({ x, y }) => ({ style: `left: ${100 * x}%; top: ${100 * y}%` });
    const pin = (mark) =>
      el(
        `span.pin.${mark.verdict}`,
        at(mark.x === undefined ? maps.pointIn(mark.part) : mark),
        icon(mark.verdict),
      );
    showPins = () =>
      fill(pins, !place.whole && el("span.spot", at(place)), marksOn(bag, tag).map(pin));
    showPins();
  }

  watch(pins, "marks", () => showPins?.());
  tryNextSource();
  return { element, light };
}
