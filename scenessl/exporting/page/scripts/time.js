// Seconds, frames and timecode.

// The index of the last of the rising `items` whose key is at most `value`, or else 0.
export function lastAtMost(items, value, keyOf = (item) => item) {
  let low = 0;
  let high = items.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (keyOf(items[middle]) <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

const twoDigits = (number) => String(Math.floor(number)).padStart(2, "0");

export function clock(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}:${twoDigits(seconds % 60)}`;
  return `${Math.floor(minutes / 60)}:${twoDigits(minutes % 60)}:${twoDigits(seconds % 60)}`;
}

export function timecodeAt({ rate, base, offset, first, dropFrame }, seconds) {
  let count = first + Math.round((seconds - offset) * rate);
  if (dropFrame) {
    // Some labels are skipped at the start of each minute but every tenth.
    const dropped = base / 15;
    const minute = 60 * base - dropped;
    const tenMinutes = 10 * minute + dropped;
    const minutesSince = Math.floor(Math.max((count % tenMinutes) - dropped, 0) / minute);
    count += dropped * (9 * Math.floor(count / tenMinutes) + minutesSince);
  }
  const whole = Math.floor(count / base);
  const time = [(whole / 3600) % 24, (whole / 60) % 60, whole % 60].map(twoDigits).join(":");
  return `${time}${dropFrame ? ";" : ":"}${twoDigits(count % base)}`;
}

// Containers round their times, some to the millisecond.
const ROUNDING_SECONDS = 0.001;
const STEADY_WITHIN_FRAMES = 0.3;

// Published lists of shots leave out the frames of dissolves.
function withGapsFilled(spans) {
  return spans.flatMap((span, index) => {
    const next = spans[index + 1];
    if (!next || next.start_frame <= span.end_frame) return [span];
    return [span, { start: span.end, end: next.start, start_frame: span.end_frame, end_frame: next.start_frame }];
  });
}

// When each frame is shown. `spans` have a start and an end, in both seconds and frames.
// At a variable rate the times inside a span are estimates, until `fetchTimes` has given the true ones.
export class Frames {
  constructor(spans, rate, fetchTimes = null) {
    this.spans = withGapsFilled(spans);
    this.fetchTimes = fetchTimes;
    this.asked = new Map();
    this.fetched = new Map();
    this.steady = this.spans.every((span) => {
      const expected = (span.end - span.start) * rate;
      return Math.abs(expected - (span.end_frame - span.start_frame)) < STEADY_WITHIN_FRAMES;
    });
  }

  spanOf(frame) {
    return this.spans[lastAtMost(this.spans, frame, (span) => span.start_frame)];
  }

  // Whether the times of the frames around this one are exact.
  knows(frame) {
    return this.steady || this.fetched.has(this.spanOf(frame));
  }

  // Resolves to the same, once they have been asked for.
  async learn(frame) {
    const span = this.spanOf(frame);
    if (!this.knows(frame) && this.fetchTimes) {
      if (!this.asked.has(span)) this.asked.set(span, this.fetchTimes(span.start, span.end));
      const times = await this.asked.get(span).finally(() => this.asked.delete(span));
      if (times.length === span.end_frame - span.start_frame) this.fetched.set(span, times);
    }
    return this.knows(frame);
  }

  at(seconds) {
    const time = seconds + ROUNDING_SECONDS;
    const span = this.spans[lastAtMost(this.spans, time, ({ start }) => start)];
    if (this.fetched.has(span)) return span.start_frame + lastAtMost(this.fetched.get(span), time);
    const count = span.end_frame - span.start_frame;
    const passed = Math.floor(((time - span.start) / (span.end - span.start)) * count);
    return span.start_frame + Math.max(Math.min(passed, count - 1), 0);
  }

  startOf(frame) {
    const span = this.spanOf(frame);
    const passed = frame - span.start_frame;
    if (passed <= 0) return span.start;
    if (frame >= span.end_frame) return span.end;
    if (this.fetched.has(span)) return this.fetched.get(span)[passed];
    const time = span.start + ((span.end - span.start) * passed) / (span.end_frame - span.start_frame);
    return Number(time.toFixed(6));
  }
}
