// The picture. z is up and lengths are metres.
import { OrbitControls, THREE } from "./three/index.js";
import { Painter } from "./painter.js";

const BACKGROUND = 0x323c4e;
const TARGET = 0x38e1ff, LIMITED = 0xf5b544, LOCKED = 0x45d08c;
// From what is looked at toward the camera.
const DIRECTIONS = {
  front: [1, -0.36, 0.4], behind: [-0.62, -0.42, 0.85], top: [-0.02, 0, 1], tool: [1, -0.35, 0.6],
};
const ASKEW = [0.8, -1, 0.55];

const vector = (numbers) => new THREE.Vector3(...numbers);

export function setPose(object, [x, y, z, w, ...xyz]) {
  object.position.set(x, y, z);
  object.quaternion.set(...xyz, w).normalize();
}

export function overlay(geometry, color, opacity = 1) {
  const material = new THREE.MeshBasicMaterial({ color, opacity, transparent: true, depthTest: false });
  return Object.assign(new THREE.Mesh(geometry, material), { renderOrder: 1 });
}

function rod(radius, length, sides = 12) {
  return new THREE.CylinderGeometry(radius, radius, length, sides).rotateX(Math.PI / 2);
}

const LINEAR = Float32Array.from({ length: 256 }, (_, byte) => (
  new THREE.Color().setRGB(byte / 255, 0, 0, THREE.SRGBColorSpace).r
));

/** The layout is that of `MeshTable.packed`. */
async function fetchGeometry(name) {
  const response = await fetch(`meshes/${name}`);
  if (!response.ok) throw new Error(`mesh ${name}: ${response.status}`);
  const buffer = await response.arrayBuffer();
  const [corners] = new Uint32Array(buffer, 0, 1);
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute("position", new THREE.BufferAttribute(new Float32Array(buffer, 4, 3 * corners), 3));
  const bytes = new Uint8Array(buffer, 4 + 12 * corners);
  if (bytes.length) {
    const colors = new Float32Array(bytes).map((byte) => LINEAR[byte]);
    geometry.setAttribute("color", new THREE.BufferAttribute(colors, 3));
  }
  geometry.computeVertexNormals();
  return geometry;
}

/** A shape of the kind `mesh` is hidden until `geometryOf` its name has come. */
function meshOf({ kind, size, pose, rgba, name }, geometryOf) {
  const geometry = {
    box: () => new THREE.BoxGeometry(...size),
    cylinder: () => rod(...size, 28),
    sphere: () => new THREE.SphereGeometry(size[0], 24, 14),
    mesh: () => undefined,
  }[kind]();
  const color = new THREE.Color().setRGB(rgba[0], rgba[1], rgba[2], THREE.SRGBColorSpace);
  const mesh = new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color }));
  mesh.castShadow = mesh.receiveShadow = true;
  setPose(mesh, pose);
  if (kind === "mesh") {
    mesh.visible = false;
    geometryOf(name).then((fetched) => {
      Object.assign(mesh, { geometry: fetched, visible: true });
      // Makers' meshes are often open, or inside out.
      Object.assign(mesh.material, { side: THREE.DoubleSide, shadowSide: THREE.BackSide });
      mesh.material.vertexColors = fetched.hasAttribute("color");
      if (mesh.material.vertexColors) mesh.material.color.set(0xffffff);
    }, console.warn);
  }
  return mesh;
}

function marksOfArm() {
  const target = new THREE.Group().add(
    overlay(new THREE.TorusGeometry(0.014, 0.0016, 6, 28), TARGET),
    overlay(rod(0.0012, 0.045).translate(0, 0, -0.0225), TARGET),
    overlay(new THREE.BoxGeometry(0.014, 0.0024, 0.0024).translate(0.021, 0, 0), TARGET),
  );
  const tool = overlay(new THREE.SphereGeometry(0.004, 12, 8), 0xffffff);
  const gap = overlay(rod(0.0008, 1).translate(0, 0, 0.5), TARGET, 0.8);
  const axis = new THREE.Group().add(
    overlay(rod(0.0012, 0.3), LOCKED, 0.9),
    overlay(new THREE.TorusGeometry(0.012, 0.0012, 6, 28), LOCKED),
  );
  axis.children[0].material.depthTest = true; // so that it ends at the table
  return { target, tool, gap, axis };
}

export class View {
  scene = new THREE.Scene();
  camera = new THREE.PerspectiveCamera(32, 1, 0.02, 60);
  beforeDrawing = () => {};
  #painter;
  #world = new THREE.Group();
  #bodies = new Map();
  #marks = new Map();
  #layout = null;
  #tool = null;
  #preset = "front"; // until the user moves the camera

