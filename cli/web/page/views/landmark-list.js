// The named landmarks of surfaces: listing, naming, pairing and removing them.

import { Failure } from "../api.js";
import { choose, chosen } from "../app.js";
import { box, button, element, field, fill, put, select, setOptions, textField } from "../dom.js";
import { work } from "../work.js";

/** @import { Change, Scheme } from "../types.js" */

/** @type {{part: "scheme"}} */
export const SCHEME = { part: "scheme" };

/** @returns {Scheme} */
export const scheme = () => work.value(SCHEME) ?? { landmarks: [], pairs: [] };

export const chosenLandmark = () => scheme().landmarks.find(({ key }) => key === chosen.get("landmark"));

/** @param {Partial<Scheme>} fields @returns {Change} */
const change = (fields) => ({ target: SCHEME, fields });

const newKey = () => crypto.randomUUID().slice(0, 8);

/** A new landmark's key, and the change that adds it. */
export function newLandmark() {
  const [{ landmarks }, key] = [scheme(), newKey()];
  let number = landmarks.length + 1;
  while (landmarks.some(({ name }) => name.toUpperCase() === `L${number}`)) number++;
  return { key, adding: change({ landmarks: [...landmarks, { key, name: `L${number}` }] }) };
}

/**
 * The keys of the landmarks in a file, by their names, or if they share none by their order. The first file
 * gives the landmarks, by the changes that are `adding` them.
 * @param {string[]} names @returns {{keys: string[], adding: Change[], isByOrder?: boolean}}
 */
export function matchLandmarks(names) {
  const { landmarks } = scheme();
  if (!landmarks.length) {
    const added = names.map((name) => ({ key: newKey(), name }));
    return { keys: added.map(({ key }) => key), adding: [change({ landmarks: added })] };
  }
  const known = new Map(landmarks.map(({ key, name }) => [name.toLowerCase(), key]));
  const keys = names.flatMap((name) => known.get(name.toLowerCase()) ?? []);
  if (new Set(keys).size === names.length) return { keys, adding: [] };
  if (!keys.length && names.length === landmarks.length) {
    return { keys: [...known.values()], adding: [], isByOrder: true };
  }
  const strange = names.find((name) => !known.has(name.toLowerCase()));
  throw new Failure(
    `these ${names.length} points do not match the ${landmarks.length} landmarks here: ${strange ? `none is called “${strange}”` : "two have one name"}`,
  );
}

/** @param {string[]} keys */
const pairsWithout = (...keys) => scheme().pairs.filter((pair) => !pair.some((key) => keys.includes(key)));

export class LandmarkList {
  #rows = box("landmarks");
  #partner = select([], () => this.#pair());
  #details = box(
    "row tight",
    field("Mirrored by", this.#partner),
    button("Remove", () => this.remove(), { title: "From every specimen (Delete)" }),
  );
  element = box("", this.#rows, this.#details);
  #chose;
  /** @type {Element | undefined} */
  #marked;

  /** @param {(key: string) => unknown} chose */
  constructor(chose) {
    this.#chose = chose;
  }

  /** @param {(key: string) => {text: string, colour: string}} stateOf How a landmark is on the specimen on show. */
  show(stateOf) {
    const [{ landmarks, pairs }, own] = [scheme(), chosenLandmark()];
    const keys = landmarks.map(({ key }) => key);
    fill(this.#rows, keys, (key, at) => this.#row(key, at));
    landmarks.forEach(({ key, name }, at) => {
      const [row, { text, colour }] = [this.#rows.children[at], stateOf(key)];
      const [, input, state] = /** @type {HTMLInputElement[]} */ ([...row.children]);
      row.ariaCurrent = `${key === own?.key}`;
      put(input, name);
      const partner = keys.indexOf(partnerIn(pairs, key));
      state.textContent = `${partner < 0 ? "" : `↔ ${partner + 1} · `}${text}`;
      state.style.color = colour;
    });
    const marked = this.#rows.children[keys.indexOf(own?.key ?? "")];
    if (marked !== this.#marked) marked?.scrollIntoView({ block: "nearest" });
    this.#marked = marked;
    this.#details.hidden = !own;
    const others = landmarks.filter((other) => other !== own).map(({ key, name }) => [key, name]);
    setOptions(this.#partner, [["", "none"], ...others]);
    this.#partner.value = partnerIn(pairs, own?.key ?? "");
  }

  /** @param {string} key @param {number} at */
  #row(key, at) {
    const rename = (/** @type {string} */ text) => {
      const landmarks = scheme().landmarks.map((own) => (own.key === key ? { key, name: text.trim() } : own));
      return work.commit("Rename a landmark", change({ landmarks }));
    };
    const name = Object.assign(textField(rename), { ariaLabel: `Name of landmark ${at + 1}` });
    name.onfocus = () => this.#chose(key);
    const number = button(`${at + 1}`, () => this.#chose(key), { ariaLabel: `Landmark ${at + 1}` });
    return box("", number, name, element("span"));
  }

  #pair() {
    const pair = [chosenLandmark()?.key ?? "", this.#partner.value];
    return work.commit(
      "Pair landmarks",
      change({ pairs: [...pairsWithout(...pair), ...(pair[1] ? [pair] : [])] }),
    );
  }

  add() {
    const { key, adding } = newLandmark();
    work.commit("Add a landmark", adding);
    choose({ landmark: key });
  }

  remove() {
    const own = chosenLandmark();
    if (!own) return;
    const landmarks = scheme().landmarks.filter((other) => other !== own);
    return work.commit("Remove a landmark", change({ landmarks, pairs: pairsWithout(own.key) }));
  }
}

/** @param {string[][]} pairs @param {string} key */
const partnerIn = (pairs, key) =>
  pairs.find((pair) => pair.includes(key))?.find((other) => other !== key) ?? "";
