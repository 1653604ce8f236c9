// The landmarking work: the files as they were last read, with the edits that are not saved yet on top.
// Views keep no copy of it. All edits, undoing included, go through one queue, in the order in which they were made.

import { Stale, Unsaved, call, coalesced } from "./api.js";
import { announce, choose, chosen, survey } from "./app.js";
import { say } from "./frame.js";
import { leave, steps } from "./history.js";
import { PARTS, fileOf, isSame, nameOf } from "./parts.js";

/** @import { Change, Edit, Files, Reversal, Step, Target, Values } from "./types.js" */

/**
 * An edit on its way to the disk.
 * @typedef {object} Pending
 * @property {Edit} edit Its changes leave it as they are saved.
 * @property {number} number
 * @property {Step} step What undoes those.
 * @property {Target} [outdated] A part of it that has been changed from elsewhere meanwhile.
 */

/** How many files stay in memory when the folder changes. They are read again. */
const KEPT = 6;

class Work {
  /** Why the pending edits cannot be saved. @type {Error | undefined} */
  trouble;
  /** What became of the last edit, or nothing before the first. @type {"saved" | "refused" | undefined} */
  outcome;
  /** The one that was used last is last. @type {Map<string, {target: Target, content: any}>} */
  #files = new Map();
  /** @type {Pending[]} */
  #pending = [];
  #count = 0;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  constructor() {
    addEventListener("beforeunload", (event) => this.#pending.length && event.preventDefault());
    addEventListener("pagehide", () => leave(this.#pending.map(({ edit }) => edit)));
  }

  /** The changes that are not on disk yet. */
  get unsaved() {
    return this.#pending.flatMap(({ edit }) => edit.changes);
  }

  /** The name of what Undo would take back. */
  get latest() {
    return (this.#pending.at(-1)?.edit ?? steps.past.at(-1))?.name;
  }

  /** Makes sure that the file of a part has been read. @param {Target} target */
  async load(target) {
    const key = fileOf(target);
    const known = this.#files.get(key);
    if (known && this.#files.delete(key)) this.#files.set(key, known);
    else await this.#after(() => this.#read(target));
  }

  /** The saved file that holds a part, if it is loaded.
   * @template {Target["part"]} P @param {Target & {part: P}} target @returns {Files[P] | undefined} */
  file(target) {
    return this.#files.get(fileOf(target))?.content;
  }

  /** A part with every edit so far, saved or not.
   * @template {Target["part"]} P @param {Target & {part: P}} target @returns {Values[P] | undefined} */
  value(target) {
    const [saved, own] = [
      this.#saved(target),
      this.unsaved.filter((change) => isSame(change.target, target)),
    ];
    return saved && Object.assign({}, saved, ...own.map(({ fields }) => fields));
  }

  /** Makes an edit, which is one step to undo. Says whether it was saved. @param {string} name @param {Change[]} changes */
  commit(name, ...changes) {
    steps.future = [];
    say();
    return this.#enqueue({ name, place: chosen.place, changes });
  }

  /** Waits for the saves and the undoing that have been asked for. */
  settled() {
    return this.#after(async () => {});
  }

  undo = () => {
    const last = this.#count;
    return this.#after(async () => {
      const at = this.#pending.findLastIndex(({ number }) => number <= last);
      if (at < 0) return this.#travel(steps.past, steps.future, "undone");
      const [{ edit }] = this.#pending.splice(at, 1);
      steps.future.push(edit);
      if (!this.#pending.length) [this.trouble, this.outcome] = [undefined, undefined];
      choose(edit.place);
    });
  };

  redo = () =>
    this.#after(async () => {
      const next = steps.future.at(-1);
      if (!next || !("changes" in next)) return this.#travel(steps.future, steps.past, "redone");
      steps.future.pop();
      choose(next.place);
      // It joins the queue that this is run from, so it cannot be awaited here.
      this.#enqueue(next);
    });

  /** Catches up with what others have saved, and tries again to save what could not be. */
  refresh = coalesced(async () => {
    if (this.trouble) await this.#after(() => this.#flush(this.#count));
    if (!(await survey())) return;
    await this.#after(() => this.#readAgain());
    announce();
  });

  /** @template T @param {() => Promise<T>} task */
  #after(task) {
    const result = this.#queue.then(task, task);
    this.#queue = result;
    return result;
  }

