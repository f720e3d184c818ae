// Actions over time, in a labelled lane for each name.

import { INK, Timeline } from "scenessl/timeline.js";

const MOST_LANES = 10;
const LANE = { pitch: 17, height: 14, top: 5 };
const RULER_AND_MARGIN = 24;

export class LaneTimeline extends Timeline {
  gutter = 104;
  lanes = [];
  selected = null;

  // Each of `groups` has a `title`, a `colour` and its `segments`. Where there are many, the last lane takes the rest.
  show(groups) {
    const alone = groups.length > MOST_LANES ? MOST_LANES - 1 : MOST_LANES;
    this.lanes = groups.slice(0, alone).map((group) => ({ title: group.title, groups: [group] }));
    const rest = groups.slice(alone);
    if (rest.length) this.lanes.push({ title: `${rest.length} others`, groups: rest });
    this.canvas.style.height = `${RULER_AND_MARGIN + LANE.pitch * Math.max(this.lanes.length, 1)}px`;
    this.draw();
  }

  segmentAt(moment, y) {
    const groups = this.lanes[Math.floor((y - LANE.top) / LANE.pitch)]?.groups ?? [];
    return groups.flatMap((group) => group.segments).find(({ from, to }) => from <= moment && moment < to);
  }

  paint() {
    this.lanes.forEach(({ title, groups }, lane) => {
      const top = LANE.top + LANE.pitch * lane;
      this.box("#ffffff08", this.gutter, top, this.width, LANE.height);
      this.text(groups.length === 1 ? groups[0].colour : INK.quiet, title, 8, top + 11, this.gutter - 14);
      for (const { colour, segments } of groups) {
        for (const segment of segments) {
          if (segment === this.selected) this.band("#fff", segment.from, segment.to, top - 2, [], LANE.height + 4);
          this.band(colour, segment.from, segment.to, top, [], LANE.height);
        }
      }
    });
  }
}
