// Requests to the page's server, and the alarm that shows why one has failed.
import { byId, write } from "../text.js";

const alarms = new Map(); // by what they are about

export function alarm(about, text = "") {
  alarms.set(about, text);
  write(byId("alarm"), [...new Set(alarms.values())].filter(Boolean).join("\n"));
}

/** Returns the response, or throws an error whose message is for the user. */
export async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. This page keeps trying");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  throw new Error(error);
}

export const post = (request) => ask("change", { method: "POST", body: JSON.stringify(request) });
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
