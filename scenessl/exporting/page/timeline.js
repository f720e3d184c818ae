// The index of the last of the rising `values` that is at most `value`.
function lastAtMost(values, value) {
  let [low, high] = [0, values.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (values[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

// Scenes as bands over time, under a bar for each cut. `film` has edges, scores, opens, label and colour.
class Timeline {
  static BARS = 62;

  constructor(canvas, film, { toggle, seek }) {
    Object.assign(this, { canvas, film, hovered: null, playhead: film.edges[0] });
    [this.from, this.to] = [film.edges[0], film.edges.at(-1)];
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("click", (event) => {
      const cut = this.cutAt(event);
      if (cut === null) seek(this.timeAt(event.offsetX));
      else toggle(cut);
    });
    canvas.addEventListener("mousemove", (event) => this.hover(this.cutAt(event)));
    canvas.addEventListener("mouseleave", () => this.hover(null));
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  x(time) {
    return ((time - this.from) / (this.to - this.from)) * this.canvas.clientWidth;
  }

  timeAt(x) {
    return this.from + (x / this.canvas.clientWidth) * (this.to - this.from);
  }

  // The shot whose bar is under the pointer. In a crowd, boundaries and tall bars win.
  cutAt({ offsetX, offsetY }) {
    if (offsetY > Timeline.BARS) return null;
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

  view(from, length) {
    const [first, last] = [this.film.edges[0], this.film.edges.at(-1)];
    length = Math.min(length, last - first);
    this.from = Math.max(first, Math.min(from, last - length));
    this.to = this.from + length;
    this.draw();
  }

  wheel(event) {
    event.preventDefault();
    const { edges } = this.film;
    const length = this.to - this.from;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      return this.view(this.from + ((event.deltaX || event.deltaY) / this.canvas.clientWidth) * length, length);
    }
    const zoomed = Math.max(length * Math.exp(event.deltaY / 400), (4 * (edges.at(-1) - edges[0])) / edges.length);
    this.view(this.timeAt(event.offsetX) - (event.offsetX / this.canvas.clientWidth) * zoomed, zoomed);
  }

  moveTo(time) {
    this.playhead = time;
    const length = this.to - this.from;
    this.view(time < this.from || time > this.to ? time - length / 4 : this.from, length);
  }

  draw() {
    const { canvas, film } = this;
    const { edges, opens, scores } = film;
    const [width, height, bars] = [canvas.clientWidth, canvas.clientHeight, Timeline.BARS];
    if (!width) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    const box = (colour, ...place) => {
      pen.fillStyle = colour;
      pen.fillRect(...place);
    };
    const text = (colour, ...place) => {
      pen.fillStyle = colour;
      pen.fillText(...place);
    };
    const starts = [...opens.keys()].filter((shot) => opens[shot]);
    starts.forEach((shot, scene) => {
      const left = Math.max(this.x(edges[shot]), 0);
      const wide = this.x(edges[starts[scene + 1] ?? opens.length]) - left;
      if (wide <= 0 || left > width) return;
      box(film.colour(scene), left, bars + 3, Math.max(wide - 1, 0.5), 20);
      if (wide > 8 + 7 * String(scene + 1).length) text("#101216", scene + 1, left + 4, bars + 17);
    });
    const thick = (edges.at(-1) - edges[0]) / opens.length > (8 * (this.to - this.from)) / width ? 3 : 1;
    for (const chosen of [false, true]) {
      for (let shot = 1; shot < opens.length; shot++) {
        if (opens[shot] !== chosen) continue;
        const tall = Math.max(scores[shot] * (bars - 6), chosen ? 8 : 2);
        box(chosen ? "#ffb454" : "#59637a", this.x(edges[shot]) - thick / 2, bars - tall, thick, tall);
      }
    }
    const rough = ((this.to - this.from) * 90) / width;
    const tick = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].find((step) => step >= rough) ?? Math.ceil(rough);
    for (let time = Math.ceil(this.from / tick) * tick; time < this.to; time += tick) {
      box("#59637a", this.x(time), bars + 25, 1, 12);
      text("#98a1b3", film.label(time), this.x(time) + 4, bars + 37);
    }
    box("#fff", this.x(this.playhead) - 1, 0, 2, bars + 25);
    if (this.hovered !== null) {
      const at = this.x(edges[this.hovered]);
      const action = opens[this.hovered] ? "Remove boundary" : "Add boundary";
      const note = `${action} at ${film.label(edges[this.hovered])} · score ${scores[this.hovered].toFixed(2)}`;
      const wide = pen.measureText(note).width + 12;
      const left = at + wide + 8 > width ? at - wide - 6 : at + 6;
      box("#7cc4ff", at - 1, 0, 2, bars);
      box("#2a303c", left, 2, wide, 19);
      text("#fff", note, left + 6, 15);
    }
  }
}
