// The controls that edit the chosen episode.
import { blurOnEnter, byId, element, write } from "../text.js";

export class Editor {
  #episode = null;
  #change;
  #typedFor = null; // the number of the episode whose task is being typed

  /** `change` sends a request, and resolves once the page shows the result. */
  constructor(change) {
    this.#change = change;
    for (const result of ["success", "failure", "recorded"]) {
      byId(result).onclick = () => this.edit({ type: "relabel", result });
    }
    byId("drop").onclick = () => this.edit({ type: "drop", dropped: !this.#episode.dropped });
    byId("tighten").onclick = () => this.edit({ type: "tighten" });
    byId("whole").onclick = () => this.edit({ type: "trim" });
    const [task, tag] = [byId("task"), byId("tag")];
    task.oninput = () => (this.#typedFor ??= this.#episode.number);
    blurOnEnter(task);
    task.onblur = () => {
      const number = this.#typedFor;
      this.#typedFor = null;
      if (number !== null) this.#change({ type: "relabel", numbers: [number], task: task.value });
    };
    tag.onchange = () => {
      if (tag.value.trim()) this.edit({ type: "tag", tags: [tag.value] });
      tag.value = "";
    };
  }

  edit(request) {
    return this.#episode && this.#change({ ...request, numbers: [this.#episode.number] });
  }

  show(episode) {
    const tags = this.#episode?.tags;
    this.#episode = episode;
    byId("player").classList.toggle("unchosen", !episode);
    if (!episode) return;
    write(byId("number"), `Episode ${episode.number}`);
    if (this.#typedFor === null && byId("task").value !== episode.task) byId("task").value = episode.task;
    for (const result of ["success", "failure"]) byId(result).ariaPressed = String(episode.verdict === result);
    byId("recorded").hidden = episode.result === "recorded";
    byId("whole").disabled = !episode.trim;
    write(byId("drop"), episode.dropped ? "Restore" : "Drop");
    write(byId("reasons"), standingOf(episode));
    byId("reasons").classList.toggle("flawed", !episode.good);
    if (JSON.stringify(tags) === JSON.stringify(episode.tags)) return;
    byId("tags").replaceChildren(...episode.tags.map((tag) => element("button", tag, {
      title: "Remove this tag", dir: "auto", onclick: () => this.edit({ type: "tag", tags: [tag], remove: true }),
    })));
  }
}

function standingOf({ good, dropped, reasons, trim, seed, places }) {
  const part = trim ? `from ${trim.start} s to ${trim.end} s` : "whole";
  const standing = good ? `It is exported ${part}` : `It is not exported (${[dropped, reasons].filter(Boolean).join("; ")})`;
  return Object.keys(places).length ? `${standing}. Its seed is ${seed}.` : `${standing}.`;
}
