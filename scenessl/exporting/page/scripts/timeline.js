// A canvas over time that zooms and pans, with a ruler and a playhead. Subclasses `paint` what lies on it.

const RULER_HEIGHT = 17;
const TICK_SPACING = 90;
const LEAST_MOVE_PIXELS = 0.5;
const TICKS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
const WHEEL_FOR_E_FOLD_ZOOM = 400;
export const BAND_HEIGHT = 20;
export const INK = { dark: "#101216", faint: "#59637a", quiet: "#98a1b3", accent: "#ffb454", focus: "#7cc4ff" };

export class Timeline {
  // Pixels at the left that are kept for labels.
  gutter = 0;

  // `seek` is called with the time under the pointer as it is pressed or dragged, and with the event.
  constructor(canvas, { first, last, narrowest, label, seek }) {
    Object.assign(this, { canvas, first, last, narrowest, label, from: first, to: last, playhead: first });
    this.pen = canvas.getContext("2d");
    new ResizeObserver(() => this.#resize()).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    const seekTo = (event) => seek(Math.max(this.from, Math.min(this.timeAt(event.offsetX), this.to)), event);
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      document.activeElement.blur(); // so that a name being typed is kept before the selection moves
      canvas.setPointerCapture(event.pointerId);
      seekTo(event);
    });
    canvas.addEventListener("pointermove", (event) => canvas.hasPointerCapture(event.pointerId) && seekTo(event));
    this.#resize();
  }

  x(time) {
    return this.gutter + ((time - this.from) / (this.to - this.from)) * (this.width - this.gutter);
  }

  timeAt(x) {
    return this.from + ((x - this.gutter) / (this.width - this.gutter)) * (this.to - this.from);
  }

  moveTo(time) {
    this.playhead = time;
    if (Math.abs(this.x(time) - this.drawnPlayhead) < LEAST_MOVE_PIXELS) return;
    const length = this.to - this.from;
    this.#view(time < this.from || time > this.to ? time - length / 4 : this.from, length);
  }

  zoom(factor, around = this.playhead) {
    const length = this.to - this.from;
    const zoomed = Math.max(length * factor, this.narrowest);
    this.#view(around - ((around - this.from) / length) * zoomed, zoomed);
  }

  get keys() {
    return { "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2) };
  }

  #view(from, wantedLength) {
    const length = Math.min(wantedLength, this.last - this.first);
    this.from = Math.max(this.first, Math.min(from, this.last - length));
    this.to = this.from + length;
    this.draw();
  }

  #wheel(event) {
    event.preventDefault();
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      const length = this.to - this.from;
      this.#view(this.from + ((event.deltaX || event.deltaY) / this.width) * length, length);
    } else {
      this.zoom(Math.exp(event.deltaY / WHEEL_FOR_E_FOLD_ZOOM), this.timeAt(event.offsetX));
    }
  }

  #resize() {
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight - RULER_HEIGHT;
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "11px system-ui, sans-serif";
    this.draw();
  }

  box(colour, left, top, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(left, top, width, height);
  }

  // Text that would be wider than `room` is cut short.
  text(colour, text, left, baseline, room = Infinity) {
    const width = this.pen.measureText(text).width;
    const fitting = Math.floor((text.length * room) / width) - 2;
    if (width > room && fitting < 3) return;
    this.pen.fillStyle = colour;
    this.pen.fillText(width > room ? `${text.slice(0, fitting)}…` : text, left, baseline);
  }

  band(colour, from, to, top, titles = [], height = BAND_HEIGHT) {
    const left = Math.max(this.x(from), this.gutter);
    const width = Math.min(this.x(to), this.width) - left;
    if (width <= 0) return;
    this.box(colour, left, top, Math.max(width - 1, 0.5), height);
    const room = width - 8;
    const title = titles.find((text) => room > 7 * Math.min(text.length, 8));
    if (title) this.text(INK.dark, title, left + 4, top + 14, room);
  }

  // However often it is asked, the canvas is drawn once for each frame of the screen.
  draw() {
    this.drawing ??= requestAnimationFrame(() => {
      this.drawing = null;
      if (!this.width) return;
      this.pen.clearRect(0, 0, this.width, this.height + RULER_HEIGHT);
      this.paint();
      this.#paintRuler();
      this.drawnPlayhead = this.x(this.playhead);
      this.box("#fff", this.drawnPlayhead - 1, 0, 2, this.height);
    });
  }

  #paintRuler() {
    const rough = ((this.to - this.from) * TICK_SPACING) / (this.width - this.gutter);
    const tick = TICKS.find((step) => step >= rough) ?? Math.ceil(rough);
    for (let time = Math.ceil(this.from / tick) * tick; time < this.to; time += tick) {
      this.box(INK.faint, this.x(time), this.height + 2, 1, 12);
      this.text(INK.quiet, this.label(time), this.x(time) + 4, this.height + 12);
    }
  }
}
