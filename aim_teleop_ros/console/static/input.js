// Keys and buttons. The clutch is engaged only while Space, a handle or a button is held.
const ALIVE = 100; // ms between signs of life; the console releases the clutch when they stop
const REPEAT = 33; // ms between the steps of a held key
const REPEAT_AFTER = 220; // ms
const NAMES = {
  " ": "space", arrowup: "up", arrowdown: "down", arrowleft: "left", arrowright: "right",
};
const REPEATING = new Set([..."wsadeqjlikuozx", "up", "down", "left", "right"]);
const SINGLE = new Set([..."pmhbvt", "tab", "backspace"]);

export class Input {
  #send;
  #state;
  #holders = new Set(); // of the clutch
  #repeating = new Map(); // what is held, to its key and when it went down
  #shift = false;
  #dialog = document.getElementById("confirm");
  #askedAbout = null; // the stop that the open question is for

  constructor(send, state) {
    this.#send = send;
    this.#state = state;
    addEventListener("keydown", (event) => this.#keyDown(event));
    addEventListener("keyup", (event) => this.#keyUp(event));
    for (const name of ["blur", "pagehide", "contextmenu"]) {
      addEventListener(name, () => this.letGo());
    }
    setInterval(() => send({ type: "alive" }), ALIVE);
    setInterval(() => this.#repeat(), REPEAT);
    this.#bindButtons();
  }

  hold(holder) {
    this.#holders.add(holder);
    this.#send({ type: "clutch", held: true });
  }

  drop(holder) {
    this.#repeating.delete(holder);
    if (this.#holders.delete(holder) && !this.#holders.size) {
      this.#send({ type: "clutch", held: false });
    }
  }

  letGo() {
    this.#holders.clear();
    this.#repeating.clear();
    this.#send({ type: "leave" });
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
    this.#press(key);
    if (REPEATING.has(key)) this.#repeating.set(holder, { key, since: performance.now() });
  }

  #keyDown(event) {
    const key = NAMES[event.key.toLowerCase()] ?? event.key.toLowerCase();
    this.#shift = event.shiftKey;
    if (key === "escape") return this.#press(key);
    if (this.#dialog.open) return key === "y" && this.#dialog.close("clear");
    // macOS reports no key-up while Command is down.
    if (event.metaKey) return this.letGo();
    // Shift-Tab is left to move among the buttons.
    if (event.ctrlKey || event.altKey || (key === "tab" && event.shiftKey)) return;
    if (key === "c") return this.#askToClear();
    if (key !== "space" && !REPEATING.has(key) && !SINGLE.has(key)) return;
    event.preventDefault();
    if (event.repeat) return;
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

  // The question goes with its stop: when that is cleared, another is made, or the link is lost.
  withdrawQuestion() {
    const { state, stop } = this.#state();
    if (state !== "estopped" || stop !== this.#askedAbout) this.#dialog.close("keep");
  }

  #bindButtons() {
    // A button that kept the focus after a click would show it at the next key.
    addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
    const stop = document.getElementById("stop");
    for (const name of ["pointerdown", "click"]) {
      stop.addEventListener(name, () => this.#press("escape"));
    }
    document.getElementById("clear").onclick = () => this.#askToClear();
    this.#dialog.onclose = () => {
      if (this.#dialog.returnValue === "clear") this.#send({ type: "clear", stop: this.#askedAbout });
    };
    for (const button of document.querySelectorAll("[data-key]")) {
      button.onclick = () => this.#press(button.dataset.key);
    }
    for (const button of document.querySelectorAll("[data-hold]")) {
      button.onpointerdown = (event) => {
        if (event.button !== 0) return;
        button.setPointerCapture(event.pointerId);
        this.hold(button);
        this.#start(button, button.dataset.hold);
      };
      button.onpointerup = button.onlostpointercapture = () => this.drop(button);
    }
  }
}
