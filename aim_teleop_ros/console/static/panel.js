// The state, the arms, the link and the twin, in words and figures.
import { byId, write } from "./text.js";

const TRAVELS = { planning: "Planning", moving: "Still to go", arrived: "Arrived", no_path: "No path" };

function setPressed(button, pressed) {
  if (button.ariaPressed !== String(pressed)) button.ariaPressed = String(pressed);
}

function showFigures(list, pairs) {
  while (list.children.length > pairs.length) list.lastChild.remove();
  pairs.forEach(([label, value], index) => {
    if (!list.children[index]) {
      const pair = list.appendChild(document.createElement("div"));
      pair.append(document.createElement("dt"), document.createElement("dd"));
    }
    write(list.children[index].firstChild, label);
    write(list.children[index].lastChild, value);
  });
}

function cardOf(arm, modes, send) {
  if (!byId(`arm-${arm.id}`)) {
    const card = byId("arm").content.firstElementChild.cloneNode(true);
    card.id = `arm-${arm.id}`;
    for (const mode of modes) {
      const button = card.querySelector(".segments").appendChild(document.createElement("button"));
      button.dataset.mode = mode;
      write(button, mode[0].toUpperCase() + mode.slice(1));
    }
    card.onclick = (event) => send({ type: "select", arm: arm.id, mode: event.target.dataset.mode });
    byId("arms").append(card);
  }
  return byId(`arm-${arm.id}`);
}

function lockInWords(arm) {
  if (arm.fixture) return `Locked to ${arm.fixture}, ${arm.offset} off its axis`;
  if (!arm.rules.locks_to_fixture) return "";
  return arm.following ? "No axis is near: moving along the tool's own" : "Locks to a near axis when you move";
}

function showArm(card, arm, angles) {
  const part = (name) => card.querySelector(`.${name}`);
  card.classList.toggle("active", arm.active);
  write(part("name"), arm.name);
  for (const button of card.querySelectorAll("[data-mode]")) {
    setPressed(button, button.dataset.mode === arm.mode);
  }
  const turns = ["roll", "pitch", "yaw"];
  showFigures(part("pose"), [
    ...arm.xyz.map((value, index) => ["xyz"[index], `${value.toFixed(1)} mm`]),
    ...arm.rpy.map((value, index) => [turns[index], `${value.toFixed(1)}°`]),
  ]);
  part("pose").title = `In the world, with ${angles === "aim" ? "AIM's left" : "right"}-handed angles`;
  part("grip").value = arm.grip;
  part("grip").title = `${Math.round(100 * arm.grip)}% open`;
  // In place of a label, since a new line would move the buttons from under the pointer.
  write(part("gap"), TRAVELS[arm.travel] ?? "Tracking error");
  write(part("error"), arm.error);
  write(part("lock"), lockInWords(arm));
  part("lock").classList.toggle("unlocked", !arm.fixture);
  card.classList.toggle("holds", Boolean(arm.held));
  write(part("held"), arm.held ? `Holding ${arm.held}` : "Holding nothing");
  write(part("height"), arm.height ?? "");
}

function showHeadline({ tone, title, detail }) {
  if (document.body.dataset.tone !== tone) document.body.dataset.tone = tone;
  write(byId("title"), title);
  write(byId("detail"), detail);
}

function showLink(link, locked) {
  write(byId("owner"), locked ? "another page" : link.owner);
  showFigures(byId("figures"), link.figures);
  write(byId("reasons"), link.reasons && `Refused: ${link.reasons}`);
  write(byId("refusal"), link.refusal && `Just now, ${link.refusal}`);
  byId("link").classList.toggle("refusing", link.refusing);
}

function showTorso({ mode, words, is_held_up }) {
  for (const each of ["hold", "auto"]) setPressed(byId(each), each === mode);
  write(byId("torso-state"), words);
  byId("torso").classList.toggle("held-up", is_held_up);
}

function showTwin(twin) {
  write(byId("twin-message"), twin.message);
  showFigures(byId("twin-joints"), twin.joints);
  write(byId("twin-warnings"), twin.warnings.join(". "));
  byId("twin").classList.toggle("stale", !twin.live);
}

export function showPanel(state, send) {
  const classes = document.body.classList;
  classes.toggle("offline", false);
  classes.toggle("view-only", !state.link);
  classes.toggle("locked", state.locked);
  classes.toggle("engaged", Boolean(state.clutch || state.scripted) && !state.locked);
  classes.toggle("clutched", Boolean(state.clutch) && !state.locked);
  classes.toggle("one-arm", Object.keys(state.scene.arms).length < 2);
  classes.toggle("linked", Boolean(state.pair));
  showHeadline(state.headline);
  write(byId("pair"), state.pair ? ["Hands linked", state.pair.squeeze].filter(Boolean).join(", ") : "");
  setPressed(byId("linked"), Boolean(state.pair));
  byId("torso").hidden = !state.torso;
  if (state.torso) showTorso(state.torso);
  byId("take-over").hidden = !state.scripted || state.locked;
  byId("hand-back").hidden = !state.can_hand_back || state.locked || state.state === "estopped";
  write(byId("halts"), (state.halts ?? []).join("\n"));
  write(byId("notice"), state.notice ?? "");
  write(byId("warning"), state.warning ?? "");
  byId("clear").hidden = state.state !== "estopped";
  setPressed(byId("precision"), Boolean(state.precision));
  setPressed(byId("script"), Boolean(state.scripted));
  for (const card of [...byId("arms").children]) {
    if (!state.arms.some((arm) => card.id === `arm-${arm.id}`)) card.remove(); // of an earlier robot
  }
  for (const arm of state.arms) showArm(cardOf(arm, state.modes, send), arm, state.angles);
  if (state.link) showLink(state.link, state.locked);
  byId("twin").hidden = !state.twin;
  if (state.twin) showTwin(state.twin);
}

export function showOffline() {
  document.body.classList.add("offline");
  document.body.classList.remove("engaged", "clutched");
  for (const id of ["clear", "take-over", "hand-back"]) byId(id).hidden = true;
  for (const id of ["pair", "halts", "notice", "warning"]) write(byId(id), "");
  showHeadline({
    tone: "warn",
    title: "Not connected",
    detail: "This page can neither drive nor stop the robot. It keeps trying",
  });
}
