// What every view shares: notices, messages, progress, and the status line.

import { call } from "./api.js";
import { box, button, byId, element } from "./dom.js";

/** A view has nothing to show. This says why, and what to do about it. */
export class Empty extends Error {
  /** @param {string} title @param {string} advice @param {HTMLElement} [action] */
  constructor(title, advice, action) {
    super(advice);
    this.title = title;
    this.action = action;
  }
}

/** @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : `${error}`;
  // The library's messages start in lower case, unless with a file's name, which must stay as it is.
  const opening = /^[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  return /[.?]$/.test(text) ? opening : `${opening}.`;
}

/** Covers the stage with what went wrong, or uncovers it. @param {unknown} [error] */
export function cover(error) {
  const notice = byId("notice");
  notice.hidden = !error;
  byId("panel").classList.toggle("idle", Boolean(error));
  if (!error) return;
  const { title, action } =
    error instanceof Empty ? error : { title: "This cannot be shown", action: undefined };
  notice.replaceChildren(element("h1", {}, title), element("p", {}, sentence(error)), action ?? "");
}

export const isCovered = () => !byId("notice").hidden;

/** Shows a message above the stage, or takes it away. @param {unknown} [message] */
export function say(message) {
  byId("message").hidden = !message;
  if (message)
    byId("message").replaceChildren(
      box("", sentence(message)),
      button("Close", () => say()),
    );
}

let waiting = 0;

/**
 * Shows the server's progress, if `work` takes long enough to notice.
 * @template T
 * @param {string} label
 * @param {Promise<T>} work
 */
export async function busy(label, work) {
  const bar = /** @type {HTMLProgressElement} */ (byId("busy").lastElementChild);
  let done = false;
  const poll = setInterval(async () => {
    const progress = await call("progress").catch(() => undefined);
    if (done) return;
    byId("busy").hidden = false;
    byId("busy").children[0].textContent = `${progress?.stage || label}…`;
    if (progress?.steps) Object.assign(bar, { max: progress.steps, value: progress.done });
    else bar.removeAttribute("value");
  }, 250);
  document.body.ariaBusy = `${++waiting > 0}`;
  try {
    return await work;
  } finally {
    done = true;
    clearInterval(poll);
    document.body.ariaBusy = `${--waiting > 0}`;
    if (!waiting) byId("busy").hidden = true;
  }
}

/** What to do next, in the status line. @param {string} text */
export function hint(text) {
  byId("hint").textContent = text;
}

/** What is under the pointer, in the status line. @param {string} text */
export function readout(text) {
  byId("readout").textContent = text;
}
