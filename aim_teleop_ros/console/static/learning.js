// The cameras' pictures, and the controls for episodes.
import { blurOnEnter, byId, write } from "./text.js";
import { showCameras } from "./tiles.js";

const task = byId("described");
let sentAt = -Infinity;
const ECHO = 1500; // ms within which the recorder reports a task that it has been sent

/** Sends the task's text once it has been typed. */
export function bindTask(send) {
  blurOnEnter(task);
  task.onchange = () => {
    sentAt = performance.now();
    send({ type: "describe", task: task.value });
  };
}

export function showLearning({ cameras = [], keypoints = {}, episodes }) {
  showCameras(cameras, keypoints);
  byId("episodes").hidden = !episodes;
  write(byId("alarm"), episodes?.alarm ?? "");
  if (!episodes) return;
  write(byId("kept"), episodes.gone ? `${episodes.words}. Not recording` : episodes.words);
  byId("episodes").classList.toggle("recording", episodes.recording);
  const isTyped = document.activeElement === task || performance.now() - sentAt < ECHO;
  if (!isTyped && task.value !== episodes.task) task.value = episodes.task;
  byId("start").hidden = episodes.recording || episodes.gone;
  byId("keep").hidden = byId("discard").hidden = !episodes.recording;
  write(byId("undo"), `Undo the discard of episode ${episodes.undo_number}`);
  byId("undo").hidden = episodes.recording || !episodes.can_undo;
}
