// Calls to the server. Its routes are in cli/src/studio/routes.rs.

/** @import { Routes } from "./types.js" */

/** What the user asked for cannot be done. */
export class Failure extends Error {
  /** The case that it was about, if any. @type {string | undefined} */
  case;
}

/** The server refused an edit, because the work has changed since this page read it. */
export class Stale extends Failure {}

/** Nothing is wrong with the call, but the server cannot be reached or cannot write. */
export class Unsaved extends Failure {}

/** The server does not answer, or is another one than served this page. */
export class Unreachable extends Unsaved {}

/** The arrays whose numbers are indices. */
const INDICES = ["cells", "places"];

/**
 * @template {keyof Routes} R
 * @param {R} route
 * @param {{case?: string, [field: string]: unknown}} [request]
 * @returns {Promise<Routes[R]>}
 */
export async function call(route, request = {}) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
  };
  const unreachable = () => {
    throw new Unreachable("the studio does not answer. Is `shapefit studio` still running?");
  };
  const response = await fetch(`api/${route}`, options).catch(unreachable);
  const bytes = await response.arrayBuffer().catch(unreachable);
  if (!response.ok) {
    const Kind = { 403: Unreachable, 409: Stale, 507: Unsaved }[response.status] ?? Failure;
    throw Object.assign(new Kind(new TextDecoder().decode(bytes)), { case: request.case });
  }
  return decode(bytes);
}

/** A reply is the length of a JSON header, the header, and the float arrays that it lists. @param {ArrayBuffer} bytes */
export function decode(bytes) {
  let at = 4 + new DataView(bytes).getUint32(0, true);
  const { value, arrays } = JSON.parse(new TextDecoder().decode(bytes.slice(4, at)));
  for (const [name, length] of arrays) {
    const floats = new Float32Array(bytes, at, length);
    value[name] = INDICES.includes(name) ? new Uint32Array(floats) : floats;
    at += 4 * length;
  }
  return value;
}

/**
 * Makes a call that is sent again only if its request or `stamp` changes, or if it failed. So a view can ask for all
 * that it needs whenever the state changes, and need not track what it has.
 * @template {keyof Routes} R
 * @param {R} route
 */
export function remembering(route) {
  /** @type {{key: string, reply: Promise<Routes[R]>} | undefined} */
  let last;
  /** @param {Parameters<typeof call>[1]} request @param {unknown} [stamp] Whatever else the reply depends on. */
  return (request, stamp) => {
    const key = JSON.stringify([request, stamp]);
    if (last?.key === key) return last.reply;
    const own = (last = { key, reply: call(route, request) });
    own.reply.catch(() => last === own && (last = undefined));
    return own.reply;
  };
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
