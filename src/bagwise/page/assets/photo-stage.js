// A photo beside its tags, on which a click chooses a place. See timeline-stage.js for a stage.

function photoStage(bag, chosen, choose, maps) {
  const [view, { refined }] = [photo(bag, { large: true }), preferences];
  const PIN_REACH = 14; // pixels

  view.element.addEventListener("click", ({ clientX, clientY }) => {
    const { left, top, width, height } = view.element.getBoundingClientRect();
    const [x, y] = [(clientX - left) / width, (clientY - top) / height];
    const isHit = (mark) => Math.hypot(width * (mark.x - x), height * (mark.y - y)) < PIN_REACH;
    const point = marksOn(bag, chosen.tag).find(isHit) ?? { x, y };
    choose(chosen.tag, maps.pointAt(point.x, point.y));
  });

  return {
    side: el(".frame", null, view.element),
    drawing: (tag, attributes, score) =>
      el("button.strip", attributes, el("span.meter", { style: `width: ${percent(score)}` })),
    show: (place) => view.light(maps, place, chosen.tag, refined),
    placeFor: (part, tag) => maps.pointIn(part, maps.maskOf(tag, refined)),
    bestPlace: (tag) => maps.pointOf(bestPart(bag, tag, refined), maps.maskOf(tag, refined)),
    keys: {},
    hints: [["Click", "choose a place"]],
    legend: "A white line bounds the tag's mask. Without one, regions are lit by their scores.",
  };
}
