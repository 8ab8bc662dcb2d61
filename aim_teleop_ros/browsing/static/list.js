// The list of episodes. Only the rows in view exist, so its length does not matter.
import { byId, element, write } from "../text.js";
import { marksOf, resultOf, seconds } from "./words.js";

const ROW = 70; // px
const SPARE = 6; // rows beyond each edge

const FILTERS = {
  kept: (each) => !each.dropped,
  good: (each) => each.good,
  flagged: (each) => !each.dropped && (!each.good || each.flags.length > 0),
  dropped: (each) => each.dropped,
  all: () => true,
};
// The greatest comes first.
const ORDERS = {
  oldest: (each) => -each.number,
  newest: (each) => each.number,
  idle: (each) => each.figures?.idle ?? -1,
  jerk: (each) => each.figures?.jerk ?? -1,
  length: (each, usual) => Math.abs(Math.log(each.seconds / usual)) + 100 * each.flags.some(isOfLength),
  force: (each) => each.figures?.force ?? -1,
  damage: (each) => 2 * each.flags.includes("damaged") + !each.good,
};
const isOfLength = (flag) => flag === "short" || flag === "long";

export class List {
  listed = []; // the episodes that pass the filter, in order
  #episodes = [];
  #rows = new Map(); // by number
  #chosen = null; // a number
  #choose;
  #onChange;

  constructor(choose, onChange) {
    [this.#choose, this.#onChange] = [choose, onChange];
    for (const id of ["search", "filter", "sort"]) {
      byId(id).oninput = () => {
        byId("list").scrollTop = 0;
        this.#arrange(new Set());
      };
    }
    byId("list").onscroll = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(byId("list"));
  }

  /** An episode that is listed stays so until the filter changes, so an edit does not move the rows. */
  show(episodes) {
    this.#episodes = episodes;
    this.#arrange(new Set(this.listed.map((each) => each.number)));
  }

  /** The numbers of the episodes whose rows exist. */
  get visible() {
    return [...this.#rows.keys()];
  }

  mark(number) {
    this.#chosen = number;
    const [list, index] = [byId("list"), this.listed.findIndex((each) => each.number === number)];
    if (index >= 0) list.scrollTop = Math.min(index * ROW, Math.max(list.scrollTop, (index + 1) * ROW - list.clientHeight));
    this.#draw();
  }

  step(by) {
    const next = this.listed[this.listed.findIndex((each) => each.number === this.#chosen) + by];
    if (next) this.#choose(next.number);
  }

  #arrange(staying) {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const isFound = ({ task, tags, drivers, flags }) => (
      words.every((word) => [task, ...tags, ...drivers, ...flags].some((text) => text.toLowerCase().includes(word)))
    );
    const [passes, rank] = [FILTERS[byId("filter").value], ORDERS[byId("sort").value]];
    const lengths = Float64Array.from(this.#episodes.filter(FILTERS.kept), (each) => each.seconds).sort();
    const usual = lengths[lengths.length >> 1] ?? 1;
    this.listed = this.#episodes
      .filter((each) => staying.has(each.number) || (passes(each) && isFound(each)))
      .sort((a, b) => rank(b, usual) - rank(a, usual));
    const why = this.#episodes.length ? "No episode matches." : "There are no episodes yet.";
    write(byId("empty"), this.listed.length ? "" : why);
    byId("rows").style.height = `${ROW * this.listed.length}px`;
    this.#draw();
    this.#onChange();
  }

  #draw() {
    const { scrollTop, clientHeight } = byId("list");
    const first = Math.max(0, Math.floor(scrollTop / ROW) - SPARE);
    const shown = this.listed.slice(first, Math.ceil((scrollTop + clientHeight) / ROW) + SPARE);
    const rows = new Map(shown.map(({ number }) => [number, this.#rows.get(number) ?? this.#newRow(number)]));
    for (const [number, row] of this.#rows) if (!rows.has(number)) row.remove();
    shown.forEach((episode, index) => {
      const [row, there] = [rows.get(episode.number), byId("rows").children[index]];
      if (row !== there) byId("rows").insertBefore(row, there ?? null);
      row.style.top = `${ROW * (first + index)}px`;
      row.ariaCurrent = String(episode.number === this.#chosen);
      if (row.episode !== episode) fill(row, episode);
    });
    this.#rows = rows;
  }

  #newRow(number) {
    const row = byId("row").content.firstElementChild.cloneNode(true);
    return Object.assign(row, { id: `episode-${number}`, onclick: () => this.#choose(number) });
  }
}

function fill(row, episode) {
  const part = (name) => row.querySelector(`.${name}`);
  row.episode = episode;
  row.classList.toggle("good", episode.good);
  row.classList.toggle("dropped", Boolean(episode.dropped));
  const [image, source] = [row.firstElementChild, `${episode.number}/${episode.thumbnail}/thumbnail`];
  if (episode.thumbnail && image.getAttribute("src") !== source) image.src = source;
  write(part("number"), String(episode.number));
  write(part("result"), resultOf(episode));
  write(part("facts"), `${seconds(episode.seconds)} · ${episode.drivers.join(", ") || "nobody"}`);
  write(part("task"), episode.task);
  // A press would be lost if the element under it were replaced.
  const marks = marksOf(episode);
  if (row.marks === (row.marks = JSON.stringify(marks))) return;
  part("marks").replaceChildren(...marks.map(([className, text]) => element("span", text, { className })));
}
