// The episode page, in a frame. The robot is out of sight meanwhile, so this page can only stop it.
import { byId, element, write } from "./text.js";

export class Browsing {
  #input;

  constructor(input) {
    this.#input = input;
    byId("browse").onclick = () => this.#open();
    byId("back").onclick = () => this.#close();
  }

  #open() {
    this.#input.suspend(true);
    const frame = element("iframe", "", { src: "episodes/", title: "Episodes" });
    frame.onload = () => {
      this.#input.stopOnEscapeIn(frame.contentWindow);
      frame.focus();
    };
    byId("frame").replaceChildren(frame);
    document.body.classList.add("browsing");
  }

  #close() {
    byId("frame").replaceChildren();
    document.body.classList.remove("browsing");
    this.#input.suspend(false);
  }

  /** Repeats the state, any alarm and the count of episodes, which the frame covers. */
  show() {
    const texts = ["title", "kept", "alarm"].map((id) => byId(id).textContent);
    write(byId("meanwhile"), texts.filter(Boolean).join(" · "));
  }
}
