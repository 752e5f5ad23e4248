// Orderings of parts, bags and tags.

/** The numbers below `n` whose byte is above zero, highest first. A counting sort: `n` may be millions. */
function ranked(n, byteOf) {
  const [bytes, places] = [new Uint8Array(n), new Int32Array(256)];
  for (let item = 0; item < n; item++) places[(bytes[item] = byteOf(item))]++;
  let total = 0;
  for (let byte = 255; byte > 0; byte--) [places[byte], total] = [total, total + places[byte]];
  const order = new Int32Array(total);
  for (let item = 0; item < n; item++) if (bytes[item]) order[places[bytes[item]]++] = item;
  return order;
}

function bestPart(bag, tag, scores = shownScores()) {
  let best = offsets[bag];
  for (let part = best + 1; part < offsets[bag + 1]; part++) {
    if (cell(scores, part, tag) > cell(scores, best, tag)) best = part;
  }
  return best;
}

function bestParts(tag, onePerBag) {
  const [scores, seen] = [shownScores(), new Uint8Array(names.length)];
  // The sheet makes many parts certain. Of those, the ones that look most like the tag come first.
  const byFeatures = ranked(bagOf.length, (part) => Math.max(1, cell(rawScores, part, tag)));
  const order = ranked(bagOf.length, (at) => cell(scores, byFeatures[at], tag)).map(
    (at) => byFeatures[at],
  );
  return onePerBag ? order.filter((part) => !seen[bagOf[part]] && (seen[bagOf[part]] = 1)) : order;
}

const peakOf = (bag, tag) => cell(shownScores(), bestPart(bag, tag), tag);

// Where a tag is spread over many parts, each one's probability is low. So drawings are relative
// to a best score, unless that is under this.
const LEAST_CEILING = 38;
const ceilings = new Map();

/** A tag's highest score anywhere. */
function ceilingOf(tag, scores) {
  if (!ceilings.has(scores)) {
    const highest = new Uint8Array(tags.length).fill(LEAST_CEILING);
    for (let part = 0; part < bagOf.length; part++) {
      for (let each = 0; each < tags.length; each++)
        highest[each] = Math.max(highest[each], cell(scores, part, each));
    }
    ceilings.set(scores, highest);
  }
  return ceilings.get(scores)[tag];
}

function isLikely(bag, tag) {
  const peak = peakOf(bag, tag);
  return peak >= LIKELY || (peak > 0 && cell(bagScores, bag, tag) >= LIKELY);
}

/** A bag's tags from the strongest down, with those that deserve no trust last. */
function tagsOf(bag) {
  const strength = tags.map((_, tag) => peakOf(bag, tag) + (trustOf(tag).credible ? 256 : 0));
  return allTags.toSorted((a, b) => strength[b] - strength[a]);
}

/** The credible tags that are likely in the most of these bags. */
function commonTags(bags, most) {
  const found = tags.map(() => 0);
  for (const bag of bags) {
    for (const tag of credibleTags) found[tag] += isLikely(bag, tag);
  }
  return credibleTags
    .filter((tag) => found[tag])
    .sort((a, b) => found[b] - found[a])
    .slice(0, most);
}
