// The panel that floats before the user: the state, the arms, the checklist, and buttons for bare hands.
import { THREE } from "./three/index.js";

const WIDTH = 1100, HEIGHT = 640, MARGIN = 28; // pixels
const PIXEL = 0.0004; // m
const BAR = 110; // pixels, the height of a row of buttons
const REACH = 0.025; // m before or behind the panel, within which a fingertip presses
const PERIOD = 200; // ms between two paintings
const MAX_GOALS = 6;
const INK = { good: "#45d08c", calm: "#5aa9ff", warn: "#f5b544", stop: "#f0453d", text: "#e8ecf2", dim: "#94a0b2", next: "#ff9de2", linked: "#c3a6ff" };
const BUTTONS = ["stop", "mode", "precision", "home"];
const LEGEND = "Squeeze: move    Trigger: grip    B, Y: stop    A: mode    X: precision    Stick click: home";
const TORSO_LEGEND = "Stick while squeezing: raise, lower or turn the torso", LINK_LEGEND = "Hold X: link the hands";
/** The stick's deflection that each of the torso's buttons stands for. It gives half of the top speed. */
export const TORSO_BUTTONS = { raise: [0.8, 0], lower: [-0.8, 0], left: [0, 0.8], right: [0, -0.8] };

/** Returns the panel's lines, each as its text, its colour's name and its height in pixels. */
export function linesOf({ headline, notice, warning, halts = [], arms = [], clutched = [], precision, task, episodes, pair, torso }) {
  const ofArm = (arm) => [arm.mode, precision && "precision", arm.held && `holding ${arm.held}`, arm.height];
  const goals = task?.goals ?? [];
  const next = Math.max(0, goals.findIndex(({ state }) => state === "next"));
  const first = Math.max(0, Math.min(next - 1, goals.length - MAX_GOALS));
  return [
    [headline.title, headline.tone, 54],
    [headline.detail, "text", 30],
    ...(episodes?.alarm ? [[episodes.alarm, "stop", 34]] : []),
    ...[notice, warning, ...halts].filter(Boolean).map((words) => [words, "warn", 28]),
    ...(episodes && !episodes.gone ? [[
      `${episodes.words}. Stick ${episodes.recording ? "right keeps, left discards" : "forward starts one"}`
        + (episodes.can_undo && !episodes.recording ? `, back keeps discarded episode ${episodes.undo_number}` : ""),
      episodes.recording ? "stop" : "text", 30,
    ]] : []),
    ...(pair ? [[["Hands linked", pair.squeeze].filter(Boolean).join(", "), "linked", 34]] : []),
    ...arms.map((arm) => [
      `${arm.name}: ${ofArm(arm).filter(Boolean).join(", ")}`, clutched.includes(arm.id) ? "good" : "dim", 30,
    ]),
    ...(torso ? [[`Torso: ${torso.mode}, ${torso.words}`, torso.is_held_up ? "warn" : "dim", 30]] : []),
    ...goals.slice(first, first + MAX_GOALS).map(({ name, state, why }) => (
      state === "next" ? [`> ${name}: ${why}`, "next", 28]
        : [`${state === "met" ? "✓" : "·"} ${name}`, state === "met" ? "good" : "dim", 26]
    )),
  ];
}

function* wrapped(pen, text) {
  let line = "";
  for (const word of text.split(/\s/)) {
    if (line && pen.measureText(`${line} ${word}`).width > WIDTH - 2 * MARGIN) {
      yield line;
      line = word;
    } else line = line ? `${line} ${word}` : word;
  }
  yield line;
}

export class Board extends THREE.Mesh {
  #pen;
  #rows = [BUTTONS]; // of buttons, from the bottom up
  #shown = "";
  #painted = -Infinity;

  constructor() {
    const canvas = Object.assign(document.createElement("canvas"), { width: WIDTH, height: HEIGHT });
    const map = Object.assign(new THREE.CanvasTexture(canvas), { colorSpace: THREE.SRGBColorSpace, anisotropy: 4 });
    super(
      new THREE.PlaneGeometry(WIDTH * PIXEL, HEIGHT * PIXEL),
      new THREE.MeshBasicMaterial({ map, transparent: true, depthTest: false }),
    );
    this.renderOrder = 2;
    this.#pen = canvas.getContext("2d", { willReadFrequently: true });
  }

  /** Returns the button that a fingertip at that point in the world presses, if any. */
  buttonAt(point) {
    const { x, y, z } = this.worldToLocal(point.clone());
    const fromBottom = y / PIXEL + HEIGHT / 2;
    const row = Math.abs(z) < REACH ? this.#rows[Math.floor(fromBottom / BAR)] : undefined;
    return row?.[Math.floor((x / PIXEL / WIDTH + 0.5) * row.length)];
  }

  /** `pressed` is null while there is no bare hand. */
  show(lines, pressed, { episodes, torso, arms = [] }) {
    // Each keeps its place, so that a finger that lingers presses no other.
    const body = [...(arms.length > 1 ? ["link"] : []), ...(torso ? Object.keys(TORSO_BUTTONS) : [])];
    this.#rows = [episodes ? [...BUTTONS, "start", "keep", "discard"] : BUTTONS, ...(body.length ? [body] : [])];
    const more = [arms.length > 1 && LINK_LEGEND, torso && TORSO_LEGEND].filter(Boolean).join("    ");
    const wanted = JSON.stringify([lines, pressed]);
    if (wanted === this.#shown || performance.now() - this.#painted < PERIOD) return;
    [this.#shown, this.#painted] = [wanted, performance.now()];
    const pen = this.#pen;
    pen.clearRect(0, 0, WIDTH, HEIGHT);
    Object.assign(pen, { fillStyle: "#11151ce6", textAlign: "left", textBaseline: "top" });
    pen.fillRect(0, 0, WIDTH, HEIGHT);
    let y = MARGIN / 2;
    for (const [text, ink, size] of lines) {
      Object.assign(pen, { fillStyle: INK[ink], font: `${size}px system-ui, sans-serif` });
      for (const line of wrapped(pen, text)) {
        if (y + size < HEIGHT - (pressed ? BAR * this.#rows.length : 0.7 * BAR)) pen.fillText(line, MARGIN, y);
        y += 1.3 * size;
      }
    }
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    if (pressed) this.#rows.forEach((row, n) => this.#paintButtons(row, HEIGHT - (n + 1) * BAR, pressed));
    else {
      Object.assign(pen, { fillStyle: INK.dim, font: "24px system-ui, sans-serif" });
      [more, LEGEND].forEach((words, n) => pen.fillText(words, WIDTH / 2, HEIGHT - BAR / 2 + 32 * n));
    }
    this.material.map.needsUpdate = true;
  }

  #paintButtons(row, top, pressed) {
    const [pen, width] = [this.#pen, WIDTH / row.length];
    pen.font = `${Math.min(40, width / 5.2)}px system-ui, sans-serif`;
    row.forEach((name, n) => {
      pen.fillStyle = pressed.includes(name) ? INK.calm : name === "stop" ? INK.stop : "#39455a";
      pen.fillRect(n * width + 6, top, width - 12, BAR - 6);
      pen.fillStyle = INK.text;
      pen.fillText(name[0].toUpperCase() + name.slice(1), (n + 0.5) * width, top + BAR / 2);
    });
  }
}
