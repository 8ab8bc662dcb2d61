// Joins the page's parts to the console's WebSocket.
import { Browsing } from "./browsing.js";
import { Handles } from "./handles.js";
import { Input } from "./input.js";
import { PartLabel } from "./label.js";
import { bindTask, showLearning } from "./learning.js";
import { Link } from "./link.js";
import { Marks } from "./marks.js";
import { showPanel, showOffline } from "./panel.js";
import { steered } from "./steered.js";
import { Task } from "./task.js";
import { View } from "./view.js";

// A page that nobody can see costs the robot's computer nothing.
const link = new Link(hear, showLost, () => !document.hidden);
const send = (request) => link.send(request);
const input = new Input(send, () => link.state);
const task = new Task(send);
const browsing = new Browsing(input);
bindTask(send);
const marks = new Marks();
let view = null;
let label = null;
let handles = null;
try {
  view = new View(document.getElementById("view"));
  view.scene.add(marks);
  label = new PartLabel(view);
  handles = new Handles(view, input, send);
} catch (error) {
  console.warn(error);
  document.getElementById("no-webgl").hidden = false;
}

function hear(news, state) {
  if (news.scene) view?.build(news.scene);
  if (news.scene || news.poses) view?.place(state.poses);
  if (["scene", "arms", "pair", "task", "culprits", "locked", "scripted", "state", "stop"].some((key) => key in news)) {
    view?.follow(steered(state));
    marks.show(state);
    label?.show(state);
    view?.light(state.arms.map((arm) => arm.held), state.culprits?.bodies);
    view?.redraw();
  }
  handles?.show(state);
  showPanel(state, send);
  task.show(state);
  showLearning(state);
  browsing.show();
  input.update();
}

function showLost() {
  input.letGo();
  input.update();
  handles?.show({ arms: [] });
  showOffline();
  showLearning({});
  browsing.show();
}

document.addEventListener("visibilitychange", () => (document.hidden ? link.close() : link.open()));
link.open();

// For tests that drive the page: where on the screen a handle can be taken.
window.handleAt = (name, along) => handles?.screenPoint(name, along);
