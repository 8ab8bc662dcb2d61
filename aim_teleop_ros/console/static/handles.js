// Arrows and rings on the active tool or the linked pair, along the world's axes. Holding one is holding the clutch.
import { THREE } from "./three/index.js";
import { Drag } from "./drag.js";
import { steered } from "./steered.js";
import { byId } from "./text.js";
import { overlay } from "./bodies.js";

const AXES = { x: [1, 0, 0], y: [0, 1, 0], z: [0, 0, 1] };
const COLOURS = { x: 0xff6b61, y: 0x58d68a, z: 0x5aa9ff };
const BY_TOUCH = matchMedia("(pointer: coarse)").matches;
const PIXELS = BY_TOUCH ? 150 : 104; // of an arrow, however near the camera is
const GRASP = BY_TOUCH ? 0.15 : 0.1; // half the width within which a handle is taken, in arrows
const RING = 0.56; // its radius, in arrows
const EDGE_ON = 0.12; // Nearer than this to the line of sight, a pixel would mean a long way.
const FINE = 0.2; // of the pointer's motion, with Shift or Precision
const SHARES = Array.from({ length: 21 }, (_, index) => index / 20);

function along(geometry) {
  return geometry.rotateX(Math.PI / 2);
}

function arrow(colour) {
  const shaft = along(new THREE.CylinderGeometry(0.016, 0.016, 0.56, 8)).translate(0, 0, 0.52);
  const tip = along(new THREE.ConeGeometry(0.07, 0.22, 16)).translate(0, 0, 0.9);
  const grasp = along(new THREE.CylinderGeometry(1.2 * GRASP, GRASP, 0.8, 8)).translate(0, 0, 0.7);
  return [[overlay(shaft, colour), overlay(tip, colour)], grasp];
}

function ring(colour) {
  const quarter = (tube) => new THREE.TorusGeometry(RING, tube, 6, 20, 0.3 * Math.PI).rotateZ(0.1 * Math.PI);
  return [[overlay(quarter(0.018), colour)], quarter(GRASP)];
}

/** Returns the point at that fraction of the way along an arrow or a ring. */
function pointOn(turns, share) {
  const angle = (0.1 + 0.3 * share) * Math.PI;
  return new THREE.Vector3(...(turns ? [RING * Math.cos(angle), RING * Math.sin(angle), 0] : [0, 0, 0.28 + 0.75 * share]));
}

export class Handles {
  #view;
  #input;
  #drag;
  #root = new THREE.Group();
  #handles = [];
  #ray = new THREE.Raycaster();
  #tool = new THREE.Vector3();
  #hovered = null;
  #held = null; // the handle that a pointer has, and where
  #state = { arms: [] };

