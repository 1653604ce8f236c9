// Calls to the server. Its routes are in cli/src/studio/routes.rs.

/** @import { Routes } from "./types.js" */

/** The server refused an edit, because the work has changed since this page read it. */
export class Stale extends Error {}

/**
 * A reply is the length of a JSON header, the header, and the float arrays that it lists.
 * @template {keyof Routes} R
 * @param {R} route
 * @param {object} [request]
 * @returns {Promise<Routes[R]>}
 */
export async function call(route, request = {}) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
  };
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw new Error("The studio does not answer. Is `shapefit studio` still running?");
  });
  if (!response.ok) throw new (response.status === 409 ? Stale : Error)(await response.text());
  const bytes = await response.arrayBuffer();
  let at = 4 + new DataView(bytes).getUint32(0, true);
  const { value, arrays } = JSON.parse(new TextDecoder().decode(bytes.slice(4, at)));
  for (const [name, length] of arrays) {
    value[name] = new Float32Array(bytes, at, length);
    at += 4 * length;
  }
  return value;
}

/**
 * Makes a task that never overlaps itself. Calls during a run share one more run after it, so that a fast
 * hand builds up no queue, and the last run sees the last state.
 * @param {() => Promise<void>} task
 */
export function coalesced(task) {
  let running = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  let next;
  const run = () => {
    next = undefined;
    return task();
  };
  return () => (next ??= running = running.then(run, run));
}
