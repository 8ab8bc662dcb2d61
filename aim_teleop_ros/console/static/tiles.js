// A labelled tile for each camera. Pressing one shows it large, over the picture of the scene.
import { Cameras, paint } from "./cameras.js";
import { byId, write } from "./text.js";

const large = byId("enlarged");
const tiles = new Map();
let enlarged = null; // a camera's name

function draw(tile, name, picture) {
  paint(tile.firstChild, picture);
  write(tile.lastChild, name.replaceAll("_", " ") + (picture ? "" : ": no picture"));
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

export function showCameras(names) {
  if (!cameras.watch(names)) return;
  tiles.clear();
  for (const name of names) tiles.set(name, tileFor(name));
  byId("cameras").replaceChildren(...tiles.values());
  enlarge(null);
}

large.onclick = () => enlarge(null);