  constructor(element) {
    this.element = element;
    this.#painter = new Painter(element, this.scene, this.camera, () => this.beforeDrawing());
    this.scene.background = new THREE.Color(BACKGROUND);
    this.scene.add(this.#world);
    this.camera.up.set(0, 0, 1);
    this.orbit = new OrbitControls(this.camera, element);
    Object.assign(this.orbit, { minDistance: 0.12, maxDistance: 20, zoomToCursor: true });
    this.orbit.addEventListener("change", () => this.redraw());
    this.orbit.addEventListener("start", () => this.#choose(null));
    for (const button of document.querySelectorAll("[data-view]")) {
      button.onclick = () => this.#choose(button.dataset.view);
    }
    new ResizeObserver(() => this.#resize()).observe(element);
  }

  build(layout) {
    this.#world.traverse((each) => each.isLight ? each.dispose() : each.geometry?.dispose());
    this.#world.clear();
    this.#bodies.clear();
    this.#layout = layout;
    const fetched = new Map();
    const geometryOf = (name) => fetched.get(name) ?? fetched.set(name, fetchGeometry(name)).get(name);
    for (const [name, shapes] of Object.entries(layout.bodies)) {
      this.#bodies.set(name, new THREE.Group().add(...shapes.map((each) => meshOf(each, geometryOf))));
    }
    Promise.allSettled(fetched.values()).then(() => this.redraw());
    this.#world.add(...this.#bodies.values(), ...this.#room());
    this.#choose(this.#preset);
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
    for (const [name, body] of this.#bodies) {
      body.visible = name in poses;
      if (body.visible) setPose(body, poses[name]);
    }
    this.redraw();
  }

  /** Each arm's target beside its tool, and the axis that it is locked to. */
  mark(arms) {
    for (const marks of this.#marks.values()) {
      for (const each of Object.values(marks)) each.visible = false;
    }
    for (const arm of arms) {
      if (!this.#marks.has(arm.id)) {
        this.#marks.set(arm.id, marksOfArm());
        this.scene.add(...Object.values(this.#marks.get(arm.id)));
      }
      const { target, tool, gap, axis } = this.#marks.get(arm.id);
      setPose(target, arm.target);
      setPose(tool, arm.tool);
      gap.position.copy(tool.position);
      gap.lookAt(target.position);
      gap.scale.z = Math.max(1e-6, tool.position.distanceTo(target.position));
      for (const each of [...target.children, gap]) each.material.color.set(arm.limit ? LIMITED : TARGET);
      target.visible = tool.visible = gap.visible = true;
      axis.visible = Boolean(arm.axis);
      if (arm.axis) setPose(axis, arm.axis);
      if (arm.active) this.#tool = tool.position;
    }
    this.redraw();
  }

  #choose(preset) {
    this.#preset = preset;
    for (const button of document.querySelectorAll("[data-view]")) {
      button.ariaPressed = String(button.dataset.view === preset);
    }
    if (!preset || !this.#layout) return;
    const { center, radius } = this.#sphere();
    const work = vector(this.#layout.work);
    const [focus, span] = {
      front: [center.clone().lerp(work, 0.6), (this.#layout.arms.length < 2 ? 0.95 : 0.72) * radius],
      behind: [center.clone().lerp(work, 0.8), 0.7 * radius],
      top: [center.clone().lerp(work, 0.8), 0.7 * radius],
      tool: [this.#tool ?? work, 0.2],
    }[preset];
    const halfAngle = Math.tan(THREE.MathUtils.degToRad(this.camera.fov / 2));
    const distance = span / (halfAngle * Math.min(1, this.camera.aspect / 1.15));
    // A single arm, seen from straight ahead, hides itself.
    const direction = preset === "front" && this.#layout.arms.length < 2 ? ASKEW : DIRECTIONS[preset];
    this.orbit.target.copy(focus);
    this.camera.position.copy(focus).add(vector(direction).setLength(distance));
    this.orbit.update();
  }

  #resize() {
    const { clientWidth, clientHeight } = this.element;
    this.#painter.resize(clientWidth, clientHeight);
    this.camera.aspect = clientWidth / Math.max(1, clientHeight);
    this.camera.updateProjectionMatrix();
    this.#choose(this.#preset);
    this.redraw();
  }

  redraw() {
    this.#painter.ask();
  }
}
