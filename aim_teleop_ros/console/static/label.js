// The name of the part that the next step is about. Parts that look alike differ by name alone.
import { THREE } from "./three/index.js";
import { byId, write } from "./text.js";

export class PartLabel {
  #at = null;

  constructor(view) {
    const label = byId("part");
    view.beforeDrawing.push(() => {
      label.hidden = !this.#at;
      if (!this.#at) return;
      const [x, y] = view.pixel(this.#at);
      label.style.translate = `calc(${x.toFixed()}px - 50%) ${(y + 22).toFixed()}px`;
    });
  }

  show({ arms, task, poses, scripted }) {
    const isLying = task?.part in poses && !scripted && arms.every((arm) => arm.held !== task.part);
    this.#at = isLying ? new THREE.Vector3().fromArray(poses[task.part]) : null;
    write(byId("part"), task?.part ?? "");
  }
}
