// Puts the page together: the tabs, the list of cases, and the keyboard.

import { coalesced } from "./api.js";
import { choices, choose, chosen, stepCase, studio } from "./app.js";
import { button, byId, counted, element, isHeld } from "./dom.js";
import { cover, hint, isCovered, readout, say } from "./frame.js";
import { exporting } from "./views/export.js";
import { landmark } from "./views/landmark.js";
import { modes } from "./views/modes.js";
import { orient } from "./views/orient.js";
import { viewer } from "./views/viewer.js";
import { work } from "./work.js";

/** @import { Shortcut, View } from "./types.js" */

const views = [modes, viewer, ...(studio.dimension === 3 ? [orient] : []), landmark, exporting];
const current = () => views.find(({ name }) => name === chosen.view) ?? modes;
const help = /** @type {HTMLDialogElement} */ (byId("shortcuts"));

/** @type {Shortcut[]} */
const keys = [
  {
    keys: views.map((_, i) => `${i + 1}`),
    does: "Go to a view",
    act: (key) => choose({ view: views[+key - 1].name }),
  },
  { keys: ["[", "]"], does: "Previous or next case", act: (key) => stepCase(key === "]" ? 1 : -1) },
  { keys: ["?"], does: "Show this list", act: showHelp },
];

const tabs = views.map(({ name }, i) =>
  button(name, () => choose({ view: name }), { title: `${name} (${i + 1})` }),
);
const rows = studio.cases.map(({ id }) => {
  const properties = { role: "option", title: id, onclick: () => choose({ case: id }) };
  return element("div", properties, element("span", {}, id), element("span"));
});
const updates = views.map((view) =>
  coalesced(async () => {
    const failure = await view.show().catch((error) => error);
    if (view === current()) cover(failure);
  }),
);

function update() {
  const view = current();
  if (byId("stage").firstChild !== view.stage) {
    byId("stage").replaceChildren(view.stage);
    byId("panel").replaceChildren(...view.panel);
    [cover, say].forEach((clear) => clear());
    [hint, readout].forEach((write) => write(""));
  }
  tabs.forEach((tab, i) => (tab.ariaCurrent = `${views[i] === view}`));
  const at = studio.cases.findIndex((entry) => entry === chosen.case);
  rows.forEach((row, i) => (row.ariaSelected = `${i === at}`));
  rows[at]?.scrollIntoView({ block: "nearest" });
  return updates[views.indexOf(view)]();
}

/** Shows beside each case how far its landmarking is. */
function showStanding() {
  rows.forEach((row, i) => {
    const { slices = [], error } = work.standing.get(studio.cases[i].id) ?? {};
    const accepted = slices.filter((state) => state === "good").length;
    const [textContent, className] = error
      ? ["!", "bad"]
      : accepted === slices.length
        ? [accepted ? "✓" : "", "good"]
        : [slices.length > 1 ? `${accepted}/${slices.length}` : "", "draft"];
    Object.assign(row.children[1], { textContent, className });
  });
}

function showHelp() {
  const names = /** @type {Record<string, string>} */ ({
    " ": "Space",
    ArrowLeft: "←",
    ArrowRight: "→",
    ArrowUp: "↑",
    ArrowDown: "↓",
  });
  /** @param {Shortcut} shortcut */
  const row = ({ keys, does }) => [
    element(
      "dt",
      {},
      ...keys.flatMap((key) => [
        element("kbd", {}, names[key] ?? key.replace(/\b[a-z]$/, (letter) => letter.toUpperCase())),
        " ",
      ]),
    ),
    element("dd", {}, does),
  ];
  const { name, keys: own, mouse } = current();
  const gestures = mouse.flatMap(([gesture, does]) => [element("dt", {}, gesture), element("dd", {}, does)]);
  help.replaceChildren(
    element("h2", {}, name),
    element("dl", {}, ...gestures, ...own.flatMap(row)),
    element("h2", {}, "Everywhere"),
    element("dl", {}, ...keys.flatMap(row)),
    button("Close", () => help.close()),
  );
  help.showModal();
}

/** Whether the focused control has its own use for a key. @param {KeyboardEvent} event */
function isTaken({ target, key }) {
  const moves = /^(Arrow|Page|Home|End)/.test(key);
  if (target instanceof HTMLButtonElement) return key === " " || key === "Enter";
  if (target instanceof HTMLSelectElement) return moves || key === " " || key === "Enter";
  if (!(target instanceof HTMLInputElement)) return false;
  return target.type === "range" ? moves : target.type !== "checkbox" || key === " ";
}

addEventListener("keydown", (event) => {
  // A key that is held down must not accept one unseen proposal after another.
  if (help.open || isTaken(event) || isHeld() || (event.repeat && event.key === "Enter")) return;
  // On many keyboards [ and ] need AltGr, which also reads as Ctrl and Alt.
  const hasCtrl = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const plain = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const key = `${hasCtrl ? (event.shiftKey ? "Ctrl+Shift+" : "Ctrl+") : ""}${plain}`;
  const shortcut = [...keys, ...(isCovered() ? [] : current().keys)].find(({ keys }) => keys.includes(key));
  if (!shortcut || (event.altKey && key.length > 1)) return;
  event.preventDefault();
  shortcut.act(key);
});
// A click on a picture hands the keyboard back from the panel.
byId("stage").addEventListener("pointerdown", () =>
  /** @type {HTMLElement} */ (document.activeElement).blur(),
);
addEventListener("unhandledrejection", ({ reason }) => say(reason));

document.title = `${studio.title} · shapefit studio`;
Object.assign(byId("title"), { textContent: counted(studio.cases.length, "case"), title: studio.title });
byId("tabs").append(...tabs);
rows.forEach((row) => byId("cases").append(row));
byId("help").onclick = showHelp;
choices.addEventListener("change", update);
work.addEventListener("standing", showStanding);
choose({});
// The landmarking views report a folder that cannot be read.
work.survey().catch(() => {});
