// The cameras' pictures, in a column on either side of the panel.
import { THREE } from "./three/index.js";
import { Cameras, paint } from "./cameras.js";

const WIDTH = 0.16, ASIDE = 0.31, TOP = 0.065, PITCH = 0.13; // m

export class Screens extends THREE.Group {
  #cameras = new Cameras((name, picture) => {
    const screen = this.getObjectByName(name);
    const { map } = screen.material;
    if (picture && map.image.width !== picture.width) map.dispose(); // A texture cannot change its size.
    paint(map.image, picture);
    screen.scale.y = map.image.height / map.image.width;
    map.needsUpdate = true;
  });

  watch(names = []) {
    if (!this.#cameras.watch(names)) return;
    this.clear();
    const rows = [0, 0];
    names.forEach((name, n) => {
      const map = Object.assign(new THREE.CanvasTexture(document.createElement("canvas")), { colorSpace: THREE.SRGBColorSpace });
      const material = new THREE.MeshBasicMaterial({ map, transparent: true, depthTest: false });
      const screen = Object.assign(new THREE.Mesh(new THREE.PlaneGeometry(WIDTH, WIDTH), material), { name, renderOrder: 2 });
      const side = /left|right/.test(name) ? +/right/.test(name) : n % 2;
      screen.position.set((2 * side - 1) * ASIDE, TOP - PITCH * rows[side]++, 0);
      this.add(screen);
    });
  }
}
