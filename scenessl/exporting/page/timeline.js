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

const colourOf = (number) => `hsl(${(205 + number * 67) % 360} 45% 64%)`;

// A canvas over time that zooms and pans, with a ruler and a playhead. Subclasses `paint` what lies on it.
class Timeline {
  constructor(canvas, { first, last, narrowest, label }) {
    Object.assign(this, { canvas, first, last, narrowest, label, from: first, to: last, playhead: first });
    this.pen = canvas.getContext("2d");
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  x(time) {
    return ((time - this.from) / (this.to - this.from)) * this.canvas.clientWidth;
  }

  timeAt(x) {
    return this.from + (x / this.canvas.clientWidth) * (this.to - this.from);
  }

  view(from, length) {
    length = Math.min(length, this.last - this.first);
    this.from = Math.max(this.first, Math.min(from, this.last - length));
    this.to = this.from + length;
    this.draw();
  }

  wheel(event) {
    event.preventDefault();
    const length = this.to - this.from;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      return this.view(this.from + ((event.deltaX || event.deltaY) / this.canvas.clientWidth) * length, length);
    }
    const zoomed = Math.max(length * Math.exp(event.deltaY / 400), this.narrowest);
    this.view(this.timeAt(event.offsetX) - (event.offsetX / this.canvas.clientWidth) * zoomed, zoomed);
  }

  moveTo(time) {
    this.playhead = time;
    const length = this.to - this.from;
    this.view(time < this.from || time > this.to ? time - length / 4 : this.from, length);
  }

  box(colour, ...place) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(...place);
  }

  text(colour, ...place) {
    this.pen.fillStyle = colour;
    this.pen.fillText(...place);
  }

  band(colour, start, end, top, title) {
    const left = Math.max(this.x(start), 0);
    const wide = this.x(end) - left;
    if (wide <= 0 || left > this.canvas.clientWidth) return;
    this.box(colour, left, top, Math.max(wide - 1, 0.5), 20);
    if (wide > 8 + 7 * String(title).length) this.text("#101216", title, left + 4, top + 14);
  }

  draw() {
    const { canvas, pen } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (!width) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    this.paint(width);
    const rough = ((this.to - this.from) * 90) / width;
    const tick = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].find((step) => step >= rough) ?? Math.ceil(rough);
    for (let time = Math.ceil(this.from / tick) * tick; time < this.to; time += tick) {
      this.box("#59637a", this.x(time), height - 17, 1, 12);
      this.text("#98a1b3", this.label(time), this.x(time) + 4, height - 5);
    }
    this.box("#fff", this.x(this.playhead) - 1, 0, 2, height - 17);
  }
}
