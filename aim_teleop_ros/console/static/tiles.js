// A labelled tile for each camera. Pressing one shows it large, over the picture of the scene.
import { Cameras, paint } from "./cameras.js";
import { byId, write } from "./text.js";

const large = byId("enlarged");
const tiles = new Map();
let enlarged = null; // a camera's name
let looksAt = new Map(); // a running policy's keypoints, by camera

/** Marks each keypoint with a dot that fades with the policy's confidence in it. */
function mark(canvas, keypoints) {
  const pen = canvas.getContext("2d");
  const radius = Math.max(canvas.width / 120, (2.5 * canvas.width) / (canvas.clientWidth || canvas.width));
  pen.save();
  Object.assign(pen, { fillStyle: "#00e5ff", strokeStyle: "#000", lineWidth: radius / 3 });
  for (const [x, y, confidence] of keypoints) {
    pen.globalAlpha = confidence;
    pen.beginPath();
    pen.arc(x * canvas.width, y * canvas.height, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
  pen.restore();
}

function draw(tile, name, picture) {
  paint(tile.firstChild, picture);
  const keypoints = picture && looksAt.get(name);
  if (keypoints) mark(tile.firstChild, keypoints);
  const note = keypoints && tile === large ? ": policy's view" : picture ? "" : ": no picture";
  write(tile.lastChild, name.replaceAll("_", " ") + note);
}

const cameras = new Cameras((name, picture) => {
  draw(tiles.get(name), name, picture);
  if (name === enlarged) draw(large, name, picture);
});

function enlarge(name) {
  enlarged = name;
  large.hidden = name === null;
  for (const [each, tile] of tiles) tile.ariaPressed = String(each === name);
}

function tileFor(name) {
  const tile = Object.assign(large.cloneNode(true), { id: `camera-${name}`, title: "Enlarge", hidden: false });
  tile.onclick = () => enlarge(name === enlarged ? null : name);
  draw(tile, name, null);
  return tile;
}

export function showCameras(names, keypoints) {
  looksAt = new Map(Object.entries(keypoints));
  if (!cameras.watch(names)) return;
  tiles.clear();
  for (const name of names) tiles.set(name, tileFor(name));
  byId("cameras").replaceChildren(...tiles.values());
  enlarge(null);
}

large.onclick = () => enlarge(null);
