// The 3D view. z is up and lengths are metres.
import { OrbitControls, THREE } from "./three/index.js";
import { Bodies } from "./bodies.js";
import { Painter } from "./painter.js";

const BACKGROUND = 0x323c4e;
// From what is looked at toward the camera. From all but the front, the robot's left is on the left.
// From straight behind, the arrows for forward and up would lie on one another.
const DIRECTIONS = {
  front: [1, -0.36, 0.4], behind: [-0.8, -0.56, 0.75], top: [-0.02, 0, 1], tool: [-0.8, -0.45, 0.62],
};
const CLOSE = 0.15; // m from the middle of the close view to its edge
const FAINT = 0.16; // the opacity of a link that would hide the work
const ASKEW = [0.8, -1, 0.55];

const vector = (numbers) => new THREE.Vector3(...numbers);

export class View {
  scene = new THREE.Scene();
  camera = new THREE.PerspectiveCamera(32, 1, 0.02, 60);
  bodies = new Bodies();
  beforeDrawing = []; // functions
  #painter;
  #lightsAndFloor = new THREE.Group();
  #layout = null;
  #arm = null; // the active one
  #preset = null; // the latest that was chosen
  #culprits = []; // links that are never faded
  #isMoved = false; // by the user, since then

  constructor(element) {
    this.element = element;
    this.#painter = new Painter(element, this.scene, this.camera, () => this.beforeDrawing.forEach((act) => act()));
    this.scene.background = new THREE.Color(BACKGROUND);
    this.scene.add(this.bodies, this.#lightsAndFloor);
    this.camera.up.set(0, 0, 1);
    this.orbit = new OrbitControls(this.camera, element);
    Object.assign(this.orbit, { minDistance: 0.12, maxDistance: 20 });
    this.orbit.addEventListener("change", () => this.redraw());
    this.orbit.addEventListener("start", () => this.#leavePreset());
    for (const button of document.querySelectorAll("[data-view]")) {
      button.onclick = () => this.#choose(button.dataset.view);
    }
    new ResizeObserver(() => this.#resize()).observe(element);
  }

  build(layout) {
    this.#lightsAndFloor.traverse((each) => each.isLight ? each.dispose() : each.geometry?.dispose());
    this.#layout = layout;
    this.bodies.build(layout.bodies).then(() => this.redraw());
    this.#lightsAndFloor.clear().add(...this.#room());
    if (!this.#isMoved) this.#choose(this.#preset ?? (layout.parts.length ? "behind" : "front"));
    this.#fade();
  }

  #sphere() {
    return new THREE.Box3(...this.#layout.bounds.map(vector)).getBoundingSphere(new THREE.Sphere());
  }

  #room() {
    const { center, radius } = this.#sphere();
    const sky = new THREE.HemisphereLight(0xe9f0ff, 0x7a8395, 1.9);
    sky.position.set(0, 0, 1);
    const sun = new THREE.DirectionalLight(0xfff6e8, 1.6);
    sun.position.copy(center).addScaledVector(vector([1.5, -0.3, 3]), radius);
    sun.target.position.copy(center);
    sun.castShadow = true;
    const reach = 1.15 * radius;
    Object.assign(sun.shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach, far: 6 * radius });
    sun.shadow.mapSize.setScalar(this.#painter.software ? 1024 : 2048);
    Object.assign(sun.shadow, { normalBias: 0.006 * radius, radius: 2 });

    const floor = new THREE.Mesh(
      new THREE.CircleGeometry(1.2 * radius, 72), new THREE.MeshLambertMaterial({ color: 0x39455a }),
    );
    floor.receiveShadow = true;
    floor.position.set(center.x, center.y, this.#layout.floor - 0.001);
    return [sky, sun, sun.target, floor];
  }

  place(poses) {
    this.bodies.place(poses);
    this.redraw();
  }

  /** Keeps the close view on this arm's tool, except during a drag, which camera motion would distort. */
  follow(arm) {
    this.#arm = arm;
    if (this.#preset !== "tool" || !arm || !this.orbit.enabled) return;
    const shift = this.#closeFocus().sub(this.orbit.target);
    if (shift.length() < 1e-4) return;
    this.orbit.target.add(shift);
    this.camera.position.add(shift);
    this.redraw();
  }

  light(held, culprits = []) {
    this.bodies.glow(held, culprits);
    if (String(culprits) === String(this.#culprits)) return;
    this.#culprits = culprits;
    this.#fade();
  }

  /** While a handle is held, the camera is still. */
  freeze(isFrozen) {
    this.orbit.enabled = !isFrozen;
    this.follow(this.#arm);
  }

  #closeFocus() {
    return this.#arm ? vector(this.#arm.tool).add(vector([0, 0, -0.02])) : vector(this.#layout.work);
  }

  /** Links that would be between the camera and the work are faint, or not drawn. Fingers never are. */
  #fade() {
    if (!this.#layout) return;
    const { arms, links } = this.#layout;
    const of = (kind) => Object.values(arms).flatMap((arm) => arm[kind]);
    const solid = { behind: of("hand"), top: of("fingers"), tool: of("fingers") }[this.#preset] ?? links;
    for (const link of links) {
      const isOfArm = of("arm").includes(link);
      const isDrawn = isOfArm || !["tool", "behind"].includes(this.#preset);
      const faint = this.#preset === "behind" ? 2 * FAINT : FAINT;
      const opacity = isDrawn * (solid.includes(link) ? 1 : faint);
      this.bodies.fade(link, this.#culprits.includes(link) ? Math.max(0.75, opacity) : opacity);
    }
  }

  #showPreset(preset) {
    for (const button of document.querySelectorAll("[data-view]")) {
      button.ariaPressed = String(button.dataset.view === preset);
    }
  }

  /** The close view goes on following, from wherever it is turned to. */
  #leavePreset() {
    this.#isMoved = true;
    if (this.#preset !== "tool") this.#showPreset(null);
  }

  #choose(preset) {
    if (!preset || !this.#layout) return;
    [this.#preset, this.#isMoved] = [preset, false];
    this.#showPreset(preset);
    this.#fade();
    const { center, radius } = this.#sphere();
    const work = vector(this.#layout.work);
    const hasOneArm = Object.keys(this.#layout.arms).length < 2;
    const parts = new THREE.Box3().setFromPoints([...this.#layout.tools, ...this.#layout.parts].map(vector));
    const bench = this.#layout.parts.length
      ? [parts.getCenter(vector([0, 0, 0])), 0.5 * parts.getSize(vector([0, 0, 0])).length() + 0.06]
      : [center.clone().lerp(work, 0.8), 0.7 * radius];
    const [focus, span] = {
      front: [center.clone().lerp(work, 0.6), (hasOneArm ? 0.95 : 0.72) * radius],
      // Higher, so that the tools are clear of the words at the top.
      behind: [bench[0].clone().add(vector([0, 0, 0.2 * bench[1]])), 1.08 * bench[1]],
      top: bench,
      tool: [this.#closeFocus(), CLOSE],
    }[preset];
    const halfAngle = Math.tan(THREE.MathUtils.degToRad(this.camera.fov / 2));
    const distance = span / (halfAngle * Math.min(1, this.camera.aspect / 1.15));
    // A single arm, seen from straight ahead, hides itself.
    const direction = preset === "front" && hasOneArm ? ASKEW : DIRECTIONS[preset];
    Object.assign(this.orbit, { enablePan: preset !== "tool", zoomToCursor: preset !== "tool" });
    this.orbit.target.copy(focus);
    this.camera.position.copy(focus).add(vector(direction).setLength(distance));
    this.orbit.update();
    this.redraw();
  }

  /** Returns where a point is drawn, in pixels from the picture's top left. */
  pixel(point) {
    this.camera.updateMatrixWorld();
    const { x, y } = point.clone().project(this.camera);
    return [((x + 1) / 2) * this.element.clientWidth, ((1 - y) / 2) * this.element.clientHeight];
  }

  #resize() {
    const { clientWidth, clientHeight } = this.element;
    this.#painter.resize(clientWidth, clientHeight);
    this.camera.aspect = clientWidth / Math.max(1, clientHeight);
    this.camera.updateProjectionMatrix();
    if (!this.#isMoved) this.#choose(this.#preset);
    this.redraw();
  }

  redraw() {
    this.#painter.ask();
  }
}
