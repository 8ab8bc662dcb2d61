// The dialogs that act on many episodes. Each acts on those that it named when it was opened.
import { byId, write } from "../text.js";
import { ask, pause, post } from "./server.js";
import { counted, numbersOf, seconds } from "./words.js";

const POLL = 300; // ms

const numbers = (episodes) => episodes.map((each) => each.number);

export function openBulk(episodes, change) {
  const act = (request) => {
    byId("bulk").close();
    change({ ...request, numbers: numbers(episodes) });
  };
  const onSubmit = (id, request) => {
    byId(id).onsubmit = (event) => {
      event.preventDefault();
      act(request(byId(id).firstElementChild.value));
    };
  };
  write(byId("bulk-what"), `Edit the ${counted(episodes.length, "listed episode")}`);
  onSubmit("bulk-task", (task) => ({ type: "relabel", task }));
  onSubmit("bulk-tag", (tag) => ({ type: "tag", tags: [tag] }));
  byId("bulk-tighten").onclick = () => act({ type: "tighten" });
  byId("bulk-drop").onclick = () => act({ type: "drop" });
  byId("bulk-restore").onclick = () => act({ type: "drop", dropped: false });
  byId("bulk").showModal();
}

export function openPurge(episodes, change) {
  const what = counted(episodes.length, "dropped or discarded episode");
  write(byId("purge-what"), `This deletes ${what} from the disk, and cannot be undone: ${numbersOf(episodes)}.`);
  byId("purge-now").onclick = () => change({ type: "purge", numbers: numbers(episodes) });
  byId("purge").showModal();
}

export function openExport(episodes, collection) {
  const length = seconds(episodes.reduce((sum, each) => sum + each.seconds, 0));
  write(byId("export-what"), `${counted(episodes.length, "listed good episode")}, ${length} in all: ${numbersOf(episodes)}.`);
  byId("export-name").value ||= `${collection}_dataset`;
  byId("export-now").onclick = (event) => {
    if (!byId("export-now").form.checkValidity()) return;
    event.preventDefault();
    follow({
      type: "export",
      numbers: numbers(episodes),
      editions: episodes.map((each) => each.edition),
      name: byId("export-name").value,
      form: byId("export-format").value,
      kind: byId("export-actions").value,
      images: Boolean(byId("export-images").value),
      validation: byId("export-validation").value / 100,
    });
  };
  byId("export").showModal();
  follow();
}

function showExport({ running = false, progress = 0, lines = [], error = "" }) {
  byId("export-options").disabled = byId("export-now").disabled = running;
  Object.assign(byId("export-progress"), { hidden: !running, value: progress });
  write(byId("export-outcome"), error || lines.join("\n"));
  byId("export-outcome").classList.toggle("refused", Boolean(error));
}

/** Starts the export, if there is a request, and shows the server's latest export until that has ended. */
async function follow(request = null) {
  try {
    if (request) {
      showExport({ running: true });
      await post(request);
    }
    for (let wasRunning = Boolean(request); ; wasRunning = true) {
      const state = await (await ask("export")).json();
      showExport(state.running || wasRunning ? state : {});
      if (!state.running) return;
      await pause(POLL);
    }
  } catch (error) {
    showExport({ error: error.message });
  }
}
