// Elements and controls. Every string becomes a text node, so names from files stay text.

/** @typedef {Node | string} Child */

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[K], "style">>} [properties]
 * @param {Child[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties).append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} className @param {Child[]} children */
export function box(className, ...children) {
  return element("div", { className }, ...children);
}

/** A part of the panel that is of no use while a notice covers the stage.
 * @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return element("section", { className: "needs-stage" }, element("h2", {}, title), ...children);
}

/** A part of the panel that can always be used. @param {string} title @param {Child[]} children */
export function standingSection(title, ...children) {
  return Object.assign(section(title, ...children), { className: "" });
}

/** @param {string} [text] */
export function aside(text = "") {
  return element("p", { className: "faint" }, text);
}

/** @param {string} label @param {() => unknown} act @param {Partial<Omit<HTMLButtonElement, "style">>} [properties] */
export function button(label, act, properties = {}) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    // After a click with the mouse, Enter and Space are shortcuts again, and do not repeat the click.
    if (event.detail > 0) made.blur();
    return act();
  };
  const made = element("button", { type: "button", onclick, ...properties }, label);
  return made;
}

/** @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  return element("label", { className: "field" }, element("span", {}, label), control);
}

/** A short line in the colour that something is drawn in. @param {string} colour */
export function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = colour;
  return made;
}

/** @param {string} label @param {boolean} checked @param {() => unknown} changed @param {string} [colour] */
export function checkbox(label, checked, changed, colour) {
  const input = element("input", { type: "checkbox", checked, onchange: changed });
  return {
    input,
    label: element("label", { className: "check" }, input, colour ? swatch(colour) : "", label),
  };
}

/** @param {string[][]} options Each a value and its label. @param {() => unknown} changed */
export function select(options, changed) {
  const made = element("select", { onchange: changed });
  setOptions(made, options);
  return made;
}

/** Keeps the choice, if it is still there. @param {HTMLSelectElement} list @param {string[][]} options */
export function setOptions(list, options) {
  const chosen = list.value;
  // New options would close a list that the user has open.
  if (`${[...list.options].map(({ value, label }) => [value, label])}` === `${options}`) return;
  list.replaceChildren(...options.map(([value, label]) => new Option(label, value, false, value === chosen)));
}

/** The fields in which the user has typed something that is not entered yet. @type {WeakSet<EventTarget>} */
const typedIn = new WeakSet();

/** @param {EventTarget | null} target */
export const isTyping = (target) => Boolean(target && typedIn.has(target));

/** @param {(text: string) => unknown} entered */
export function textField(entered) {
  const made = element("input", { type: "text" });
  made.oninput = () => void typedIn.add(made);
  made.onblur = () => void typedIn.delete(made);
  made.onchange = () => {
    typedIn.delete(made);
    return made.reportValidity() && entered(made.value);
  };
  return made;
}

/** @param {number} min @param {number} max @param {(value: number) => unknown} entered */
export function wholeNumber(min, max, entered) {
  const made = textField((text) => entered(Number(text)));
  return Object.assign(made, { type: "number", required: true, min: `${min}`, max: `${max}` });
}

/** Shows a value in a field, unless the user is typing there. @param {HTMLInputElement} input @param {string | number} value */
export function put(input, value) {
  if (!typedIn.has(input) && input.value !== `${value}`) input.value = `${value}`;
}

/** What each row that `fill` made was made from. @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/**
 * Gives a list a row for each item. Those that have not changed stay, so that a click on one is not lost.
 * @template T
 * @param {HTMLElement} list @param {T[]} items @param {(item: T, at: number) => HTMLElement} make
 */
export function fill(list, items, make) {
  items.forEach((item, at) => {
    const [old, source] = [list.children[at], JSON.stringify(item)];
    if (old && sources.get(old) === source) return;
    const row = make(item, at);
    sources.set(row, source);
    if (old) old.replaceWith(row);
    else list.append(row);
  });
  while (list.children.length > items.length) list.lastChild?.remove();
}

/** @param {string} name @param {Blob} contents */
export function download(name, contents) {
  const href = URL.createObjectURL(contents);
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** A number to about three figures. @param {number} value */
export function brief(value) {
  return `${Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(3))}`.replace("-", "−");
}

/** A length to about three figures, with its unit if that is known. @param {number} length @param {string} unit */
export function measured(length, unit) {
  return `${brief(length)} ${unit}`.trim();
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

let held = 0;

/** Whether a pointer is being followed. Nothing else may change what is under it meanwhile. */
export const isHeld = () => held > 0;

/**
 * Follows a pointer that has just gone down, until it is let go.
 * @param {PointerEvent} down
 * @param {(event: PointerEvent, right: number, down: number) => void} moved Gets the pixels since the last call.
 * @param {(dragged: boolean) => void} [ended]
 */
export function follow(down, moved, ended) {
  const stop = new AbortController();
  let last = down;
  let dragged = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    // A hand shakes a little during a click.
    dragged ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 2;
    if (!dragged) return;
    moved(event, event.clientX - last.clientX, event.clientY - last.clientY);
    last = event;
  };
  const end = () => {
    stop.abort();
    held--;
    ended?.(dragged);
  };
  held++;
  addEventListener("pointermove", move, { signal: stop.signal });
  addEventListener("pointerup", end, { signal: stop.signal });
  addEventListener("pointercancel", end, { signal: stop.signal });
}
