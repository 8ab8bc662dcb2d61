// Keys and buttons. The clutch is engaged only while Space, a handle or a button is held.
import { steered } from "./steered.js";
import { byId, hint } from "./text.js";

const ALIVE = 100; // ms between heartbeats; the console releases the clutch when they stop
const REPEAT = 33; // ms between the steps of a held key
const REPEAT_AFTER = 220; // ms
const CLICK = 450; // ms; a button that runs while it is held has done little or nothing by then
const NAMES = {
  " ": "space", arrowup: "up", arrowdown: "down", arrowleft: "left", arrowright: "right",
};
const REPEATING = new Set([..."wsadeqjlikuozx", "up", "down", "left", "right"]);
const SINGLE = new Set([..."pmhbvtrgf=", "tab", "backspace"]);
const TORSO = new Set("1234");

/** Names a key by its letter, or by its position on a non-Latin layout. A torso's key goes by its position. */
function nameOf({ key, code }) {
  const isForeign = /^Key[A-Z]$/.test(code) && !/^[ -~]$/.test(key);
  const name = (isForeign || /^Digit[1-4]$/.test(code) ? code.at(-1) : key).toLowerCase();
  return NAMES[name] ?? name;
}

export class Input {
  onHold = () => {};
  #send;
  #state;
  #holders = new Set(); // of the clutch
  #repeating = new Map(); // what is held, to its key and when it went down
  #torso = new Map(); // what is held, to the torso's key that it stands for
  #shift = false;
  #isSuspended = false;
  #arm = null; // the active one
  #dialog = byId("confirm");
  #askedAbout = null; // the stop that the open question is for

