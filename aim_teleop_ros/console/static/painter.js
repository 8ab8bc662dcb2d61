// Draws a scene when it has changed. Without a GPU it draws less often, or it would take the
// cores that control may be running on, and delay the page's heartbeat.
import { THREE } from "./three/index.js";

const WATCHED_SHARE = 0.2, WORKED_SHARE = 0.5; // of the time, for drawing
const WORKED_FOR = 2000; // ms after a key or a drag
const LONGEST_REST = 1000; // ms
const SLOW = 300; // ms for a frame, beyond which things that move are drawn with fewer pixels
const COARSE = 0.5; // of the pixels, each way
const STILL_FOR = 1200; // ms, after which they are drawn in full

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Painter {
  #renderer = new THREE.WebGLRenderer({ antialias: true, preserveDrawingBuffer: true });
  #copy = null; // The page would wait for a WebGL canvas to be drawn, so it is shown a finished copy.
  #draw;
  #size = [1, 1];
  #sizeTaken = "";
  #isSlow = false;
  #sharpening = 0; // a timer
  #changed = false;
  #busy = false;
  #worked = -Infinity;

  constructor(element, scene, camera, beforeDrawing) {
    const gl = this.#renderer.getContext();
    const about = gl.getExtension("WEBGL_debug_renderer_info");
    this.software = /swiftshader|llvmpipe|software|basic render/i.test(
      gl.getParameter(about?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER),
    );
    if (this.software) this.#copy = document.createElement("canvas").getContext("2d", { alpha: false });
    element.append(this.#copy?.canvas ?? this.#renderer.domElement);
    this.#renderer.shadowMap.enabled = true;
    this.#renderer.setPixelRatio(this.software ? 1 : Math.min(2, devicePixelRatio));
    for (const name of ["keydown", "pointerdown", "pointermove", "wheel"]) {
      addEventListener(name, (event) => {
        if (name !== "pointermove" || event.buttons) this.#worked = performance.now();
      }, true);
    }
    this.#draw = (share) => {
      const size = this.#size.map((each) => Math.ceil(share * each));
      if (String(size) !== this.#sizeTaken) this.#renderer.setSize(...size, false);
      this.#sizeTaken = String(size);
      beforeDrawing();
      this.#renderer.render(scene, camera);
    };
  }

  resize(width, height) {
    this.#size = [Math.max(1, width), Math.max(1, height)];
  }

  async ask(inFull = false) {
    clearTimeout(this.#sharpening);
    this.#changed = true;
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#changed) {
        await new Promise(requestAnimationFrame);
        this.#changed = false;
        const began = performance.now();
        const isCoarse = this.#isSlow && !inFull;
        inFull = false;
        this.#draw(isCoarse ? COARSE : 1);
        if (!this.software) continue;
        await this.#showWhenDrawn();
        const now = performance.now();
        this.#isSlow = now - began > (isCoarse ? COARSE ** 2 : 1) * SLOW;
        if (isCoarse && !this.#changed) this.#sharpening = setTimeout(() => this.ask(true), STILL_FOR);
        const share = now - this.#worked < WORKED_FOR ? WORKED_SHARE : WATCHED_SHARE;
        await pause(Math.min(LONGEST_REST, (now - began) * (1 / share - 1)));
      }
    } finally {
      this.#busy = false;
    }
  }

  async #showWhenDrawn() {
    const gl = this.#renderer.getContext();
    const drawn = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
    while (gl.getSyncParameter(drawn, gl.SYNC_STATUS) === gl.UNSIGNALED) await pause(10);
    gl.deleteSync(drawn);
    const { width, height } = gl.canvas;
    const { canvas } = this.#copy;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.#copy.drawImage(gl.canvas, 0, 0);
  }
}
