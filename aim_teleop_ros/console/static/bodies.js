// The robot's links, the parts and the furniture, as three.js objects. z is up and lengths are metres.
import { THREE } from "./three/index.js";

export function setPose(object, [x, y, z, w, ...xyz]) {
  object.position.set(x, y, z);
  object.quaternion.set(...xyz, w).normalize();
}

export function overlay(geometry, color, opacity = 1) {
  const material = new THREE.MeshBasicMaterial({ color, opacity, transparent: true, depthTest: false });
  return Object.assign(new THREE.Mesh(geometry, material), { renderOrder: 1 });
}

export function rod(radius, length, sides = 12) {
  return new THREE.CylinderGeometry(radius, radius, length, sides).rotateX(Math.PI / 2);
}

const CULPRIT = 0xb86a00;
const LINEAR = Float32Array.from({ length: 256 }, (_, byte) => (
  new THREE.Color().setRGB(byte / 255, 0, 0, THREE.SRGBColorSpace).r
));

/** Decodes a mesh that `MeshTable.packed` has encoded. */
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

function setOpacity(mesh, share) {
  const opacity = share * mesh.userData.opacity;
  const transparent = opacity < 1;
  Object.assign(mesh.material, { opacity, transparent, depthWrite: !transparent, needsUpdate: true });
  mesh.castShadow = !transparent;
}

/** A shape of the kind `mesh` stays hidden until `geometryOf` has fetched its triangles. */
function meshOf({ kind, size, pose, rgba, name }, geometryOf) {
  const geometry = {
    box: () => new THREE.BoxGeometry(...size),
    cylinder: () => rod(...size, 28),
    sphere: () => new THREE.SphereGeometry(size[0], 24, 14),
    mesh: () => undefined,
  }[kind]();
  const color = new THREE.Color().setRGB(rgba[0], rgba[1], rgba[2], THREE.SRGBColorSpace);
  const mesh = new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color }));
  mesh.receiveShadow = true;
  mesh.userData.opacity = rgba[3] ?? 1;
  setOpacity(mesh, 1);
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

export class Bodies extends THREE.Group {
  #byName = new Map();

  /** The returned promise resolves once every mesh has loaded or failed. */
  build(bodies) {
    this.traverse((each) => each.geometry?.dispose());
    this.clear();
    this.#byName.clear();
    const fetched = new Map();
    const geometryOf = (name) => fetched.get(name) ?? fetched.set(name, fetchGeometry(name)).get(name);
    for (const [name, shapes] of Object.entries(bodies)) {
      this.#byName.set(name, new THREE.Group().add(...shapes.map((each) => meshOf(each, geometryOf))));
    }
    this.add(...this.#byName.values());
    return Promise.allSettled(fetched.values());
  }

  /** Returns those of the named bodies that are drawn. */
  named(names) {
    return names.map((name) => this.#byName.get(name)).filter(Boolean);
  }

  place(poses) {
    for (const [name, body] of this.#byName) {
      body.visible = name in poses;
      if (body.visible) setPose(body, poses[name]);
    }
  }

  /** Parts that are `held` are lit from within. The `culprits` of a halt are amber. */
  glow(held, culprits = []) {
    for (const [name, body] of this.#byName) {
      for (const { material } of body.children) {
        if (culprits.includes(name)) material.emissive.set(CULPRIT);
        else material.emissive.setScalar(held.includes(name) ? 0.12 : 0);
      }
    }
  }

  /** A link with no opacity at all is not drawn. */
  fade(link, opacity) {
    for (const mesh of this.#byName.get(link)?.children ?? []) {
      setOpacity(mesh, opacity);
      mesh.material.visible = opacity > 0;
    }
  }
}
