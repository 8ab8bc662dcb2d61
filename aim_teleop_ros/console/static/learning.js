// The cameras' pictures, and the buttons for episodes.
import { Cameras, paint } from "./cameras.js";
import { byId, write } from "./text.js";

const cameras = new Cameras((name, picture) => paint(byId(`camera-${name}`), picture));

export function showLearning({ cameras: names = [], episodes }) {
  if (cameras.watch(names)) {
    byId("cameras").replaceChildren(...names.map((name) => (
      Object.assign(document.createElement("canvas"), { id: `camera-${name}`, title: name, role: "img", ariaLabel: name })
    )));
  }
  byId("episodes").hidden = !episodes;
  write(byId("alarm"), episodes?.alarm ?? "");
  if (!episodes) return;
  write(byId("kept"), episodes.gone ? `${episodes.words}. Not recording` : episodes.words);
  byId("episodes").classList.toggle("recording", episodes.recording);
  byId("start").hidden = episodes.recording || episodes.gone;
  byId("keep").hidden = byId("discard").hidden = !episodes.recording;
  write(byId("undo"), `Undo the discard of episode ${episodes.undo_number}`);
  byId("undo").hidden = episodes.recording || !episodes.can_undo;
}
