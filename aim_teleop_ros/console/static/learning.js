// The cameras' pictures, and the buttons for episodes.
import { byId, write } from "./text.js";
import { showCameras } from "./tiles.js";

export function showLearning({ cameras = [], episodes }) {
  showCameras(cameras);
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
