// Maps of where the episodes' parts start, seen from above with forward at the top.
import { byId, element, write } from "../text.js";
import { alarm, ask } from "./server.js";
import { counted } from "./words.js";

const KEY = "Each dot is where a part starts in a listed episode, and is filled if that episode is good. Forward is up. "
  + "An amber square has no good episode: to record one there, launch with the seed that it shows, as in seed:=17.";

function shape(name, attributes, title = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  if (title) made.appendChild(shape("title", {})).textContent = title;
  return made;
}

/** Returns the rectangle on the screen, in millimetres, of ranges of the world's x and y in metres. */
function box([xs, ys]) {
  return { x: -1e3 * ys[1], y: -1e3 * xs[1], width: 1e3 * (ys[1] - ys[0]), height: 1e3 * (xs[1] - xs[0]) };
}

function around(points, margin) {
  return [0, 1].map((axis) => {
    const sorted = Float64Array.from(points, (point) => point[axis]).sort();
    return [sorted[0] - margin, sorted.at(-1) + margin];
  });
}

/** Returns each square of a part's region, with its ranges, its seed, and whether a good episode starts in it. */
function squaresOf({ part, corner, side, squares }, episodes) {
  const starts = episodes.filter(({ good, places }) => good && places[part]).map(({ places }) => places[part]);
  const taken = new Set(starts.map((place) => String(place.map((at, axis) => Math.floor((at - corner[axis]) / side)))));
  return squares.map(([i, j, seed]) => ({
    seed,
    isCovered: taken.has(String([i, j])),
    ranges: [i, j].map((index, axis) => [corner[axis] + index * side, corner[axis] + (index + 1) * side]),
  }));
}

export class Layouts {
  #known = null; // a promise of the table and the regions
  #choose;

  constructor(choose) {
    this.#choose = choose;
  }

  async show(episodes) {
    if (!this.#known) write(byId("coverage"), "Sampling the scene's layouts…");
    this.#known ??= ask("regions").then((response) => response.json());
    const known = await this.#known.catch((error) => alarm("layouts", error.message));
    if (!known) return (this.#known = null);
    alarm("layouts");
    const parts = [...new Set(episodes.flatMap(({ places }) => Object.keys(places)))];
    const why = episodes.length ? "The listed episodes hold no part poses, so their layouts are not known." : "No episode is listed.";
    write(byId("coverage"), parts.length ? KEY : why);
    if (!parts.length) return byId("maps").replaceChildren();
    const regions = known.regions.map((region) => ({ ...region, squares: squaresOf(region, episodes) }));
    byId("maps").replaceChildren(
      this.#map("The table", known.table, regions.flatMap(({ squares }) => squares), episodes, parts),
      ...regions.map(({ part, side, squares }) => {
        const lacking = squares.filter(({ isCovered }) => !isCovered).length;
        const words = `${part}: ${lacking} of ${counted(squares.length, "square")} of ${(1e3 * side).toFixed(0)} mm lack an episode`;
        return this.#map(words, null, squares, episodes, [part], true);
      }),
    );
  }

  #map(caption, table, squares, episodes, parts, hasSeeds = false) {
    const dots = episodes.flatMap((episode) => parts.filter((part) => episode.places[part]).map((part) => [episode, part]));
    const corners = [...(table ? [table] : []), ...squares.map(({ ranges }) => ranges)].flatMap(([xs, ys]) => [[xs[0], ys[0]], [xs[1], ys[1]]]);
    const whole = box(around([...corners, ...dots.map(([episode, part]) => episode.places[part])], 0.002));
    const map = shape("svg", { viewBox: Object.values(whole).join(" "), role: "img", "aria-label": caption });
    const radius = Math.max(whole.height, whole.width / 3) / (hasSeeds && dots.length < 200 ? 55 : 110);
    if (table) map.append(shape("rect", { ...box(table), class: "table" }));
    for (const { ranges, isCovered, seed } of squares) {
      const { x, y, width, height } = box(ranges);
      map.append(shape("rect", { x, y, width, height, class: isCovered ? "has" : "lacks" }));
      if (isCovered || !hasSeeds) continue;
      map.appendChild(shape("text", { x: x + width / 2, y: y + height / 2, "font-size": width / 3.5 })).textContent = seed;
    }
    for (const [{ number, good, places }, part] of dots) {
      const at = { cx: -1e3 * places[part][1], cy: -1e3 * places[part][0], r: radius, class: good ? "good" : "" };
      map.appendChild(shape("circle", at, `Episode ${number}: ${part}`)).onclick = () => this.#choose(number);
    }
    const figure = element("figure");
    figure.append(element("figcaption", caption), map);
    return figure;
  }
}
