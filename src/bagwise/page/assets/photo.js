// A photo with its regions lit by their scores.

const photoLines = byId("data-photos")?.textContent.split("\n");
const SHADE = 0.78;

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
  const [shade, outline] = ["shade", "outline"].map((name) =>
    el(`canvas.${name}`, { width, height }),
  );
  const element = el(".photo", { style: `--aspect: ${width / height}` }, image, shade, outline);

  function tryNextSource() {
    if (sources.length) image.src = sources.shift();
    else fill(element, el("span.problem", null, "This photo has moved."));
  }

  function paint(canvas, grey, opacityAt) {
    const pixels = new ImageData(width, height);
    pixels.data.fill(grey);
    for (let at = 0; at < width * height; at++) pixels.data[4 * at + 3] = opacityAt(at);
    canvas.getContext("2d").putImageData(pixels, 0, 0);
  }

  async function light(tag, part, scores = shownScores()) {
    const [numbers, chosen] = [await regions, numberOf(part)];
    const differs = (at, step) => (numbers[at] === chosen) !== (numbers[at + step] === chosen);
    const isEdge = (at) =>
      ((at + 1) % width && differs(at, 1)) || (at + width < numbers.length && differs(at, width));
    paint(shade, 12, (at) => SHADE * (255 - cell(scores, offsets[bag] + numbers[at], tag)));
    paint(outline, 255, (at) => (isEdge(at) ? 230 : 0));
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
