// Where the model and the sheet disagree, and where the model is least sure. Marks there teach most.

const SUSPECTED = 64;

/** Bag and tag pairs that the sheet labels one way, from the most doubted. */
function disagreements(label, doubtOf, whenEmpty) {
  const scores = opinions ?? bagScores;
  const isCredible = tags.map((_, tag) => trustOf(tag).credible);
  const pairs = ranked(labels.length, (pair) => {
    const doubt =
      labels[pair] === label && isCredible[pair % tags.length] ? doubtOf(scores[pair]) : 0;
    return doubt >= SUSPECTED ? doubt : 0;
  });
  const build = (pair) => {
    const [bag, tag] = [Math.floor(pair / tags.length), pair % tags.length];
    return result(bestPart(bag, tag, rawScores), tag, {
      scores: rawScores,
      score: scores[pair],
      named: true,
      whole: true,
    });
  };
  return paged(RESULTS, pairs, build, whenEmpty);
}

/** Each part's most evenly poised tag, from the most uncertain part. */
function uncertainties() {
  const [scores, tagOf] = [shownScores(), new Int32Array(bagOf.length)];
  const parts = ranked(bagOf.length, (part) => {
    let most = 0;
    for (let tag = 0; tag < tags.length; tag++) {
      const doubt = 255 - Math.abs(2 * cell(scores, part, tag) - 255);
      if (doubt > most) [most, tagOf[part]] = [doubt, tag];
    }
    return most >= SUSPECTED ? most : 0;
  });
  return paged(
    RESULTS,
    parts,
    (part) => result(part, tagOf[part], { named: true }),
    "The model is sure of everything.",
  );
}

const REVIEWS = [
  labels && {
    name: "Likely missing",
    about: `The sheet does not give these ${words.bag}s the tag, but the model finds signs of it. Marks are for the whole ${words.bag}.`,
    list: () =>
      disagreements(ABSENT, (score) => score, "The model finds no tag that the sheet lacks."),
  },
  labels && {
    name: "Likely wrong",
    about: `The sheet gives the tag to these ${words.bag}s, or to a whole that holds them, but the model finds little sign of it. Marks are for the whole ${words.bag}.`,
    list: () =>
      disagreements(
        PRESENT,
        (score) => 255 - score,
        "The model agrees with every tag in the sheet.",
      ),
  },
  {
    name: "Least sure",
    about: `The model cannot decide on these ${words.part}s. Marks are for the one ${words.part}.`,
    list: uncertainties,
  },
].filter(Boolean);

function clearMarks() {
  if (
    !marks.size ||
    !confirm(`Forget ${count(marks.size, "mark")}? Files that you downloaded are kept.`)
  )
    return;
  marks.clear();
  saveMarks();
}

function reviewView(index = 0) {
  const tab = ({ name }, at) =>
    el(
      "a",
      { href: href("review", at), id: `review-${at}`, "aria-current": String(at === index) },
      name,
    );
  return [
    heading(
      "Review",
      REVIEWS[index].about,
      el("nav.segments", { "aria-label": "Lists" }, REVIEWS.map(tab)),
    ),
    el(
      "p.tip",
      null,
      el(
        "span",
        null,
        "Mark whether each tag applies, download the marks, and refine again with ",
        el("code", null, "--tags marks.csv"),
        " after your own sheet.",
      ),
      el("button.button", { onclick: clearMarks }, "Clear marks"),
    ),
    REVIEWS[index].list(),
    listHints(),
  ];
}