  /** @param {Target} target */
  #saved(target) {
    const content = this.file(target);
    return content && PARTS[target.part].value(content, target);
  }

  /** A part with what depends on it, as text to compare. @param {Target} target */
  #trace(target) {
    return JSON.stringify([this.#saved(target), PARTS[target.part].dependants?.(this.file(target))]);
  }

  /** Reads a file. An edit that was made on top of what has changed in it must not replace that. @param {Target} target */
  async #read(target) {
    const content = await call(PARTS[target.part].file.read, { case: target.case });
    for (const pending of this.file(target) ? this.#pending : []) {
      pending.outdated ??= pending.edit.changes
        .map((change) => change.target)
        .filter((own) => fileOf(own) === fileOf(target))
        .find((own) => !isSame(this.#saved(own), PARTS[own.part].value(content, own)));
    }
    this.#files.set(fileOf(target), { target, content });
  }

  async #readAgain() {
    const edited = this.unsaved.map(({ target }) => fileOf(target));
    for (const [age, [key, { target }]] of [...this.#files].reverse().entries()) {
      if (age >= KEPT && !edited.includes(key)) this.#files.delete(key);
      // The view that needs a damaged file says what is wrong with it.
      else await this.#read(target).catch((error) => error instanceof Unsaved || this.#files.delete(key));
    }
  }

  /** @param {Edit} edit */
  async #enqueue(edit) {
    const [{ name, place }, number] = [edit, ++this.#count];
    this.#pending.push({ edit, number, step: { name, place, reversals: [] } });
    announce();
    await this.#after(() => this.#flush(number));
    return !edit.changes.length;
  }

  /** Saves the pending edits up to a number. One that only the disk or the server stands in the way of stays.
   * @param {number} last */
  async #flush(last) {
    for (let next; (next = this.#pending[0]) && next.number <= last; this.#pending.shift()) {
      try {
        await this.#save(next);
        this.outcome = "saved";
      } catch (error) {
        if (error instanceof Unsaved) {
          this.trouble = error;
          return announce();
        }
        this.outcome = "refused";
        if (error instanceof Stale) steps.future.unshift(next.edit);
        const advice =
          "This is the saved work; if its slices are still the same, Redo puts your edit in its place";
        say(error instanceof Stale ? `Not saved: ${error.message}. ${advice}` : error);
      }
    }
    if (!this.#pending.length) this.trouble = undefined;
    this.#finish();
  }

  /** @param {Pending} pending */
  async #save({ edit: { changes }, step, outdated }) {
    if (outdated) throw conflict(outdated);
    for (; changes.length; changes.shift()) {
      const { target, fields, request } = changes[0];
      if (!this.file(target)) await this.#read(target);
      const whole = () => PARTS[target.part].restore({ ...this.#saved(target), ...fields }, target);
      if (step.reversals.push(await this.#send(target, request ?? whole())) === 1) steps.past.push(step);
    }
  }

  /**
   * Saves one part, even if others of its file have been changed from elsewhere.
   * @param {Target} target @param {object} request @returns {Promise<Reversal>}
   */
  async #send(target, request) {
    const [{ save, field }, value, trace] = [
      PARTS[target.part].file,
      this.#saved(target),
      this.#trace(target),
    ];
    while (value && trace === this.#trace(target)) {
      try {
        const content = await call(save, {
          case: target.case,
          revision: this.file(target)?.revision,
          [field]: request,
        });
        this.#files.set(fileOf(target), { target, content });
        // The settings give every case its slices.
        if (target.part === "settings") await this.#readAgain();
        return { target, value, expects: this.#trace(target) };
      } catch (error) {
        if (!(error instanceof Stale)) throw error;
        await this.#read(target);
      }
    }
    throw conflict(target);
  }

  /**
   * Takes back the last step of `from`, unless what it left has been changed since, and adds the way back to `to`.
   * @param {(Step | Edit)[]} from @param {(Step | Edit)[]} to @param {string} done
   */
  async #travel(from, to, done) {
    const step = /** @type {Step | undefined} */ (from.at(-1));
    if (!step) return say(`There is nothing to be ${done}`);
    /** @type {Step} */
    const back = { ...step, reversals: [] };
    let failure;
    try {
      for (const { target, expects } of step.reversals) {
        await this.#read(target);
        if (this.#trace(target) !== expects) throw conflict(target);
      }
      for (let last; (last = step.reversals.at(-1)); step.reversals.pop()) {
        back.reversals.push(
          await this.#send(last.target, PARTS[last.target.part].restore(last.value, last.target)),
        );
      }
      this.outcome = "saved";
    } catch (error) {
      failure = /** @type {Error} */ (error);
    }
    if (!(failure instanceof Unsaved)) from.pop();
    if (back.reversals.length) to.push(back);
    choose(step.place);
    say(failure && `“${step.name}” is not ${done}: ${failure.message}`);
    this.#finish();
  }

  #finish() {
    announce();
    // While edits cannot be saved, this would try them again without end.
    if (!this.trouble) this.refresh();
  }
}

/** @param {Target} target */
const conflict = (target) => new Stale(`${nameOf(target)} been changed from elsewhere`);

export const work = new Work();
