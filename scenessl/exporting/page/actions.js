const { result, thumbnails } = data;
const timed = result.duration !== null;
const last = (timed ? result.duration : result.frames) ?? 1;
const label = timed ? clock : (frame) => `frame ${Math.floor(frame)}`;
const titleOf = (name) => (typeof name === "number" ? `Action ${name}` : name);
const MOST_CARDS = 600;
const MOST_LANES = 12;

const found = result.segments.map((segment, index) => ({
  start: timed ? segment.start : segment.start_frame,
  end: timed ? segment.end : segment.end_frame,
  title: titleOf(segment.label),
  score: segment.score,
  thumbnail: thumbnails[index],
}));
const scored = found.some(({ score }) => score !== undefined);
const ranked = found.toSorted((a, b) => b.score - a.score);

function segmentsOf(level) {
  const starts = timed ? level.starts : level.start_frames;
  return starts.map((start, index) => ({ start, end: starts[index + 1] ?? last, title: titleOf(level.labels[index]) }));
}

// Detections of different classes may overlap, so each class has a lane. Clusters share one.
class LaneTimeline extends Timeline {
  groups = [];

  paint() {
    this.groups.forEach(([title, segments], group) => {
      const top = 6 + 24 * (scored ? group % MOST_LANES : 0);
      for (const { start, end } of segments) this.band(colourOf(group), start, end, top, title);
    });
  }
}
const timeline = new LaneTimeline(byId("timeline"), { first: 0, last, narrowest: last / 1000, label });

function go(time, still, play) {
  timeline.moveTo(time);
  player.show(timed ? time : null, still, play);
}

function card({ start, end, score, thumbnail }) {
  const picture = element("button", "picture");
  picture.title = `Play from ${label(start)}`;
  if (thumbnail) picture.append(Object.assign(new Image(), { loading: "lazy", alt: "", src: thumbnail }));
  picture.addEventListener("click", () => go(start, thumbnail, true));
  const length = timed ? `${(end - start).toFixed(1)} s` : plural(end - start, "frame");
  const note = element("span", "caption", `${label(start)} · ${length}`, element("b", "", score?.toPrecision(2) ?? ""));
  return element("div", "shot", picture, note);
}

function show(segments) {
  const listed = new Set(segments.slice(0, MOST_CARDS));
  const groups = new Map(scored ? found.map(({ title }) => [title, []]) : []);
  for (const segment of segments.toSorted((a, b) => a.start - b.start)) {
    if (!groups.has(segment.title)) groups.set(segment.title, []);
    groups.get(segment.title).push(segment);
  }
  timeline.groups = [...groups];
  timeline.canvas.style.height = `${28 + 24 * (scored ? Math.min(groups.size, MOST_LANES) : 1)}px`;
  timeline.draw();
  const sections = timeline.groups.flatMap(([title, own], group) => {
    const cards = own.filter((segment) => listed.has(segment)).map(card);
    const count = element("span", "quiet", plural(own.length, "segment"));
    const section = element("section", "", element("div", "heading", element("h2", "", title), count));
    section.append(element("div", "shots", ...cards));
    section.style.borderColor = colourOf(group);
    return cards.length ? [section] : [];
  });
  byId("actions").replaceChildren(...sections);
  const of = scored && segments.length < found.length ? `${segments.length} of ` : "";
  byId("totals").textContent = `${result.method} · ${of}${plural((of ? found : segments).length, "segment")}`;
}

if (result.levels) {
  const sizes = [`${new Set(found.map(({ title }) => title)).size} (the result)`, ...result.level_sizes];
  byId("level").append(...sizes.map((size) => new Option(size)));
  byId("level").addEventListener("change", ({ target: { selectedIndex } }) => {
    show(selectedIndex ? segmentsOf(result.levels[selectedIndex - 1]) : found);
  });
}
byId("levels").hidden = !result.levels;
byId("scores").hidden = !scored;
Object.assign(byId("count"), { max: found.length, value: data.shown });
byId("count").addEventListener("input", ({ target }) => show(ranked.slice(0, target.value)));
timeline.canvas.addEventListener("click", ({ offsetX }) => go(timeline.timeAt(offsetX), null, true));
player.video.addEventListener("timeupdate", () => timed && timeline.moveTo(player.video.currentTime));

fitPictures(result.source);
player.open(data.videos);
show(scored ? ranked.slice(0, data.shown) : found);
