// The robot's cell around the user. The world has z up; WebXR has y up, and looks along -z.
import { THREE } from "./three/index.js";
import { Board } from "./board.js";
import { Bodies, overlay } from "./bodies.js";
import { Marks } from "./marks.js";
import { Screens } from "./screens.js";

const BEHIND = 0.45; // m from the robot's head to a user who stands behind it
const SKY = { calm: 0x323c4e, good: 0x323c4e, warn: 0x4d4533, stop: 0x66262a };
const FAINT = 0.2;
const BOARD = new THREE.Vector3(0, 0.1, -0.52); // from the user's eyes
const UP = new THREE.Vector3(0, 0, 1);
const WORLD_AXES = new THREE.Quaternion(0.5, -0.5, -0.5, 0.5); // (x, y, z) to (-z, -x, y)

export class Room {
  scene = new THREE.Scene();
  camera = new THREE.PerspectiveCamera(70, 1, 0.03, 50);
  space = new THREE.Group(); // where WebXR's reference space is, in the world
  board = new Board();
  screens = new Screens();
  #bodies = new Bodies();
  #marks = new Marks();
  #floor = new THREE.GridHelper(8, 16, 0x5b6880, 0x465269).rotateX(Math.PI / 2);
  #dots = { L: overlay(new THREE.SphereGeometry(0.007), 0), R: overlay(new THREE.SphereGeometry(0.007), 0) };
  #layout = null;

  constructor() {
    const sky = new THREE.HemisphereLight(0xe9f0ff, 0x7a8395, 1.9);
    const sun = new THREE.DirectionalLight(0xfff6e8, 1.6);
    sky.position.copy(UP);
    sun.position.set(-1, -0.6, 3);
    for (const dot of Object.values(this.#dots)) dot.renderOrder = 3;
    this.scene.background = new THREE.Color(SKY.calm);
    this.scene.add(sky, sun, this.#floor, this.#bodies, this.#marks, ...Object.values(this.#dots));
    this.scene.add(this.space.add(this.camera, this.board.add(this.screens)));
  }

  show(news, state) {
    if (news.scene) {
      this.#layout = news.scene;
      this.#bodies.build(news.scene.bodies);
      this.#floor.position.z = news.scene.floor;
    }
    this.screens.watch(state.cameras);
    if (news.scene || news.poses) this.#bodies.place(state.poses);
    this.#marks.show({ ...state, task: null }); // Its next step is in the terms of the console's buttons.
    this.#bodies.glow(state.arms.map((arm) => arm.held), state.culprits?.bodies);
  }

  /** The panel is out of sight while the user looks down at the work, but the sky never is. */
  setTone(tone) {
    this.scene.background.set(SKY[tone]);
  }

  /** Turns the room so that the user, whose head has that XRRigidTransform, faces as the robot does.
   *  `eye` is where the robot's head is now. The user stays there in the world when the torso moves. */
  placeUser({ position, orientation }, view, eye) {
    const { floor, links, arms } = this.#layout;
    const head = new THREE.Vector3().copy(position);
    const turned = new THREE.Quaternion(orientation.x, orientation.y, orientation.z, orientation.w);
    const right = new THREE.Vector3(1, 0, 0).applyQuaternion(turned); // The gaze may be straight down.
    const heading = Math.atan2(-right.z, right.x);
    this.space.quaternion.setFromAxisAngle(UP, -heading).multiply(WORLD_AXES);
    const at = view === "head" ? eye : [eye[0] - BEHIND, eye[1], floor + head.y];
    this.space.position.set(...at).sub(head.clone().applyQuaternion(this.space.quaternion));
    this.board.rotation.set(0, heading, 0);
    this.board.position.copy(BOARD).applyEuler(this.board.rotation).add(head);
    this.space.updateMatrixWorld();
    // Seen from behind, all but the hands would hide the work. From the head, the user is the body.
    const solid = Object.values(arms).flatMap((arm) => (view === "head" ? arm.arm : arm.hand));
    for (const link of links) this.#bodies.fade(link, solid.includes(link) ? 1 : FAINT * (view !== "head"));
  }

  showHands(hands, clutched = []) {
    for (const [arm, dot] of Object.entries(this.#dots)) {
      dot.visible = arm in hands;
      if (!dot.visible) continue;
      dot.position.setFromMatrixPosition(hands[arm].matrix);
      if (hands[arm].fingertip) dot.position.copy(hands[arm].fingertip);
      dot.material.color.set(clutched.includes(arm) ? 0x45d08c : 0xe8ecf2);
    }
  }
}
