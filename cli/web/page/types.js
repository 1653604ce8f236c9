// What the server sends, and what a view is. This file has types only, and is never served.

/** @typedef {number[]} Point */

/**
 * @typedef {object} Studio
 * @property {string} title
 * @property {number} dimension
 * @property {{id: string, has_image: boolean}[]} cases
 * @property {boolean} has_shapes
 * @property {boolean} is_exported Whether there are exported landmarks to model.
 * @property {string | null} model_file
 * @property {string} work_folder
 */

/** @typedef {{source: string, kind: string | null}} ModelChoice */
/** @typedef {{points: Float32Array, normals: Float32Array, cells: Float32Array}} Mesh */

/**
 * @typedef {object} ModelFacts
 * @property {string} kind
 * @property {number} cases
 * @property {string} unit
 * @property {number[]} shares Each mode's share of the variance.
 * @property {number} reach A displacement that is large for this model.
 * @property {{id: string, weights: number[]}[]} scores
 * @property {string[]} notes
 * @property {Float32Array} [domain]
 * @property {Float32Array} [inner]
 * @property {Float32Array} [outer]
 * @property {Float32Array} [inner_normals]
 * @property {Float32Array} [outer_normals]
 */

/**
 * An image's voxels, along the axes that are nearest to left, back and up.
 * @typedef {object} Volume
 * @property {number[]} size
 * @property {Point} origin
 * @property {Point[]} steps
 * @property {number[]} window
 * @property {string[]} axis_names
 */

/**
 * @typedef {object} Slice
 * @property {Point} origin
 * @property {Point[]} axes Across, down, and out of it.
 * @property {Point} first The centre of the first pixel.
 * @property {number} pixel
 * @property {number[]} size
 * @property {number} dimension
 * @property {string} unit
 * @property {string[] | null} sides The patient's sides at the left, right, top and bottom.
 * @property {boolean} equalised
 * @property {boolean} mirrored
 * @property {Float32Array} greys
 * @property {Float32Array} [truth]
 * @property {Float32Array} [landmarks]
 * @property {Float32Array} [found]
 * @property {Float32Array} [reference]
 */

/**
 * @typedef {object} Searched
 * @property {{name: string, movement: number, dice: number | null}[]} steps
 * @property {string} status
 * @property {number} quality
 * @property {boolean} is_learned
 * @property {boolean} is_training_case
 */

/**
 * @typedef {object} Match
 * @property {number} step
 * @property {number[]} seen
 * @property {number[]} trained
 * @property {number[]} spread
 * @property {number[]} costs
 * @property {number} best
 */

/** @typedef {{points: Point[], keys: number[]}} Outline */
/** @typedef {{lines: Point[][], axis: Point[] | null}} Marks */
/** @typedef {{accepted: Outline | null, draft: Outline | null}} Drawn */
/** @typedef {{origin: Point, x: Point, y: Point}} Plane */
/** @typedef {{revision: number, settings: {points: number[], groups: number[][]}}} Settings */
/** @typedef {{offsets: number[], positions: Point[], intensity: number[], gradient: number[]}} Profile */

/**
 * @typedef {object} CaseWork
 * @property {string} id
 * @property {{settings: number, case: number}} revision
 * @property {Marks} marks
 * @property {Marks[]} replaced_marks
 * @property {{residual: number} | null} reference
 * @property {{ends: Point[], x: Point, reach: number} | null} orientation
 * @property {string | null} lacks
 * @property {(Drawn & {plane: Plane | null, is_carried: boolean})[]} slices
 */

/** For each slice, `good` if it is accepted, `draft`, or nothing.
 * @typedef {{id: string, slices: string[], error?: string}} Standing */

/**
 * @typedef {object} Routes
 * @property {{stage: string, done: number, steps: number}} progress
 * @property {Studio} studio
 * @property {ModelFacts & Mesh} model
 * @property {{points: Float32Array, normals: Float32Array, displacements: Float32Array}} instance
 * @property {Mesh & {weights: number[]}} member
 * @property {Volume} volume
 * @property {Slice} slice
 * @property {Partial<Mesh> & {centre?: Point}} truth
 * @property {Searched} search
 * @property {Mesh} step
 * @property {Match} match
 * @property {{cases: Standing[]}} standing
 * @property {Settings} settings
 * @property {Settings} save_settings
 * @property {CaseWork} work
 * @property {CaseWork} edit
 * @property {Outline} propose
 * @property {Outline} redistribute
 * @property {{curve: Point[]}} curve
 * @property {Profile} profile
 * @property {Outline} read_points
 * @property {{text: string}} write_points
 * @property {{manifest: string, finished: string[], unfinished: string[], with_drafts: string[]}} export
 */

/** A key is as `KeyboardEvent.key` has it, in lower case if it is a letter, after any `Ctrl+` or `Shift+`.
 * @typedef {{keys: string[], does: string, act: (key: string) => unknown}} Shortcut */

/**
 * @typedef {object} View
 * @property {string} name
 * @property {HTMLElement} stage
 * @property {HTMLElement[]} panel
 * @property {Shortcut[]} keys
 * @property {string[][]} mouse Each a gesture and what it does.
 * @property {() => Promise<void>} show Brings it up to date with the chosen case and model.
 */

export {};
