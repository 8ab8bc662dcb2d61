// What is drawn over the picture: each arm's target and axis, the height below, where to go next,
// a bar between linked tools, and a ring about each joint that holds an arm up.
import { THREE } from "./three/index.js";
import { overlay, rod, setPose } from "./bodies.js";

const TARGET = 0x38e1ff, LIMITED = 0xf5b544, LOCKED = 0x5aa9ff, NEXT = 0xff9de2, WHITE = 0xffffff;
const LINKED = 0xc3a6ff;

const hoop = (radius, tube, colour) => overlay(new THREE.TorusGeometry(radius, tube, 6, 28), colour);
const line = (colour, opacity) => overlay(rod(0.0007, 1).translate(0, 0, 0.5), colour, opacity);

function stretch(object, from, to) {
  object.position.copy(from);
  object.lookAt(to);
  object.scale.z = Math.max(1e-6, from.distanceTo(to));
}

function marksOfArm() {
  const target = new THREE.Group().add(
    hoop(0.014, 0.001, TARGET),
    overlay(new THREE.BoxGeometry(0.014, 0.0016, 0.0016).translate(0.021, 0, 0), TARGET),
  );
  const tool = overlay(new THREE.SphereGeometry(0.003, 12, 8), WHITE);
  const axis = new THREE.Group().add(overlay(rod(0.001, 0.3), LOCKED, 0.9), hoop(0.012, 0.001, LOCKED));
  axis.children[0].material.depthTest = true; // so that it ends at the table
  const foot = overlay(new THREE.CircleGeometry(0.005, 20), 0x11151c, 0.7);
  return { target, tool, axis, foot, gap: line(TARGET, 0.8), plumb: line(WHITE, 0.6) };
}

export class Marks extends THREE.Group {
  #arms = new Map();
  #aim = hoop(0.018, 0.002, NEXT);
  #way = line(NEXT, 0.8);
  #bar = overlay(rod(0.003, 1).translate(0, 0, 0.5), LINKED, 0.8);
  #joints = Array.from({ length: 4 }, () => hoop(0.045, 0.003, LIMITED)); // two for each arm's halt

  constructor() {
    super();
    this.add(this.#aim, this.#way, this.#bar, ...this.#joints);
    for (const each of this.children) each.visible = false;
  }

  show({ arms, pair, task, culprits, locked, scripted }) {
    this.#joints.forEach((ring, index) => {
      ring.visible = Boolean(culprits?.joints[index]);
      if (ring.visible) setPose(ring, culprits.joints[index]);
    });
    for (const marks of this.#arms.values()) {
      for (const each of Object.values(marks)) each.visible = false;
    }
    for (const arm of arms) this.#showArm(arm);
    this.#bar.visible = Boolean(pair);
    if (pair) stretch(this.#bar, ...arms.map(({ tool }) => new THREE.Vector3(...tool)));
    const active = arms.find((arm) => arm.active);
    this.#aim.visible = this.#way.visible = Boolean(active && task?.aim && !locked && !scripted);
    if (this.#aim.visible) {
      stretch(this.#way, new THREE.Vector3(...active.tool), this.#aim.position.fromArray(task.aim));
    }
  }

  #showArm(arm) {
    if (!this.#arms.has(arm.id)) {
      this.#arms.set(arm.id, marksOfArm());
      this.add(...Object.values(this.#arms.get(arm.id)));
    }
    const { target, tool, gap, axis, foot, plumb } = this.#arms.get(arm.id);
    setPose(target, arm.target);
    setPose(tool, arm.tool);
    stretch(gap, tool.position, target.position);
    for (const each of [...target.children, gap]) each.material.color.set(arm.limited ? LIMITED : TARGET);
    target.visible = tool.visible = gap.visible = true;
    axis.visible = Boolean(arm.axis);
    if (arm.axis) setPose(axis, arm.axis);
    foot.visible = plumb.visible = Boolean(arm.active && arm.plumb);
    if (plumb.visible) {
      const [x, y, z, height] = arm.plumb;
      stretch(plumb, foot.position.set(x, y, z), new THREE.Vector3(x, y, z + height));
    }
  }
}
