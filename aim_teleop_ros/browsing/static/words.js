// The words for an episode's result, flags and figures.

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const seconds = (value) => `${value.toFixed(1)} s`;

export function resultOf({ dropped, good, flags }) {
  if (dropped) return dropped === "dropped" ? "Dropped" : "Discarded";
  if (good) return "Success";
  return flags.includes("damaged") ? "Damaged" : "Failed";
}

/** Returns [kind, text] for each of an episode's flags, tags and other figures. */
export function marksOf({ flags, figures, tags, trim }) {
  const { idle, jerk, force } = figures ?? {};
  const measured = [
    ["idle", figures && `idle ${seconds(idle)}`],
    ["jerky", figures && `jerk ${jerk.toFixed(0)}`],
    ["force", Number.isFinite(force) && `${force.toFixed(0)} N`],
  ].filter(([, text]) => text);
  const flagged = ([flag]) => flags.includes(flag);
  return [
    ...["damaged", "short", "long"].filter((flag) => flags.includes(flag)).map((flag) => ["flag", flag]),
    ...measured.filter(flagged).map(([, text]) => ["flag", text]),
    ...tags.map((tag) => ["tag", tag]),
    ...(trim ? [["figure", "trimmed"]] : []),
    ...measured.filter((each) => !flagged(each)).map(([, text]) => ["figure", text]),
  ];
}

/** Returns the episodes' numbers, as in "1–4, 7", cut short if there are very many runs. */
export function numbersOf(episodes) {
  const runs = [];
  for (const number of episodes.map((each) => each.number).sort((a, b) => a - b)) {
    if (runs.at(-1)?.[1] === number - 1) runs.at(-1)[1] = number;
    else runs.push([number, number]);
  }
  const named = runs.slice(0, 30).map(([first, last]) => (first === last ? first : `${first}–${last}`));
  return named.join(", ") + (runs.length > 30 ? ", …" : "");
}
