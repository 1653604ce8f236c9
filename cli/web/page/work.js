// The landmarking work on the chosen case: saving each edit, and undoing it.

import { Stale, call } from "./api.js";
import { choose } from "./app.js";
import { byId } from "./dom.js";
import { say } from "./frame.js";

/** @import { CaseWork, Drawn, Shortcut, Standing } from "./types.js" */

/** @param {Drawn} drawn */
export const stateOf = ({ accepted, draft }) => (draft ? "draft" : accepted ? "good" : "");

class Work extends EventTarget {
  /** How far each case is. The event `standing` says that it has changed. @type {Map<string, Standing>} */
  standing = new Map();
  /** Edits that are not on disk yet. */
  pending = 0;
  /** The cases as they were last read or saved. @type {Map<string, CaseWork>} */
  #known = new Map();
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #failures = 0;

  async survey() {
    const { cases } = await this.#after(() => call("standing"));
    this.standing = new Map(cases.map((entry) => [entry.id, entry]));
    this.dispatchEvent(new Event("standing"));
  }

  /** A case as it is on disk, once the edits so far are. @param {string} id */
  async read(id) {
    let saved;
    do saved = await this.#after(async () => this.#keep(await call("work", { case: id })));
    while (this.pending);
    return saved;
  }

  /**
   * Saves an edit after those before it. If it fails, the edits that were made on top of it fail too, so that
   * none of them replaces what another tab has saved.
   * @param {string} id
   * @param {object} edit
   */
  async save(id, edit) {
    const failures = this.#failures;
    this.#report(1);
    try {
      return await this.#after(async () => {
        if (failures !== this.#failures) throw new Stale("an earlier edit was not saved");
        return this.#keep(await call("edit", { case: id, revision: this.#known.get(id)?.revision, edit }));
      });
    } catch (error) {
      this.#failures = failures + 1;
      throw error;
    } finally {
      this.#report(-1, failures !== this.#failures);
    }
  }

  /** @template T @param {() => Promise<T>} task */
  #after(task) {
    const result = this.#queue.then(task, task);
    this.#queue = result;
    return result;
  }

  /** @param {CaseWork} saved */
  #keep(saved) {
    this.#known.set(saved.id, saved);
    const slices = saved.slices.map(({ accepted, draft }) => (accepted ? "good" : draft ? "draft" : ""));
    this.standing.set(saved.id, { id: saved.id, slices });
    this.dispatchEvent(new Event("standing"));
    return saved;
  }

  /** @param {number} change */
  #report(change, failed = false) {
    this.pending += change;
    const [textContent, className] = this.pending
      ? ["Saving…", "faint"]
      : failed
        ? ["Not saved", "bad"]
        : ["Saved", "good"];
    Object.assign(byId("saved"), { textContent, className });
  }
}

export const work = new Work();
addEventListener("beforeunload", (event) => work.pending && event.preventDefault());

/**
 * The states that something has been in, by a key such as its case and slice.
 * @template T
 */
export class History {
  /** @type {Map<string, {past: T[], future: T[]}>} */
  #stacks = new Map();
  #editor;

  /**
   * @param {{key: () => string, now: (like: T) => T, save: (state: T) => Promise<unknown>}} editor `now` gives
   *   the present state of whatever `like` would replace.
   */
  constructor(editor) {
    this.#editor = editor;
  }

  get #own() {
    const key = this.#editor.key();
    const own = this.#stacks.get(key) ?? { past: [], future: [] };
    this.#stacks.set(key, own);
    return own;
  }

  /** Saves a new state, and says whether that worked. @param {T} state */
  commit(state) {
    this.#own.future = [state];
    return this.#move("future", "past");
  }

  undo = () => this.#move("past", "future");
  redo = () => this.#move("future", "past");

  /** @param {"past" | "future"} from @param {"past" | "future"} to */
  async #move(from, to) {
    const own = this.#own;
    const state = own[from].pop();
    if (state === undefined) return false;
    own[to].push(this.#editor.now(state));
    try {
      await this.#editor.save(state);
      return true;
    } catch (error) {
      // The page goes back to what is on disk, and keeps the edit within reach.
      own[to].pop();
      own[from].push(state);
      const again = from === "future" ? "Redo" : "Undo";
      say(
        error instanceof Stale
          ? `Not saved: ${error.message}. This is the saved work; if its slices are still the same, ${again} puts your edit in its place`
          : error,
      );
      choose({});
      return false;
    }
  }

  /** @returns {Shortcut[]} */
  get keys() {
    return [
      { keys: ["Ctrl+z"], does: "Undo", act: this.undo },
      { keys: ["Ctrl+Shift+z", "Ctrl+y"], does: "Redo", act: this.redo },
    ];
  }
}
