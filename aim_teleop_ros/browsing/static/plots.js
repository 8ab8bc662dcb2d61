// The timeline: plots of the states and actions, the cursor, and the handles that trim.
import { byId, element } from "../text.js";

const COLOURS = ["#86bcff", "#7be29a", "#ff8a80", "#f5d76e", "#c3a6ff", "#5fd8d8", "#ff9de2"];
const RULER = 18; // px
const LEAST_SPAN = 4; // of a plot, in its unit, so that noise does not fill it
const LEAST_KEPT = 0.5; // s
const STEPS = [0.5, 1, 2, 5, 10, 30, 60, 300, 1800]; // s between the ruler's marks

export class Plots {
  #timeline = null;
  #expanded = null; // the title of the plot whose lines are shown apart
  #range = [0, 0];

  /** `seek` is given a frame, and `trim` an object with `start` or `end` in seconds. */
  constructor(seek, trim) {
    new ResizeObserver(() => this.#draw()).observe(byId("track"));
    this.#onDrag(byId("plots"), (frame) => seek(Math.floor(frame)));
    ["start", "end"].forEach((name, end) => {
      const move = (frame) => {
        const [range, least] = [[...this.#range], LEAST_KEPT * this.#timeline.rate];
        range[end] = Math.round(end ? Math.max(frame, range[0] + least) : Math.min(frame, range[1] - least));
        this.showRange(range);
        seek(range[end] - end);
      };
      const grip = byId(end ? "after" : "before").firstElementChild;
      this.#onDrag(grip, move, () => trim({ [name]: this.#range[end] / this.#timeline.rate }));
    });
  }

  #onDrag(target, move, drop = () => {}) {
    const follow = (event) => {
      const { left, width } = byId("track").getBoundingClientRect();
      move(Math.min(1, Math.max(0, (event.clientX - left) / width)) * this.#timeline.frames);
    };
    target.onpointerdown = (event) => {
      if (!this.#timeline || event.button) return;
      target.setPointerCapture(event.pointerId);
      target.onpointermove = follow;
      if (target === byId("plots")) follow(event);
    };
    target.onlostpointercapture = () => {
      target.onpointermove = null;
      if (this.#timeline) drop();
    };
  }

  show(timeline) {
    this.#timeline = timeline;
    this.#draw();
  }

  showRange(range) {
    this.#range = range;
    byId("before").style.width = this.#percent(range[0]);
    byId("after").style.width = this.#percent(this.#timeline.frames - range[1]);
  }

  showCursor(frame) {
    byId("cursor").style.left = this.#percent(frame + 0.5);
  }

  #percent(frames) {
    return `${(100 * frames) / this.#timeline.frames}%`;
  }

  #lanes() {
    const plots = (this.#timeline?.plots ?? []).map(({ lines, ...plot }) => (
      { ...plot, lines: lines.map((line, index) => ({ ...line, colour: COLOURS[index % COLOURS.length] })) }
    ));
    const expanded = plots.find(({ title }) => title === this.#expanded);
    return expanded?.lines.map((line) => ({ title: line.name.replaceAll("_", " "), lines: [line] }))
      ?? plots.map((plot) => (plot.has_joints ? { ...plot, lines: plot.lines.map(fromStart) } : plot));
  }

  #draw() {
    const [canvas, lanes] = [byId("plots"), this.#lanes()];
    const { clientWidth: width, clientHeight: height } = byId("track");
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    if (this.#timeline) drawRuler(pen, this.#timeline, width, height);
    const each = (height - RULER) / lanes.length;
    byId("titles").replaceChildren(...lanes.map((lane, index) => {
      const [low, high] = drawLane(pen, lane.lines, width, RULER + index * each, each);
      const units = [...new Set(lane.lines.map((line) => line.unit))].join(" or ");
      const title = element("button", lane.title, { title: lane.title });
      title.append(element("small", `${Math.round(low)} to ${Math.round(high)} ${units}`.replace(" °", "°")));
      title.onclick = () => {
        this.#expanded = this.#isExpanded() ? null : lane.title;
        this.#draw();
      };
      return title;
    }));
  }

  #isExpanded() {
    return this.#timeline.plots.some(({ title }) => title === this.#expanded);
  }
}

/** Joints lie far apart, so on one axis their motions would be too small to see. */
function fromStart(line) {
  const [state, action] = [line.state, line.action].map((series) => series.map((value) => value - line.state[0]));
  return { ...line, state, action };
}

function drawRuler(pen, { frames, rate, idle, drivers }, width, height) {
  const x = (frame) => (width * frame) / frames;
  pen.fillStyle = "#f5b54426";
  pen.beginPath();
  idle.forEach((isIdle, frame) => isIdle && pen.rect(x(frame), 0, x(1), height));
  pen.fill();
  Object.assign(pen, { font: "11px system-ui, sans-serif", fillStyle: "#94a0b2" });
  const step = STEPS.find((each) => x(each * rate) > 56) ?? STEPS.at(-1);
  for (let time = 0; x(time * rate) + 30 < width; time += step) {
    pen.fillRect(x(time * rate), 3, 1, 11);
    pen.fillText(`${time} s`, x(time * rate) + 4, 12);
  }
  // Where the driver changes, as at a take-over, the new one is named.
  let [frame, last] = [0, drivers.find(([driver]) => driver)?.[0]];
  pen.fillStyle = "#ff9de2";
  for (const [driver, count] of drivers) {
    if (driver && driver !== last) {
      pen.fillRect(x(frame), RULER, 1, height);
      pen.fillText(driver, x(frame) + 4, RULER + 11);
    }
    [frame, last] = [frame + count, driver || last];
  }
}

/** Returns the least and the greatest value in the lane. */
function drawLane(pen, lines, width, top, height) {
  const values = lines.flatMap(({ state, action }) => [state, action]).flat();
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const y = (value) => top + height / 2 - ((value - (low + high) / 2) * (height - 10)) / Math.max(high - low, LEAST_SPAN);
  pen.fillStyle = "#465267";
  pen.fillRect(0, top, width, 1);
  for (const { state, action, colour } of lines) {
    for (const [series, dashes] of [[state, []], [action, [3, 3]]]) {
      pen.beginPath();
      series.forEach((value, frame) => pen.lineTo((width * (frame + 0.5)) / series.length, y(value)));
      pen.strokeStyle = colour;
      pen.setLineDash(dashes);
      pen.stroke();
    }
  }
  return [low, high];
}
