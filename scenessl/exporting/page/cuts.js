// Scenes as bands over time, under a bar for each cut. `film` has edges, scores, opens and label.
class CutTimeline extends Timeline {
  static BARS = 62;

  constructor(canvas, film, { toggle, seek }) {
    const [first, last] = [film.edges[0], film.edges.at(-1)];
    super(canvas, { first, last, narrowest: (4 * (last - first)) / film.edges.length, label: film.label });
    Object.assign(this, { film, hovered: null });
    canvas.addEventListener("click", (event) => {
      const cut = this.cutAt(event);
      if (cut === null) seek(this.timeAt(event.offsetX));
      else toggle(cut);
    });
    canvas.addEventListener("mousemove", (event) => this.hover(this.cutAt(event)));
    canvas.addEventListener("mouseleave", () => this.hover(null));
  }

  // The shot whose bar is under the pointer. In a crowd, boundaries and tall bars win.
  cutAt({ offsetX, offsetY }) {
    if (offsetY > CutTimeline.BARS) return null;
    const { edges, opens, scores } = this.film;
    let [best, most] = [null, -Infinity];
    const first = Math.max(lastAtMost(edges, this.timeAt(offsetX - 5)), 1);
    for (let shot = first; shot < opens.length && this.x(edges[shot]) <= offsetX + 5; shot++) {
      const away = Math.abs(this.x(edges[shot]) - offsetX);
      const pull = 2 * opens[shot] + 3 * scores[shot] - away;
      if (away <= 5 && pull > most) [best, most] = [shot, pull];
    }
    return best;
  }

  hover(shot) {
    if (shot === this.hovered) return;
    this.hovered = shot;
    this.canvas.style.cursor = shot === null ? "" : "pointer";
    this.draw();
  }

  paint(width) {
    const { edges, opens, scores } = this.film;
    const bars = CutTimeline.BARS;
    const starts = [...opens.keys()].filter((shot) => opens[shot]);
    starts.forEach((shot, scene) => {
      this.band(colourOf(scene), edges[shot], edges[starts[scene + 1] ?? opens.length], bars + 3, scene + 1);
    });
    const thick = (this.last - this.first) / opens.length > (8 * (this.to - this.from)) / width ? 3 : 1;
    for (const chosen of [false, true]) {
      for (let shot = 1; shot < opens.length; shot++) {
        if (opens[shot] !== chosen) continue;
        const tall = Math.max(scores[shot] * (bars - 6), chosen ? 8 : 2);
        this.box(chosen ? "#ffb454" : "#59637a", this.x(edges[shot]) - thick / 2, bars - tall, thick, tall);
      }
    }
    if (this.hovered !== null) {
      const at = this.x(edges[this.hovered]);
      const action = opens[this.hovered] ? "Remove boundary" : "Add boundary";
      const note = `${action} at ${this.label(edges[this.hovered])} · score ${scores[this.hovered].toFixed(2)}`;
      const wide = this.pen.measureText(note).width + 12;
      const left = at + wide + 8 > width ? at - wide - 6 : at + 6;
      this.box("#7cc4ff", at - 1, 0, 2, bars);
      this.box("#2a303c", left, 2, wide, 19);
      this.text("#fff", note, left + 6, 15);
    }
  }
}
