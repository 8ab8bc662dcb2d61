// Reads the controllers or the bare hands in each XR frame, and pulses the controllers.
import { THREE } from "./three/index.js";

const ARMS = { left: "L", right: "R" };
const TRIGGER = 0, SQUEEZE = 1;
const BUTTONS = { L: { 3: "home_L", 4: "precision", 5: "stop" }, R: { 3: "home_R", 4: "mode", 5: "stop" } };
const EPISODES = ["discard", "keep", "start", "undo"], FLICKED = 0.85; // left, right, forward and back
const SQUEEZED = 0.5, LET_GO = 0.3;
const CURLED = 1.15, UNCURLED = 1.45; // from wrist to fingertip, over from wrist to knuckle
const PINCHED = 0.015, APART = 0.08; // m between the fingertips
const PULSE = { presses: [0.8, 60], limited: [0.35, 30] }; // strength, and ms
const PULSE_PERIOD = 150; // ms

const clamp = (value) => Math.min(1, Math.max(0, value));

export class Hands {
  #clutched = new Set();
  #pulsed = -Infinity;

  /** Returns each tracked hand's pose in the world and its controls, by arm. */
  read(frame, space, worldFromSpace) {
    const placed = (pose) => pose && !pose.emulatedPosition
      ? new THREE.Matrix4().fromArray(pose.transform.matrix).premultiply(worldFromSpace)
      : null;
    const hands = {};
    const buttons = [];
    let torso = [0, 0]; // the stick that is pushed furthest: forward, and to the left
    for (const source of frame.session.inputSources) {
      const arm = ARMS[source.handedness];
      if (!arm || source.targetRayMode === "transient-pointer") continue;
      const wasClutched = this.#clutched.has(arm);
      let hand = null;
      if (source.hand) {
        hand = bare((name) => placed(frame.getJointPose(source.hand.get(name), space)), wasClutched);
      } else if (source.gamepad && source.gripSpace) {
        // A controller that is out of the cameras' sight can still stop the robot.
        buttons.push(...Object.entries(BUTTONS[arm]).filter(([n]) => source.gamepad.buttons[n]?.pressed).map(([, name]) => name));
        const [, , x = 0, y = 0] = source.gamepad.axes;
        if (Math.hypot(x, y) > FLICKED) buttons.push(Math.abs(x) > Math.abs(y) ? EPISODES[+(x > 0)] : EPISODES[2 + (y > 0)]);
        if (Math.hypot(x, y) > Math.hypot(...torso)) torso = [-y, -x].map((each) => Math.sign(each) * clamp(Math.abs(each)));
        hand = held(source.gamepad, placed(frame.getPose(source.gripSpace, space)), wasClutched);
      }
      if (hand) hands[arm] = hand;
    }
    this.#clutched = new Set(Object.keys(hands).filter((arm) => hands[arm].clutch));
    return { hands, buttons, torso };
  }

  /** Vibrates the controller of each arm that is in contact or at a limit. */
  pulse(session, { arms = [], clutched = [] }) {
    if (performance.now() - this.#pulsed < PULSE_PERIOD) return;
    this.#pulsed = performance.now();
    for (const source of session.inputSources) {
      const arm = arms.find(({ id }) => id === ARMS[source.handedness] && clutched.includes(id));
      if (arm?.limited) source.gamepad?.hapticActuators?.[0]?.pulse(...PULSE[arm.presses ? "presses" : "limited"]);
    }
  }
}

function held({ buttons }, matrix, wasClutched) {
  const clutch = (buttons[SQUEEZE]?.value ?? 0) > (wasClutched ? LET_GO : SQUEEZED);
  return matrix && { matrix, clutch, grip: 1 - clamp(buttons[TRIGGER]?.value ?? 0) };
}

function bare(jointAt, wasClutched) {
  const matrix = jointAt("wrist");
  if (!matrix) return null; // A hand's joints are all known, or none.
  const at = (name) => new THREE.Vector3().setFromMatrixPosition(jointAt(name) ?? matrix);
  const wrist = at("wrist");
  const reach = (finger) => (
    at(`${finger}-finger-tip`).distanceTo(wrist) / at(`${finger}-finger-phalanx-proximal`).distanceTo(wrist)
  );
  const curl = (reach("middle") + reach("ring") + reach("pinky")) / 3;
  const fingertip = at("index-finger-tip");
  const grip = clamp((fingertip.distanceTo(at("thumb-tip")) - PINCHED) / (APART - PINCHED));
  return { matrix, clutch: curl < (wasClutched ? UNCURLED : CURLED), grip, fingertip };
}