  constructor(view, input, send) {
    [this.#view, this.#input, this.#drag] = [view, input, new Drag(view, input, send)];
    const order = Object.values(AXES).map((axis) => new THREE.Vector3(...axis));
    Object.keys(AXES).forEach((name, index) => {
      const basis = new THREE.Matrix4().makeBasis(order[(index + 1) % 3], order[(index + 2) % 3], order[index]);
      for (const turns of [false, true]) {
        const [shown, shape] = (turns ? ring : arrow)(COLOURS[name]);
        const grasp = Object.assign(new THREE.Mesh(shape), { visible: false });
        const group = new THREE.Group().add(grasp, ...shown);
        group.quaternion.setFromRotationMatrix(basis);
        this.#root.add(group);
        const [axis, colour] = [order[index], COLOURS[name]];
        this.#handles.push({ name: turns ? `r${name}` : name, turns, axis, drawn: axis, colour, group, grasp, shown });
      }
    });
    this.#root.visible = false;
    view.scene.add(this.#root);
    view.beforeDrawing.push(() => this.#fit());
    // On the way down, so that the camera's controls do not also get it.
    view.element.parentElement.addEventListener("pointerdown", (event) => this.#take(event), true);
    view.element.addEventListener("pointermove", (event) => this.#move(event));
    for (const name of ["pointerup", "lostpointercapture"]) {
      view.element.addEventListener(name, (event) => event.pointerId === this.#held?.pointer && this.#letGo());
    }
    addEventListener("blur", () => this.#letGo());
  }

  get #arm() {
    return steered(this.#state);
  }

  show(state) {
    this.#state = state;
    const arm = this.#arm;
    const others = state.state === "tracking" && !state.clutch && !state.link.is_ours;
    this.#root.visible = Boolean(arm) && !(state.locked || state.scripted || others || state.state === "estopped");
    if (arm) this.#tool.fromArray(arm.target);
    this.#drag.show(state, this.#root.visible ? arm : null);
    if (!this.#drag.isOn) this.#letGo();
  }

  /** Returns the axis along or about which a handle moves the tool in this mode, or null. */
  #effect({ axis, turns }) {
    const { rules, tool: [, , , w, ...xyz] } = this.#arm;
    const [along, across] = turns ? [rules.spins, rules.tilts] : [rules.along === 1, rules.across === 1];
    if (along && across) return axis;
    const own = new THREE.Vector3(0, 0, 1).applyQuaternion(new THREE.Quaternion(...xyz, w).normalize());
    const share = own.dot(axis);
    if (Math.abs(share) >= 0.5) return along ? own.multiplyScalar(Math.sign(share)) : null;
    return across ? axis.clone().projectOnPlane(own).normalize() : null;
  }

  #fit() {
    const { camera, element } = this.#view;
    this.#root.position.copy(this.#tool);
    const height = 2 * camera.position.distanceTo(this.#tool) * Math.tan(THREE.MathUtils.degToRad(camera.fov / 2));
    this.#root.scale.setScalar((PIXELS * height) / element.clientHeight);
    this.#root.updateMatrixWorld();
    const sight = this.#tool.clone().sub(camera.position).normalize();
    for (const handle of this.#handles) {
      const facing = Math.abs(sight.dot(handle.axis));
      const isSeen = (handle.turns ? facing : Math.sqrt(1 - facing ** 2)) > 2 * EDGE_ON;
      if (!handle.turns && !this.#held) this.#point(handle, isSeen, sight);
      handle.group.visible = this.#root.visible && (isSeen || !handle.turns) && Boolean(this.#effect(handle));
      const lit = handle === (this.#held?.handle ?? this.#hovered);
      for (const { material } of handle.shown) {
        material.color.set(lit ? 0xffffff : handle.colour);
        material.opacity = this.#held && !lit ? 0.25 : 1;
      }
      if (!handle.turns) this.#label(handle);
    }
  }

  /** An arrow that points along the line of sight is drawn up the screen instead, away from the other two. */
  #point(handle, isSeen, sight) {
    handle.drawn = handle.axis;
    if (!isSeen) {
      const others = new THREE.Vector3(1, 1, 1).sub(handle.axis);
      const [left, right] = [-1, 1].map((side) => (
        new THREE.Vector3(side, 1, 0).applyQuaternion(this.#view.camera.quaternion).projectOnPlane(sight).normalize()
      ));
      handle.drawn = left.dot(others) < right.dot(others) ? left : right;
    }
    handle.group.quaternion.setFromUnitVectors(new THREE.Vector3(0, 0, 1), handle.drawn);
    handle.group.updateMatrixWorld();
  }

  /** Labels each arrow with its direction, which depends on the view. */
  #label({ name, group }) {
    const label = byId("labels").querySelector(`[data-tip=${name}]`);
    const [x, y] = this.#view.pixel(group.localToWorld(new THREE.Vector3(0, 0, 1.22)));
    label.hidden = !group.visible || Boolean(this.#held);
    label.style.translate = `calc(${x.toFixed()}px - 50%) calc(${y.toFixed()}px - 50%)`;
  }

  #aim(event) {
    const box = this.#view.element.getBoundingClientRect();
    const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    this.#view.camera.updateMatrixWorld();
    this.#ray.setFromCamera(new THREE.Vector2(2 * x - 1, 1 - 2 * y), this.#view.camera);
  }

  #under(event) {
    if (!this.#root.visible || event.target !== this.#view.element) return null;
    this.#fit();
    this.#aim(event);
    const shown = this.#handles.filter((each) => each.group.visible);
    // Where two overlap, the one that is pointed at, and not the one in front.
    const miss = ({ group, turns }) => Math.min(...SHARES.map((share) => (
      this.#ray.ray.distanceSqToPoint(group.localToWorld(pointOn(turns, share)))
    )));
    const hit = shown.filter((each) => this.#ray.intersectObject(each.grasp, false).length);
    return hit.sort((a, b) => miss(a) - miss(b))[0] ?? null;
  }

  /** Returns the vector from the drag's origin to the pointer, on the handle's line or in its ring's plane. */
  #reach(event, { handle, origin }) {
    this.#aim(event);
    const { ray } = this.#ray;
    const sight = origin.clone().sub(ray.origin);
    const normal = handle.turns ? handle.axis : sight.projectOnPlane(handle.drawn).normalize();
    if (Math.abs(normal.dot(ray.direction)) < EDGE_ON) return null;
    const plane = new THREE.Plane().setFromNormalAndCoplanarPoint(normal, origin);
    return ray.intersectPlane(plane, new THREE.Vector3())?.sub(origin);
  }

  #take(event) {
    if (this.#held) return; // The camera's controls are off, so a second finger does nothing.
    const handle = event.button === 0 && this.#under(event);
    if (!handle) return;
    event.stopPropagation();
    this.#view.element.setPointerCapture(event.pointerId);
    this.#view.freeze(true);
    this.#held = { handle, pointer: event.pointerId, origin: this.#tool.clone() };
    this.#held.last = this.#reach(event, this.#held);
    this.#input.hold(this);
    this.#drag.begin(handle, this.#effect(handle), event);
  }

  #move(event) {
    const held = this.#held;
    if (!held) return this.#hover(event.buttons ? null : this.#under(event));
    const now = event.pointerId === held.pointer && this.#reach(event, held);
    if (!now) return;
    const [last, { drawn: axis, turns }] = [held.last ?? now, held.handle];
    const amount = turns
      ? Math.atan2(last.clone().cross(now).dot(axis), last.dot(now))
      : now.dot(axis) - last.dot(axis);
    this.#drag.add(amount * (event.shiftKey || this.#state.precision ? FINE : 1), event);
    held.last = now;
  }

  #hover(handle) {
    if (handle === this.#hovered) return;
    this.#hovered = handle;
    this.#view.element.style.cursor = handle ? "grab" : "";
    this.#view.redraw();
  }

  #letGo() {
    if (!this.#held) return;
    this.#held = null;
    this.#view.freeze(false);
    this.#input.drop(this);
    this.#drag.end();
    this.#view.redraw();
  }

  /** Returns the pixel of a handle ("x", or "rx" for its ring), moved on by metres or radians. */
  screenPoint(name, amount = 0) {
    this.#fit();
    const { group, drawn: axis, turns } = this.#handles.find((each) => each.name === name);
    if (!group.visible) return null;
    const angle = Math.PI / 4 + amount;
    const point = turns
      ? group.localToWorld(new THREE.Vector3(RING * Math.cos(angle), RING * Math.sin(angle), 0))
      : group.localToWorld(new THREE.Vector3(0, 0, 0.88)).addScaledVector(axis, amount);
    const [x, y] = this.#view.pixel(point);
    const box = this.#view.element.getBoundingClientRect();
    return [box.left + x, box.top + y];
  }
}
