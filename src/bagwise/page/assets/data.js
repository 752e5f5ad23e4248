// The collection. A bag is a file, a part is a row of the scores, and a score is a byte.

async function unpacked(base64) {
  const bytes =
    Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const [catalogueBytes, rawScores, refinedScores, bagScores, opinions, labels] = await Promise.all(
  ["catalogue", "scores", "refined", "bag-scores", "opinions", "labels"].map((name) => {
    const block = byId(`data-${name}`);
    return block && unpacked(block.textContent);
  }),
);
const catalogue = JSON.parse(new TextDecoder().decode(catalogueBytes));
const { kind, names, tags, offsets, starts, ends } = catalogue;
const [isAudio, isImages] = [kind === "audio", kind === "images"];
const [ABSENT, PRESENT] = [0, 1];
const LIKELY = 128;

const words = {
  audio: { bag: "file", part: "clip", alone: "Sound alone" },
  images: { bag: "photo", part: "region", alone: "Picture alone" },
  features: { bag: "bag", part: "instance", alone: "Features alone" },
}[kind];

const allBags = range(0, names.length);
const allTags = range(0, tags.length).sort((a, b) => byName(tags[a], tags[b]));
const bagOf = new Int32Array(offsets.at(-1));
for (const bag of allBags) bagOf.fill(bag, offsets[bag], offsets[bag + 1]);

const preferences = { refined: Boolean(refinedScores), onePerBag: names.length > PAGE_SIZE };

const cell = (table, row, tag) => table[row * tags.length + tag];
const shownScores = () => (preferences.refined ? refinedScores : rawScores);
const partsOf = (bag) => range(offsets[bag], offsets[bag + 1]);
const numberOf = (part) => part - offsets[bagOf[part]];
const idOf = (part) => catalogue.partNames?.[part] ?? numberOf(part);
const mediaUrls = (bag) => catalogue.roots.map((root) => `${root}/${catalogue.links[bag]}`);

// Away from audio, whose times are its own, each part takes one unit of a timeline.
const startOf = (part) => (isAudio ? starts[part] : numberOf(part));
const endOf = (part) => (isAudio ? ends[part] : numberOf(part) + 1);
const lengthOf = (bag) => endOf(offsets[bag + 1] - 1);

const foldersOf = (bag) => (kind === "features" ? [] : names[bag].split("/").slice(0, -1));
const titleOf = (bag) =>
  catalogue.titles?.[bag] || names[bag].split("/").slice(foldersOf(bag).length).join("/");

/** The wholes that hold a bag, largest first: its artist and album, or else its folders. */
function wholesOf(bag) {
  const credits = [catalogue.artists?.[bag], catalogue.albums?.[bag]].filter(Boolean);
  return credits.length ? credits : foldersOf(bag);
}

function partName(part) {
  if (!isAudio) return `${words.part} ${idOf(part)}`;
  const isBrief = ends[part] - starts[part] < 2;
  return `${clock(starts[part], isBrief)}–${clock(ends[part], isBrief)}`;
}

/** How far to trust a tag. One that is not `credible` is never shown as a fact about a file. */
const trustOf = (tag) => catalogue.trust?.[tag] ?? { credible: true };
const gradeOf = (tag) =>
  !trustOf(tag).credible ? "none" : trustOf(tag).verdict === "good" ? "good" : "fair";
const meritOf = (tag) => trustOf(tag).credible + (trustOf(tag).auc ?? 0);

const credibleTags = allTags.filter((tag) => trustOf(tag).credible);
const tagsByTrust = allTags.toSorted((a, b) => meritOf(b) - meritOf(a));

/** Hues a golden angle apart, so that neighbours in the list differ. */
function colourOf(tag) {
  return `oklch(0.62 ${trustOf(tag).credible ? 0.15 : 0} ${(265 + 137.5 * tag) % 360})`;
}

const tinted = (tag) => ({ style: `--tag: ${colourOf(tag)}` });
