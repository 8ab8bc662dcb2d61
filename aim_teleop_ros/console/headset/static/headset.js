// Joins the WebXR session to the server's WebSocket. The server interprets the hands and buttons.
import { THREE } from "./three/index.js";
import { linesOf, TORSO_BUTTONS } from "./board.js";
import { Hands } from "./hands.js";
import { Link } from "./link.js";
import { Room } from "./room.js";
import { byId, write } from "./text.js";

const OFFLINE = { tone: "warn", title: "Not connected", detail: "This page can neither drive nor stop the robot. It keeps trying" };
const UNPAIRED = { tone: "warn", title: "Not paired", detail: "The launch has been started again. Leave this view, and give its new code" };

const renderer = new THREE.WebGLRenderer({ antialias: true });
const room = new Room();
const hands = new Hands();
const link = new Link(hear, showLost);
const entrances = [...document.querySelectorAll("[data-view]")];
let lines = [];
let view = ""; // that the user has entered
let isPlaced = false;
let placedIn = ""; // the robot and the scene that the user was placed in

function tell(state) {
  lines = linesOf(state);
  room.setTone(state.headline.tone);
  write(byId("title"), state.headline.title);
  write(byId("detail"), state.headline.detail);
  write(byId("panel"), lines.slice(2).map(([text]) => text).join("\n"));
  for (const button of entrances) button.disabled = !state.scene || Boolean(view);
}

function hear(news, state) {
  room.show(news, state);
  // A socket that comes back sends the same scene again, which must not move the view.
  const scene = news.scene && JSON.stringify([news.scene.links, news.scene.bounds]);
  if (scene && scene !== placedIn) [isPlaced, placedIn] = [false, scene];
  tell(state);
}

async function showLost() {
  tell({ headline: OFFLINE });
  room.screens.watch([]);
  const answer = await fetch("headset.js", { method: "HEAD" }).catch(() => null);
  if (answer?.status !== 403) return;
  if (view) tell({ headline: UNPAIRED });
  else location.reload();
}

function send(fields) {
  link.send({ t: performance.now() / 1000, ...fields });
}

function onWire({ matrix, clutch, grip }) {
  const { x, y, z, w } = new THREE.Quaternion().setFromRotationMatrix(matrix);
  return { p: matrix.elements.slice(12, 15), q: [w, x, y, z], clutch, grip };
}

/** Returns why this frame's poses cannot be trusted, or an empty string. */
function whyBroken(frame, head) {
  if (frame.session.visibilityState !== "visible") return "a system menu is open";
  if (!head || head.emulatedPosition) return "the headset has lost its place in the room";
  if (isPlaced || !link.state.scene) return "";
  room.placeUser(head.transform, view, link.state.eye);
  isPlaced = true;
  return "the view was recentred";
}

function onFrame(_, frame) {
  if (!frame) return;
  const space = renderer.xr.getReferenceSpace();
  const broken = whyBroken(frame, frame.getViewerPose(space));
  const { hands: seen, buttons, torso } = hands.read(frame, space, room.space.matrixWorld);
  const bare = Object.values(seen).filter((hand) => hand.fingertip);
  const touched = bare.map((hand) => room.board.buttonAt(hand.fingertip))
    .filter((name, n) => name === "stop" || (name && !bare[n].clutch));
  const tracked = Object.entries(seen).map(([arm, hand]) => [arm, onWire(hand)]);
  send({
    hands: Object.fromEntries(tracked),
    buttons: [...buttons, ...touched.filter((name) => !TORSO_BUTTONS[name])],
    torso: touched.map((name) => TORSO_BUTTONS[name]).find(Boolean) ?? torso,
    broken,
  });

  hands.pulse(frame.session, link.state);
  room.showHands(seen, link.state.clutched);
  room.board.show(lines, bare.length ? touched : null, link.state);
  renderer.render(room.scene, room.camera);
}

async function enter(chosen) {
  const session = await navigator.xr.requestSession("immersive-vr", {
    requiredFeatures: ["local-floor"], optionalFeatures: ["hand-tracking"],
  });
  [view, isPlaced] = [chosen, false];
  // A session that is hidden gets no more frames.
  session.addEventListener("visibilitychange", () => send({ broken: "a system menu is open" }));
  session.addEventListener("end", () => {
    view = "";
    send({ broken: "the view was left" });
    for (const button of entrances) button.disabled = !link.state.scene;
  });
  await renderer.xr.setSession(session);
  renderer.xr.getReferenceSpace().addEventListener("reset", () => { isPlaced = false; });
}

renderer.xr.enabled = true;
renderer.setAnimationLoop(onFrame);
for (const button of entrances) {
  button.onclick = () => enter(button.dataset.view).then(
    () => write(byId("problem"), ""),
    (error) => write(byId("problem"), `This browser cannot show VR (${error.message}). Open the page in the headset's own.`),
  );
}
link.open();
