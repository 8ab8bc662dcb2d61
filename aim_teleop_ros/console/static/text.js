// Some of the page's words come from senders and files, so all are set as text, never as markup.
const HINT_LASTS = 6000; // ms

export const byId = (id) => document.getElementById(id);

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function element(name, text = "", properties = {}) {
  return Object.assign(document.createElement(name), { textContent: text }, properties);
}

export function blurOnEnter(field) {
  field.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && field.blur());
}

let hintEnds = 0;

/** Shows the operator a hint for a few seconds. */
export function hint(text) {
  write(byId("hint"), text);
  clearTimeout(hintEnds);
  hintEnds = setTimeout(() => write(byId("hint"), ""), HINT_LASTS);
}
