// A photo with its regions lit by their scores.

const photoLines = byId("data-photos")?.textContent.split("\n");
const SHADE = 0.68;

/**
 * Returns the element, `light(tag, part, scores)` to shade it and outline one region, and
 * `partAt(event)` for the region under the pointer.
 */
function photo(bag, { large = false } = {}) {
  const [columns, rows, map, preview] = photoLines[bag].split(" ");
  const [width, height] = [Number(columns), Number(rows)];
  const regions = unpacked(map);
  // A large view tries the photo itself before its preview.
  const sources = [
    large || !preview ? mediaUrls(bag) : [],
    preview ? `page/${preview}` : [],
  ].flat();
  const image = el("img", { src: sources.shift(), alt: titleOf(bag), onerror: tryNextSource });
  const zoom = large ? 5 : 3;
  const shade = el("canvas", { width, height });
  const outline = el("canvas", { width: zoom * width, height: zoom * height });
  const element = el(".photo", { style: `--aspect: ${width / height}` }, image, shade, outline);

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
    pen.imageSmoothingQuality = "high";
    pen.drawImage(mask, 0, 0, outline.width, outline.height);
    const pixels = pen.getImageData(0, 0, outline.width, outline.height);
    const { data } = pixels;
    for (let at = 0; at < data.length; at += 4) {
      data[at] = data[at + 1] = data[at + 2] = 255;
      data[at + 3] = 400 - 4 * Math.abs(data[at + 3] - 128);
    }
    pen.putImageData(pixels, 0, 0);
  }

  async function light(tag, part, scores = shownScores()) {
    const numbers = await regions;
    const ceiling = Math.max(LEAST_CEILING, cell(scores, bestPart(bag, tag, scores), tag));
    paint(
      shade,
      (at) => 255 * SHADE * (1 - cell(scores, offsets[bag] + numbers[at], tag) / ceiling),
    );
    const chosen = numberOf(part);
    trace(paint(el("canvas", { width, height }), (at) => 255 * (numbers[at] === chosen)));
  }

  async function partAt({ clientX, clientY }) {
    const box = element.getBoundingClientRect();
    const index = (share, size) => Math.min(size - 1, Math.max(0, Math.floor(share * size)));
    const [x, y] = [
      index((clientX - box.left) / box.width, width),
      index((clientY - box.top) / box.height, height),
    ];
    return offsets[bag] + (await regions)[y * width + x];
  }

  return { element, light, partAt };
}
