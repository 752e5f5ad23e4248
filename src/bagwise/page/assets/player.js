// The one audio player, and the controls and playheads that follow it.

const audio = byId("audio");
const playing = { bag: null, part: null, from: 0, sources: [] };

/** Play a bag from a time. With a part, stop at that part's end. */
function play(bag, from, part = null) {
  const isLoaded = bag === playing.bag && !audio.error;
  Object.assign(playing, { bag, part, from }, !isLoaded && { sources: mediaUrls(bag) });
  if (!isLoaded) audio.src = playing.sources.shift();
  audio.currentTime = from;
  resume();
  byId("player").hidden = false;
  byId("seek").max = lengthOf(bag);
  fill(byId("now-title"), titleOf(bag)).href = href("file", bag);
  fill(byId("now-detail"), wholesOf(bag).join(" · "));
  showPlayback();
}

function resume() {
  // This fails when another clip is chosen first, or the file is unplayable, which is shown below.
  audio.play().catch(() => {});
}

const togglePlayback = () => (audio.paused ? resume() : audio.pause());
const isPlaying = (part) => part === playing.part && !audio.paused && !audio.error;

function playButton(part) {
  if (!isAudio) return null;
  return el(
    "button.round",
    {
      "data-part": part,
      "aria-pressed": String(isPlaying(part)),
      "aria-label": `Play ${titleOf(bagOf[part])}, ${partName(part)}`,
      onclick: () => (isPlaying(part) ? audio.pause() : play(bagOf[part], starts[part], part)),
    },
    icon("play"),
    icon("pause"),
  );
}

function showPlayback() {
  if (playing.bag === null) return;
  const [time, length] = [audio.currentTime, lengthOf(playing.bag)];
  if (playing.part !== null && time >= ends[playing.part]) {
    audio.pause();
    playing.part = null;
  }
  for (const button of document.querySelectorAll("[data-part]")) {
    button.setAttribute("aria-pressed", isPlaying(Number(button.dataset.part)));
  }
  for (const head of document.querySelectorAll(".playhead")) {
    head.hidden = Number(head.dataset.bag) !== playing.bag;
    head.style.left = `${100 * Math.min(1, time / length)}%`;
  }
  byId("toggle").setAttribute("aria-pressed", !audio.paused && !audio.error);
  byId("seek").value = time;
  fill(byId("clock"), `${clock(time)} / ${clock(length)}`);
}

fill(byId("toggle"), icon("play"), icon("pause")).addEventListener("click", togglePlayback);
byId("seek").addEventListener("input", ({ target }) => {
  playing.part = null;
  audio.currentTime = target.value;
});
for (const event of ["timeupdate", "play", "pause", "error"])
  audio.addEventListener(event, showPlayback);
audio.addEventListener("error", () => {
  if (playing.sources.length) {
    audio.src = playing.sources.shift();
    audio.currentTime = playing.from;
    return resume();
  }
  const advice = "Cannot play this file: it has moved, or this browser lacks its format.";
  fill(byId("now-detail"), el("span.problem", null, advice));
});
