// Joins the page's parts to the console's WebSocket.
import { Handles } from "./handles.js";
import { Input } from "./input.js";
import { Marks } from "./marks.js";
import { showPanel, showOffline } from "./panel.js";
import { Task } from "./task.js";
import { View } from "./view.js";

const SILENCE = 3000; // ms without a frame, after which what is shown is not to be trusted
const RETRY = 1000; // ms

let socket = null;
let state = {};
let watchdog = 0;

function send(request) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(request));
}

const input = new Input(send, () => state);
const task = new Task(send);
let view = null;
let marks = null;
let handles = null;
try {
  view = new View(document.getElementById("view"));
  marks = new Marks(view);
  handles = new Handles(view, input, send);
} catch (error) {
  console.warn(error);
  document.getElementById("no-webgl").hidden = false;
}

function hear(news) {
  state = { ...state, ...news };
  if (news.scene) view?.build(news.scene);
  if (news.scene || news.poses) view?.place(state.poses);
  if (["scene", "arms", "task", "locked", "scripted", "state", "stop"].some((key) => key in news)) {
    view?.follow(state.arms.find((arm) => arm.active));
    marks?.show(state);
  }
  handles?.show(state);
  showPanel(state, send);
  task.show(state);
  input.update();
}

function disconnect() {
  clearTimeout(watchdog);
  input.letGo();
  if (socket) {
    socket.onclose = socket.onmessage = null;
    socket.close();
  }
  socket = null;
  state = {}; // Whatever answers next may be another robot, or a twin.
  input.update();
  handles?.show({ arms: [] });
  showOffline();
}

function connect() {
  if (socket || document.hidden) return;
  const lost = () => {
    disconnect();
    setTimeout(connect, RETRY);
  };
  socket = new WebSocket(`ws://${location.host}/live`);
  socket.onclose = lost;
  socket.onmessage = (event) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(lost, SILENCE);
    hear(JSON.parse(event.data));
  };
}

// A page that nobody can see costs the robot's computer nothing.
document.addEventListener("visibilitychange", () => (document.hidden ? disconnect() : connect()));
connect();

// For tests that drive the page: where on the screen a handle can be taken.
window.handleAt = (name, along) => handles?.screenPoint(name, along);
