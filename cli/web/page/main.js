// Puts the page together: the tabs, the state of saving, and the keyboard.

import { Failure, Unreachable, coalesced } from "./api.js";
import { choose, chosen, state, studio } from "./app.js";
import { showCases, stepCase } from "./case-list.js";
import { button, byId, counted, element, isHeld, isTyping } from "./dom.js";
import { cover, hint, isCovered, readout, say, sentence } from "./frame.js";
import { recall, steps } from "./history.js";
import { exporting } from "./views/export.js";
import { landmark } from "./views/landmark.js";
import { modes } from "./views/modes.js";
import { orient } from "./views/orient.js";
import { stats } from "./views/stats.js";
import { surface } from "./views/surface.js";
import { viewer } from "./views/viewer.js";
import { work } from "./work.js";

/** @import { Shortcut } from "./types.js" */

/** How often the page looks for what other tabs and processes have saved. */
const POLL_MS = 1000;

const ofImages = [viewer, ...(studio.dimension === 3 ? [orient] : []), landmark, exporting];
const views = [
  modes,
  ...(studio.cases.some(({ has_image }) => has_image) ? ofImages : []),
  ...(studio.has_surfaces ? [surface] : []),
  ...(studio.cases.length ? [stats] : []),
];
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
  { keys: ["Ctrl+z"], does: "Undo the last edit, wherever it was", act: work.undo },
  { keys: ["Ctrl+Shift+z", "Ctrl+y"], does: "Redo", act: work.redo },
  { keys: ["?"], does: "Show this list", act: showHelp },
];

const tabs = views.map(({ name }, i) =>
  button(name, () => choose({ view: name }), { title: `${name} (${i + 1})` }),
);
const [undo, redo] = [button("Undo", work.undo), button("Redo", work.redo)];
/** What a message or a failure is about. */
const subject = () => JSON.stringify([chosen.view, chosen.case, chosen.slice, chosen.model]);
let lastSubject = "";
const updates = views.map((view) =>
  coalesced(async () => {
    if (view !== current()) return;
    const about = subject();
    const failure = await view.show().catch((error) => error);
    if (about === subject()) cover(failure);
  }),
);

/** Draws the page from the state: at once with what is at hand, and again when the rest has come. */
function update() {
  const view = current();
  if (byId("stage").firstChild !== view.stage) {
    byId("stage").replaceChildren(view.stage);
    byId("panel").replaceChildren(...view.panel);
    [hint, readout].forEach((write) => write(""));
  }
  if (lastSubject !== subject()) [cover, say].forEach((clear) => clear());
  lastSubject = subject();
  tabs.forEach((tab, i) => (tab.ariaCurrent = `${views[i] === view}`));
  showCases(view);
  showSaving();
  view.draw?.();
  return updates[views.indexOf(view)]();
}

function showSaving() {
  const { trouble, outcome, unsaved, latest } = work;
  const [textContent, className] =
    unsaved.length && !trouble
      ? ["Saving…", "faint"]
      : trouble || outcome === "refused"
        ? ["Not saved", "bad"]
        : [outcome ? "Saved" : "", "good"];
  Object.assign(byId("saved"), { textContent, className });
  const advice =
    trouble instanceof Unreachable
      ? `Your edits are still on this page. If the studio has stopped, start it with --port ${location.port} and open its new address in this tab, where Redo makes them again.`
      : "Your edits are still on this page, and are saved as soon as that is mended. Keep it open until then.";
  const text = trouble ? `${sentence(`Not saved: ${trouble.message}`)}\n${advice}` : "";
  if (byId("trouble").textContent !== text)
    Object.assign(byId("trouble"), { textContent: text, hidden: !text });
  undo.title = `${latest ?? "Nothing to undo"} (Ctrl+Z)`;
  redo.title = `${steps.future.at(-1)?.name ?? "Nothing to redo"} (Ctrl+Y)`;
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
function isTaken({ target, key, ctrlKey, metaKey }) {
  // A field has nothing of its own to undo, once what was typed has been entered.
  if ((ctrlKey || metaKey) && /^[yz]$/i.test(key)) return isTyping(target);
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
  say();
  shortcut.act(key);
});
// A click on a picture hands the keyboard back from the panel.
byId("stage").addEventListener("pointerdown", () =>
  /** @type {HTMLElement} */ (document.activeElement).blur(),
);
// A message lasts until the user does something else. It can still be selected, to copy it.
addEventListener(
  "pointerdown",
  ({ target }) => byId("message").contains(/** @type {Node} */ (target)) || say(),
  true,
);
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  const isRefusal = reason instanceof Failure;
  // Anything else is a bug, and also belongs in the console.
  if (isRefusal) event.preventDefault();
  if (!(isRefusal && reason.case && reason.case !== chosen.case?.id)) say(reason);
});

document.title = `${studio.title} · shapefit studio`;
Object.assign(byId("title"), { textContent: counted(studio.cases.length, "case"), title: studio.title });
byId("tabs").append(...tabs);
byId("history").append(undo, redo);
byId("help").onclick = showHelp;
state.addEventListener("change", update);
const reminder = recall();
choose({});
say(reminder);
const poll = () => document.hidden || isHeld() || work.refresh();
setInterval(poll, POLL_MS);
document.addEventListener("visibilitychange", poll);
