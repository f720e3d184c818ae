const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function fitPictures(source) {
  const [, , width, height] = source?.picture ?? [0, 0, 16, 9];
  document.body.style.setProperty("--aspect", width / height);
}

function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const minutes = whole >= 3600 ? `${Math.floor(whole / 3600)}:${two((whole / 60) % 60)}` : Math.floor(whole / 60);
  return `${minutes}:${two(whole % 60)}`;
}

// Where the video was when the page was made. Only a script can be read from beside a page that has no server.
function readNote(src) {
  return new Promise((resolve) => {
    const script = Object.assign(document.createElement("script"), { src });
    script.onload = script.onerror = () => resolve(script.place);
    document.head.append(script);
  });
}

// Tries each address of a video in turn, and shows a still where none plays.
const player = {
  video: byId("video"),
  untried: [],
  playable: false,
  async open({ urls, note }) {
    this.place = note && (await readNote(note));
    this.untried = this.place ? [...urls, this.place.url] : [...urls];
    this.next();
  },
  next() {
    this.playable = this.untried.length > 0;
    if (this.playable) this.video.src = this.untried.shift();
    else this.video.pause();
    this.video.hidden = !this.playable;
    byId("still").hidden = this.playable || !byId("still").src;
    byId("unplayable").hidden = this.playable;
  },
  // A little past the start, since a time rounded down would show the last frame of the shot before.
  show(seconds, still, play) {
    this.wanted = { seconds, play };
    if (still) byId("still").src = still;
    byId("still").hidden = this.playable || !still;
    if (!this.playable || seconds === null || !this.video.readyState) return;
    this.video.currentTime = seconds + 0.004;
    if (play) this.video.play().catch(() => {});
  },
};
player.video.addEventListener("error", () => player.next());
player.video.addEventListener("loadedmetadata", () => {
  if (!player.video.videoWidth) player.next();
  else if (player.wanted) player.show(player.wanted.seconds, null, player.wanted.play);
});
byId("locate").addEventListener("change", ({ target }) => {
  if (target.files.length) player.open({ urls: [URL.createObjectURL(target.files[0])] });
});