  constructor(send, state) {
    this.#send = send;
    this.#state = state;
    addEventListener("keydown", (event) => this.#keyDown(event));
    addEventListener("keyup", (event) => this.#keyUp(event));
    for (const name of ["blur", "pagehide"]) addEventListener(name, () => this.letGo());
    addEventListener("focusin", (event) => event.target.matches("input") && this.letGo());
    // A menu would swallow the release of whatever is held. A right-drag and a long press ask for one.
    addEventListener("contextmenu", (event) => {
      const isHolding = this.#holders.size || this.#repeating.size || this.#torso.size;
      if (isHolding || event.target.closest("main, button")) event.preventDefault();
    });
    setInterval(() => send({ type: "alive" }), ALIVE);
    setInterval(() => this.#torso.size && this.#sendTorso(), ALIVE);
    setInterval(() => this.#repeat(), REPEAT);
    this.#bindButtons();
  }

  hold(holder) {
    this.onHold(holder);
    hint("");
    this.#holders.add(holder);
    this.#send({ type: "clutch", held: true });
  }

  drop(holder) {
    this.#repeating.delete(holder);
    if (this.#torso.delete(holder)) this.#sendTorso();
    if (this.#holders.delete(holder) && !this.#holders.size) {
      this.#send({ type: "clutch", held: false });
    }
  }

  letGo() {
    this.#holders.clear();
    this.#repeating.clear();
    this.#torso.clear();
    this.#send({ type: "leave" });
  }

  /** While the input is suspended, the only key that acts is the stop. */
  suspend(isSuspended) {
    this.#isSuspended = isSuspended;
    this.#dialog.close("keep");
    this.letGo();
  }

  stopOnEscapeIn(frame) {
    frame.addEventListener("keydown", (event) => event.key === "Escape" && this.#press("escape"), true);
  }

  #sendTorso() {
    this.#send({ type: "torso", keys: [...this.#torso.values()] });
  }

  #press(key) {
    this.#send({ type: "press", key, shift: this.#shift });
  }

  #repeat() {
    for (const { key, since } of this.#repeating.values()) {
      if (performance.now() - since > REPEAT_AFTER) this.#press(key);
    }
  }

  #start(holder, key) {
    if (TORSO.has(key)) {
      this.#torso.set(holder, key);
      return this.#sendTorso();
    }
    this.#press(key);
    if (REPEATING.has(key)) this.#repeating.set(holder, { key, since: performance.now() });
  }

  #keyDown(event) {
    const key = nameOf(event);
    this.#shift = event.shiftKey;
    if (key === "escape") return this.#press(key);
    if (this.#isSuspended || event.target.matches?.("input")) return;
    if (this.#dialog.open) return key === "y" && this.#dialog.close("clear");
    // macOS reports no key-up while Command is down.
    if (event.metaKey) return this.letGo();
    // Shift-Tab is left to move among the buttons.
    if (event.ctrlKey || event.altKey || (key === "tab" && event.shiftKey)) return;
    if (key === "c") return this.#askToClear();
    if (key !== "space" && ![REPEATING, SINGLE, TORSO].some((keys) => keys.has(key))) return;
    event.preventDefault();
    if (event.repeat) return;
    if (key === "tab") this.#repeating.clear();
    if (key === "space") this.hold(event.code);
    else this.#start(event.code, key);
  }

  #keyUp(event) {
    this.#shift = event.shiftKey;
    if (event.key === " " && !this.#dialog.open) event.preventDefault(); // It would click a button.
    this.drop(event.code);
  }

  #askToClear() {
    if (this.#state().state !== "estopped") return;
    this.#askedAbout = this.#state().stop;
    this.#dialog.returnValue = "";
    this.#dialog.show();
  }

  /** Call it whenever the state has changed. */
  update() {
    const { state, stop, arms, pair } = this.#state();
    // The question goes with its stop: when that is cleared, another is made, or the link is lost.
    if (state !== "estopped" || stop !== this.#askedAbout) this.#dialog.close("keep");
    // What was held for one arm must not move the next.
    const arm = steered({ arms, pair })?.id;
    if (arm !== this.#arm) this.#repeating.clear();
    this.#arm = arm;
  }

  /** Makes a hold-to-run button. A short click shows a hint. `tell` is told whether it is held. */
  bindHeld(button, start, tell = () => {}) {
    let since = null;
    const explain = () => hint(`Keep holding ${button.firstChild.textContent.trim()}: the ${button.closest("#torso") ? "torso" : "arm"} moves only while you do`);
    const down = () => {
      since = performance.now();
      this.hold(button);
      tell(true);
      start();
    };
    const up = () => {
      if (since !== null && performance.now() - since < CLICK) explain();
      since = null;
      this.drop(button);
      tell(false);
    };
    button.onpointerdown = (event) => {
      if (event.button !== 0) return;
      button.setPointerCapture(event.pointerId);
      down();
    };
    button.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      if (!event.repeat) down();
    };
    button.onkeyup = (event) => event.key === "Enter" && up();
    button.onpointerup = button.onlostpointercapture = button.onblur = up;
    button.onclick = (event) => event.detail || explain(); // as from a screen reader
  }

  #bindButtons() {
    // A button that kept the focus after a click would show it at the next key.
    // The picture and the held buttons take no focus, so a text field would keep it, and the keys.
    addEventListener("pointerdown", (event) => event.target.matches("input") || document.querySelector("input:focus")?.blur(), true);
    addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
    const stop = byId("stop");
    for (const name of ["pointerdown", "click"]) {
      stop.addEventListener(name, () => this.#press("escape"));
    }
    for (const mode of ["hold", "auto"]) byId(mode).onclick = () => this.#send({ type: "assist", mode });
    byId("clear").onclick = () => this.#askToClear();
    this.#dialog.onclose = () => {
      if (this.#dialog.returnValue === "clear") this.#send({ type: "clear", stop: this.#askedAbout });
    };
    for (const button of document.querySelectorAll("[data-key]")) {
      const swaps = button.closest("#episodes"); // so a double click would press the next button
      button.onclick = (event) => (swaps && event.detail > 1) || this.#press(button.dataset.key);
    }
    for (const button of document.querySelectorAll("[data-hold]")) {
      this.bindHeld(button, () => this.#start(button, button.dataset.hold));
    }
  }
}
