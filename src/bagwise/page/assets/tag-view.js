// A tag's best parts, beside the list of tags.

function tagView(tag = tagsByTrust[0]) {
  const { bags, auc, verdict, credible } = trustOf(tag);
  const evidence = verdict && [
    `Learned from ${count(bags, "tagged example")}`,
    auc !== null && ` · AUC ${auc.toFixed(2)} on examples held out`,
  ];
  const spread = [
    [true, `Best per ${words.bag}`],
    [false, `All ${words.part}s`],
  ];
  const parts = bestParts(tag, isImages || preferences.onePerBag);
  showSidebar(tag);
  return [
    heading(
      [el("span.dot", tinted(tag)), tags[tag], trustBadge(tag)],
      evidence,
      !isImages && choice("onePerBag", `How many ${words.part}s to list`, spread),
      scoreChoice(),
    ),
    !credible &&
      el(
        "p.notice",
        null,
        `Take these as guesses. Tag more ${words.bag}s, or mark some below, and refine again.`,
      ),
    paged(RESULTS, parts, (part) => result(part, tag), `This tag was found in no ${words.part}.`),
    listHints(),
  ];
}

const tagLinks = tags.map((name, tag) => {
  const { auc, verdict, credible } = trustOf(tag);
  const figure = credible && auc != null ? auc.toFixed(2) : "?";
  return el(
    "a",
    { ...tinted(tag), href: href("tag", tag), "data-item": true },
    el("span.dot"),
    el("span.name", null, name),
    verdict &&
      el(`span.number.${gradeOf(tag)}`, { title: `Cross-validated AUC: ${verdict}` }, figure),
  );
});

function showSidebar(current) {
  byId("sidebar").hidden = false;
  tagLinks.forEach((link, tag) => link.setAttribute("aria-current", tag === current));
  tagLinks[current].scrollIntoView({ block: "nearest", inline: "nearest" });
}

byId("auc-legend").hidden = !catalogue.trust;
fill(
  byId("tags"),
  [...new Set([...credibleTags, ...allTags])].map((tag) => tagLinks[tag]),
);
byId("tag-filter").addEventListener("input", ({ target }) => {
  const wanted = searchable(target.value.trim());
  tagLinks.forEach((link, tag) => (link.hidden = !searchable(tags[tag]).includes(wanted)));
});
byId("tag-filter").addEventListener("keydown", ({ key }) => {
  if (key === "Enter") byId("tags").querySelector("a:not([hidden])")?.click();
});
