// The checklist, the next step, and the button for a fresh scene.
import { byId, write } from "./text.js";

const ASKS_FOR = 4000; // ms
const DOUBLE_CLICK = 600; // ms; a second press so soon is no answer

function element(tag, className, text, ...children) {
  const made = Object.assign(document.createElement(tag), { className, textContent: text });
  made.append(...children);
  return made;
}

function buttonFor(control) {
  const choices = [`[data-hold="${control}"]`, `.arm.active [data-mode="${control}"]`, `#arm-${control} .name`];
  return byId(control) ?? document.querySelector(choices.join());
}

export class Task {
  #shown = null;
  #met = 0;
  #asking = null; // a timer, while the button waits for a second press

  constructor(send) {
    const button = byId("fresh");
    const label = button.textContent;
    const stopAsking = () => {
      clearTimeout(this.#asking);
      this.#asking = null;
      write(button, label);
    };
    let pressed = -Infinity;
    button.onclick = ({ timeStamp }) => {
      const since = timeStamp - pressed;
      pressed = timeStamp;
      if (since < DOUBLE_CLICK) return;
      if (this.#met && !this.#asking) {
        this.#asking = setTimeout(stopAsking, ASKS_FOR);
        return write(button, "Start over? Press again");
      }
      stopAsking();
      send({ type: "fresh" });
    };
  }

  show({ task, locked, scripted, state }) {
    const isGuiding = Boolean(task?.step) && !locked && !scripted && state !== "estopped";
    byId("task").hidden = !task;
    byId("next").hidden = !isGuiding;
    const wanted = isGuiding && task.control ? buttonFor(task.control) : null;
    for (const each of document.querySelectorAll(".wanted")) each.classList.toggle("wanted", each === wanted);
    wanted?.classList.toggle("wanted", true);
    this.#met = task?.goals.filter((goal) => goal.state === "met").length ?? 0;
    if (!task || task === this.#shown) return;
    this.#shown = task;
    write(byId("count"), `${this.#met} of ${task.goals.length} done`);
    write(byId("score"), task.score);
    byId("goals").replaceChildren(...task.goals.map(({ name, state, why }) => (
      element("li", state, name, element("small", "", why))
    )));
    byId("goals").classList.toggle("long", byId("goals").scrollHeight > byId("goals").clientHeight);
    write(byId("step"), task.step);
    byId("moves").replaceChildren(...task.moves.map(({ words, key, handle }) => (
      element("span", handle, `${words} `, element("kbd", "", key))
    )));
  }
}
