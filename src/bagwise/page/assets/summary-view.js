// How far to trust each tag, and which files were skipped.

function trustRow(tag) {
  const { bags, auc } = trustOf(tag);
  let found = 0;
  for (const bag of allBags) found += cell(bagScores, bag, tag) >= LIKELY;
  const meter =
    auc != null && el("span.meter", { style: `width: ${Math.max(0, 200 * auc - 100)}%` });
  return el(
    "tr",
    tinted(tag),
    el("th", { scope: "row" }, chip(tag)),
    el("td", null, trustBadge(tag)),
    el(
      "td",
      null,
      el(
        ".auc",
        null,
        el("span.number", null, auc?.toFixed(2) ?? "–"),
        el("span.gauge", null, meter),
      ),
    ),
    el("td.number", null, bags?.toLocaleString("en") ?? "–"),
    el("td.number", null, trustOf(tag).credible ? found.toLocaleString("en") : "–"),
  );
}

function summaryView() {
  const columns = ["Tag", "Trust", "AUC", "Tagged examples", `Likely ${words.bag}s`];
  const skippedRow = ([file, reason]) =>
    el("li", null, el(".what.wrapped", null, el("strong", null, file), el("span", null, reason)));
  return [
    heading(
      "How far to trust each tag",
      `AUC is how often a tagged example outscores an untagged one, among examples held out of training: 0.5 is chance and 1 is perfect. It judges wholes; finding the right ${words.part} within one is harder.`,
    ),
    el(
      ".table",
      null,
      el(
        "table",
        null,
        el(
          "thead",
          null,
          el(
            "tr",
            null,
            columns.map((name) => el("th", { scope: "col" }, name)),
          ),
        ),
        el("tbody", null, tagsByTrust.map(trustRow)),
      ),
    ),
    catalogue.skipped.length && [
      el("h2", null, `${count(catalogue.skipped.length, "file")} skipped`),
      paged("rows", catalogue.skipped, skippedRow),
    ],
  ];
}
