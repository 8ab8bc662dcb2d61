// Plays an episode. Each frame's poses and pictures come in one reply, so they are always in step.
// The next is asked for after the last has arrived, so a slow link skips frames and keeps the pace.
import { paint } from "../cameras.js";
import { byId, element, write } from "../text.js";
import { Plots } from "./plots.js";
import { alarm, ask, pause } from "./server.js";
import { seconds } from "./words.js";

const RETRY = 1000; // ms

export class Player {
  #episode = null;
  #timeline = null;
  #plots;
  #view = null;
  #poses = null;
  #position = 0; // a frame; while playing, the one at the time `#since`
  #since = null;
  #speed = 1;
  #run = 0; // It rises with each episode that is opened, which ends the work on the one before.
  #wake = () => {};

  /** `trim` is given an object with `start` or `end` in seconds. */
  constructor(trim) {
    this.#plots = new Plots((frame) => this.seek(frame), trim);
    byId("play").onclick = () => this.toggle();
    byId("speed").oninput = () => this.#since !== null && this.#play(this.#frame());
    byId("start-here").onclick = () => trim({ start: this.#frame() / this.#timeline.rate });
    byId("end-here").onclick = () => trim({ end: (this.#frame() + 1) / this.#timeline.rate });
  }

  /** Loads the 3D view, which is large, and so is left until the list has been shown. */
  async loadView() {
    try {
      const [{ View }, layout] = await Promise.all([import("../view.js"), ask("scene").then((it) => it.json())]);
      this.#view = new View(byId("view"));
      this.#view.build(layout);
      this.#view.place(this.#poses ?? layout.poses);
    } catch (error) {
      write(byId("notice"), `There is no 3D view: ${error.message}`);
    }
  }

  /** Shows the latest facts about an episode, and starts to play it if it is another one. */
  show(episode) {
    const [isSame, edition] = [episode?.number === this.#episode?.number && episode?.key === this.#episode?.key, this.#episode?.edition];
    this.#episode = episode;
    if (!isSame) this.#open();
    else if (this.#timeline && episode.edition !== edition) this.showTrim();
  }

  showTrim() {
    if (this.#timeline) this.#plots.showRange(this.#range());
  }

  toggle() {
    if (!this.#timeline) return;
    if (this.#since !== null) return this.seek(this.#frame());
    const [first, end] = this.#range();
    this.#play(this.#position >= first && this.#position < end - 1 ? this.#position : first);
  }

  seek(frame) {
    if (!this.#timeline) return;
    [this.#position, this.#since] = [Math.min(this.#timeline.frames - 1, Math.max(0, frame)), null];
    write(byId("play"), "Play");
    this.#wake();
  }

  step(frames) {
    if (this.#timeline) this.seek(this.#frame() + frames);
  }

  #play(frame) {
    [this.#position, this.#since, this.#speed] = [frame, performance.now(), Number(byId("speed").value)];
    write(byId("play"), "Pause");
    this.#wake();
  }

  #range() {
    const [{ trim }, { frames, rate }] = [this.#episode, this.#timeline];
    return trim ? [Math.round(trim.start * rate), Math.min(frames, Math.round(trim.end * rate))] : [0, frames];
  }

  #frame() {
    if (this.#since === null) return this.#position;
    const played = Math.floor(((performance.now() - this.#since) * this.#speed * this.#timeline.rate) / 1000);
    return Math.min(this.#position + played, this.#range()[1] - 1);
  }

  async #open() {
    const run = ++this.#run;
    this.#setTimeline(null);
    this.#wake();
    while (run === this.#run && this.#episode) {
      const path = `${this.#episode.number}/${this.#episode.key}`;
      try {
        if (!this.#timeline) {
          const timeline = await (await ask(`${path}/timeline`)).json();
          if (run !== this.#run) return;
          this.#setTimeline(timeline);
          await this.#showFrame(path, this.#range()[0], run);
          if (run === this.#run) this.#play(this.#range()[0]);
        }
        await this.#follow(path, run);
      } catch (error) {
        if (run !== this.#run) return;
        alarm("player", error.message);
        if (!this.#episode.figures && this.#episode.is_read) return; // Its bag cannot be read.
        await pause(RETRY);
      }
    }
  }

  #setTimeline(timeline) {
    [this.#timeline, this.#since] = [timeline, null];
    alarm("player");
    this.#plots.show(timeline);
    byId("pictures").classList.toggle("waiting", true);
    for (const id of ["play", "start-here", "end-here"]) byId(id).disabled = !timeline;
    write(byId("time"), "");
    if (!timeline) return;
    this.showTrim();
    if (this.#view) write(byId("notice"), timeline.notice);
    if (String(timeline.cameras) === String([...byId("cameras").children].map((tile) => tile.name))) return;
    byId("cameras").replaceChildren(...timeline.cameras.map((name) => {
      const tile = element("button", "", { name, onclick: () => (tile.ariaPressed = String(tile.ariaPressed !== "true")) });
      tile.append(element("canvas"), element("span", name.replaceAll("_", " ")));
      return tile;
    }));
  }

  async #follow(path, run) {
    for (let shown = null; run === this.#run; ) {
      const frame = this.#frame();
      if (frame !== shown) await this.#showFrame(path, (shown = frame), run);
      else if (this.#since === null) await new Promise((resolve) => (this.#wake = resolve));
      else if (frame >= this.#range()[1] - 1) this.seek(frame);
      else await new Promise(requestAnimationFrame);
    }
  }

  async #showFrame(path, frame, run) {
    const response = await ask(`${path}/${frame}`);
    const body = await response.arrayBuffer();
    let end = 0;
    const [poses, ...files] = response.headers.get("x-sizes").split(" ").map((size) => body.slice(end, (end += Number(size))));
    const pictures = await Promise.all(files.map((file) => createImageBitmap(new Blob([file])).catch(() => null)));
    if (run === this.#run) {
      alarm("player");
      pictures.forEach((picture, index) => paint(byId("cameras").children[index].firstChild, picture));
      this.#poses = JSON.parse(new TextDecoder().decode(poses));
      this.#view?.place(this.#poses);
      this.#plots.showCursor(frame);
      byId("pictures").classList.toggle("waiting", false);
      const { frames, rate } = this.#timeline;
      write(byId("time"), `${(frame / rate).toFixed(2)} s of ${seconds(frames / rate)}`);
    }
    for (const picture of pictures) picture?.close();
  }
}
