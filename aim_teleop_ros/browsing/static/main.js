// Joins the page's parts, and keeps them up to date with the collection.
import { byId, write } from "../text.js";
import { openBulk, openExport, openPurge } from "./dialogs.js";
import { Editor } from "./editor.js";
import { Layouts } from "./layouts.js";
import { List } from "./list.js";
import { Player } from "./player.js";
import { alarm, ask, pause, post } from "./server.js";

const POLL = 500; // ms
const REST = 4; // times as long as the list took to load, so that a long list is loaded less often

let collection = { episodes: [], revision: "" };
let chosen = null; // a number
let turn = Promise.resolve(); // Changes and loads are made in turn, so an old list never replaces a new one.

const list = new List(choose, showListed);
const layouts = new Layouts(choose);
const editor = new Editor(change);
const player = new Player((ends) => editor.edit({ type: "trim", ...ends }).then(() => player.showTrim()));

const good = () => list.listed.filter((each) => each.good);
const dropped = () => collection.episodes.filter((each) => each.dropped);

function choose(number) {
  chosen = number;
  list.mark(number);
  showTab("player");
  showChosen();
}

function showChosen() {
  const episode = collection.episodes.find((each) => each.number === chosen) ?? null;
  editor.show(episode);
  player.show(episode);
}

function showListed() {
  byId("open-bulk").disabled = !list.listed.length;
  byId("open-export").disabled = !good().length;
  if (!byId("layouts").hidden) layouts.show(list.listed);
}

function showTab(name) {
  for (const each of ["player", "layouts"]) {
    byId(each).hidden = each !== name;
    byId(`show-${each}`).ariaPressed = String(each === name);
  }
  if (name === "layouts") player.step(0);
  showListed();
}

function showCollection() {
  const { name, episodes, problems, unusual } = collection;
  const byNumber = new Map(episodes.map((each) => [each.number, each]));
  for (const [flag, numbers] of Object.entries(unusual)) numbers.forEach((number) => byNumber.get(number).flags.push(flag));
  const count = (applies) => episodes.filter(applies).length;
  const others = [[dropped().length, "dropped or discarded"], [count((each) => !each.is_read), "still to be measured"]];
  const more = others.filter(([many]) => many).map((each) => `, ${each.join(" ")}`).join("");
  write(byId("counts"), `${count((each) => !each.dropped)} kept, ${count((each) => each.good)} good${more}`);
  write(byId("name"), name);
  document.title = `${name}: episodes`;
  write(byId("problems"), problems.join("\n"));
  byId("open-purge").disabled = !dropped().length;
  list.show(episodes);
  showChosen();
}

async function load() {
  try {
    const response = await ask(`list?${new URLSearchParams({ since: collection.revision, visible: list.visible.join(" ") })}`);
    if (response.status !== 204) {
      collection = await response.json();
      showCollection();
    }
    alarm("list");
  } catch (error) {
    alarm("list", error.message);
  }
}

function change(request) {
  document.body.ariaBusy = "true";
  return (turn = turn.then(async () => {
    await post(request).then(() => alarm("change"), (error) => alarm("change", `Nothing was changed: ${error.message}`));
    await load();
    showChosen();
    document.body.ariaBusy = "false";
  }));
}

const KEYS = {
  ArrowUp: () => list.step(-1),
  ArrowDown: () => list.step(1),
  ArrowLeft: () => player.step(-1),
  ArrowRight: () => player.step(1),
  " ": () => player.toggle(),
  "[": () => byId("start-here").click(),
  "]": () => byId("end-here").click(),
  Delete: (event) => event.repeat || (chosen !== null && byId("drop").click()),
};

addEventListener("keydown", (event) => {
  const isOthers = event.ctrlKey || event.metaKey || event.target.closest("input, select, dialog");
  if (isOthers || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key](event);
});
// A button that kept the focus after a click would be pressed again by Space.
addEventListener("click", (event) => event.detail && event.target.closest("button:not(dialog *)")?.blur());
for (const name of ["player", "layouts"]) byId(`show-${name}`).onclick = () => showTab(name);
byId("open-bulk").onclick = () => openBulk(list.listed, change);
byId("open-purge").onclick = () => openPurge(dropped(), change);
byId("open-export").onclick = () => turn.then(() => openExport(good(), collection.name));

for (let hasView = false; ; ) {
  const began = performance.now();
  if (!document.hidden) await (turn = turn.then(load));
  if (!hasView && (hasView = Boolean(collection.revision))) player.loadView();
  await pause(Math.min(10 * POLL, Math.max(POLL, REST * (performance.now() - began))));
}
