// One drag of a handle: how far it has gone, and a ghost of the hand where it will end.
// Letting go stops the arm, so the remaining distance is kept for the Go on button.
import { THREE } from "./three/index.js";
import { byId, write } from "./text.js";
import { setPose } from "./bodies.js";

const WAYS = {
  x: ["forward", "back"], y: ["left", "right"], z: ["up", "down"],
  rx: ["rolled right", "rolled left"], ry: ["pitched down", "pitched up"], rz: ["anticlockwise", "clockwise"],
};
const WORTH_GOING_ON = { move: 0.004, turn: 0.04 }; // m and rad
const THERE = { move: 0.0005, turn: 0.004 }; // m and rad
const SMALL_STEP = 1500; // ms within which a step between those two is done, if it can be
const LONGEST_TURN = 2.8; // rad ahead of the tool; past half a turn, it would go the other way round
const GHOST = new THREE.MeshBasicMaterial({ color: 0x38e1ff, opacity: 0.3, transparent: true, depthWrite: false });

function posed(numbers) {
  const object = new THREE.Object3D();
  setPose(object, numbers);
  object.updateMatrix();
  return object;
}

function inWords({ name, turns }, amount) {
  const size = Math.abs(turns ? THREE.MathUtils.radToDeg(amount) : 1000 * amount);
  return `${size.toFixed(size < 10 ? 1 : 0)} ${turns ? "degrees" : "mm"} ${WAYS[name][Number(amount < 0)]}`;
}

/** Even a short drag is remembered while most of it remains to be done. */
function isUnfinished({ handle, total, left }) {
  const kind = handle.turns ? "turn" : "move";
  return Math.abs(left) > Math.min(WORTH_GOING_ON[kind], Math.max(THERE[kind], Math.abs(total) / 2));
}

export class Drag {
  #view;
  #send;
  #state = null;
  #arm = null;
  #ghost = new THREE.Group();
  #drag = null; // with `left`, the metres or radians that the target has yet to go
  #isHeld = false;
  #isGoingOn = false;
  #stepping = null; // a timer, from the pointer's last move
  #button = byId("go-on");
  #label = byId("dragged");

  constructor(view, input, send) {
    [this.#view, this.#send] = [view, send];
    view.scene.add(this.#ghost);
    this.#button.append("Go on", document.createElement("span"));
    input.onHold = (holder) => holder === this.#button || this.#isHeld || this.#forget();
    input.bindHeld(this.#button, () => this.#drag && this.#push(this.#drag.left), (isHeld) => {
      this.#isGoingOn = isHeld;
      this.#draw();
    });
  }

  get isOn() {
    return Boolean(this.#drag);
  }

  /** The tool goes along, or turns about, the unit vector `way`. */
  begin(handle, way, event) {
    const { id, mode, target, tool } = this.#arm;
    this.#drag = { handle, way, id, mode, start: posed(target), last: posed(target), total: 0, left: 0 };
    this.#drag.stop = this.#state.stop; // It changes at every interruption, such as a scene reset.
    this.#isHeld = true;
    const back = posed(tool).matrix.invert();
    this.#ghost.clear();
    const { arms, pair, scene } = this.#state;
    const names = arms.filter((arm) => pair || arm.id === id).flatMap((arm) => [...scene.arms[arm.id].hand, arm.held]);
    for (const body of this.#view.bodies.named([...new Set(names)])) {
      const copy = body.clone();
      copy.applyMatrix4(back);
      for (const mesh of copy.children) Object.assign(mesh, { material: GHOST, castShadow: false });
      this.#ghost.add(copy);
    }
    this.add(0, event);
  }

  add(amount, { clientX, clientY }) {
    const drag = this.#drag;
    if (drag.handle.turns && Math.abs(drag.left + amount) > LONGEST_TURN) return;
    drag.total += amount;
    drag.left += amount;
    if (amount) this.#push(amount);
    clearTimeout(this.#stepping);
    this.#stepping = setTimeout(() => {
      this.#stepping = null;
      this.#draw();
    }, SMALL_STEP);
    const x = THREE.MathUtils.clamp(clientX, 110, this.#view.element.clientWidth - 110);
    this.#label.style.translate = `calc(${x}px - 50%) ${Math.max(0, clientY - 72)}px`; // clear of a finger
    this.#draw();
  }

  end() {
    this.#isHeld = false;
    this.#draw();
  }

  /** `arm` is the active one or the linked pair, or null if this page may not move it. */
  show(state, arm) {
    const hasChanged = arm !== this.#arm;
    [this.#state, this.#arm] = [state, arm];
    const drag = this.#drag;
    if (!drag) return;
    if (arm?.id !== drag.id || arm.mode !== drag.mode || state.stop !== drag.stop) return this.#forget();
    if (!hasChanged) return;
    const now = posed(arm.target);
    const { x, y, z, w } = now.quaternion.clone().multiply(drag.last.quaternion.invert());
    drag.left -= drag.handle.turns
      ? 2 * Math.atan(drag.way.dot({ x, y, z }) / w)
      : drag.way.dot(now.position.clone().sub(drag.last.position));
    drag.last = now;
    this.#draw();
  }

  #push(amount) {
    const { handle, way } = this.#drag;
    const [step, none] = [way.clone().multiplyScalar(amount).toArray(), [0, 0, 0]];
    this.#send({ type: "drag", by: handle.turns ? none : step, turn: handle.turns ? step : none });
  }

  #forget() {
    this.#drag = null;
    this.#isHeld = false;
    this.#draw();
  }

  #draw() {
    const drag = this.#drag;
    const isShort = Boolean(drag) && isUnfinished(drag);
    this.#label.hidden = !this.#isHeld;
    this.#button.hidden = !this.#isGoingOn && (this.#isHeld || !isShort);
    this.#ghost.visible = isShort;
    this.#view.redraw();
    if (!drag) return;
    const { handle, way, start, total, left } = drag;
    if (!this.#isHeld && !this.#isGoingOn && !isShort) this.#drag = null;
    const isOnItsWay = isShort || (this.#stepping && Math.abs(left) > THERE[handle.turns ? "turn" : "move"]);
    write(this.#label, inWords(handle, total) + (isOnItsWay ? ", keep holding" : ""));
    write(this.#button.lastChild, isShort ? `: hold for the last ${inWords(handle, left)}` : ": it is there");
    this.#ghost.position.copy(start.position).addScaledVector(way, handle.turns ? 0 : total);
    this.#ghost.quaternion.setFromAxisAngle(way, handle.turns ? total : 0).multiply(start.quaternion);
  }
}
