// What the server sends, and what a view is. This file has types only, and is never served.

/** @typedef {number[]} Point */

/**
 * @typedef {object} Studio
 * @property {string} title
 * @property {number} dimension
 * @property {{id: string, has_image: boolean}[]} cases
 * @property {boolean} has_shapes
 * @property {boolean} has_surfaces
 * @property {string[]} columns Those that may be traits.
 * @property {string | null} model_file
 * @property {string} work_folder
 */

/** @typedef {{source: string, kind: string | null}} ModelChoice */

/**
 * @typedef {object} Mesh
 * @property {Float32Array} points
 * @property {Float32Array} normals
 * @property {Uint32Array} cells
 * @property {boolean} is_open
 * @property {{name: string, colour: string}[]} parts
 * @property {Uint32Array} places Of each point's part among those, if there are any.
 */

/**
 * @typedef {object} ModelFacts
 * @property {string} kind
 * @property {number} cases
 * @property {string} unit
 * @property {number[]} shares Each mode's share of the variance.
 * @property {number} reach A displacement that is large for this model.
 * @property {boolean} is_y_up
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
 * @property {string[]} doubts
 * @property {number} quality
 * @property {number | null} mask_dice Of the voxels that `segment` would write.
 * @property {number} scored_parts How many parts each Dice is the mean of.
 * @property {boolean} is_learned
 * @property {boolean | null} is_training_case It is not known for a model file.
 * @property {string[]} unlearned The cases that the appearance could not be learned from.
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
/** @typedef {{points: number[], groups: number[][]}} Settings */
/** @typedef {{offsets: number[], positions: Point[], intensity: number[], gradient: number[]}} Profile */

/**
 * @typedef {object} CaseWork
 * @property {string} id
 * @property {{settings: number, case: number}} revision
 * @property {Marks} marks
 * @property {Marks[]} replaced_marks
 * @property {{slices: number, accepted: number}[]} replaced_work
 * @property {{residual: number} | null} reference
 * @property {{ends: Point[], x: Point, reach: number} | null} orientation
 * @property {string | null} lacks
 * @property {(Drawn & {plane: Plane | null, is_carried: boolean})[]} slices
 */

/**
 * @typedef {object} Standing
 * @property {string} id
 * @property {("empty" | "draft" | "keys" | "good")[]} slices With `keys`, one is accepted but lacks key points.
 * @property {string | null} lacks Why it is not exported.
 * @property {boolean} is_faulty
 * @property {boolean} has_drafts
 */

/** @typedef {{all: string, data: string, export: string | null}} Stamps */
/** @typedef {{manifest: string | null, is_current: boolean}} Freshness */
/** @typedef {{id: string, badge: string, className: string, title: string}} Listed */

/** @typedef {{landmarks: {key: string, name: string}[], pairs: string[][]}} Scheme */
/** @typedef {{points: Record<string, Point>, role: "draft" | "accepted" | "template"}} Placed */

/**
 * @typedef {object} Transferred
 * @property {Record<string, Point>} points
 * @property {Record<string, number>} uncertainties
 * @property {number} uncertainty
 * @property {boolean} is_doubtful
 * @property {string} note
 */

/** @typedef {{revision: number, placed: Placed, transferred: Transferred | null}} SpecimenWork */

/**
 * @typedef {object} SpecimenStanding
 * @property {string} id
 * @property {"failed" | "doubtful" | "transferred" | Placed["role"]} state
 * @property {number} placed
 * @property {number | null} uncertainty
 * @property {string} note
 * @property {boolean} has_landmarks Whether the data set gives it any.
 */

/**
 * @typedef {object} SurfaceStanding
 * @property {SpecimenStanding[]} specimens
 * @property {{is_current: boolean, check_error: number | null, notes: string[]} | null} transfer
 */

/**
 * @typedef {object} Study
 * @property {string[]} sentences
 * @property {string[]} notes
 * @property {string} unit
 * @property {string} trait
 * @property {string[]} covariates
 * @property {boolean} is_size Whether the range is of logarithms to base 2.
 * @property {number[] | null} range
 * @property {string[]} groups
 * @property {number} significance
 * @property {boolean} is_y_up
 * @property {Float32Array} changes Each point's, for each group after the first, or over the range.
 * @property {Float32Array} significant 1 or 0 for each point.
 */

/** Each part of the work that can be edited.
 * @typedef {{settings: Settings, marks: Marks, slice: Drawn, scheme: Scheme, specimen: Placed}} Values */

/**
 * The file that holds each.
 * @typedef {object} Files
 * @property {{revision: number, settings: Settings}} settings
 * @property {CaseWork} marks
 * @property {CaseWork} slice
 * @property {{revision: number, scheme: Scheme}} scheme
 * @property {SpecimenWork} specimen
 */

/** @typedef {{part: keyof Values, case?: string, slice?: number, plane?: Plane | null}} Target */

/** The routes that read and save a file, and the field of the latter that takes a request.
 * @typedef {{read: keyof Routes, save: keyof Routes, field: string}} WorkFile */

/**
 * @typedef {object} Part
 * @property {WorkFile} file
 * @property {(file: any, target: Target) => any} value
 * @property {(value: any, target: Target) => object} restore The request that gives it a value.
 * @property {(file: any) => unknown} [dependants] What else must be unchanged for a change of it to go ahead.
 */

/**
 * @typedef {object} Change
 * @property {Target} target
 * @property {object} fields Those of the part that change, as the page shows them until they are saved.
 * @property {object} [request] What is sent, if not those.
 */

/** @typedef {{name: string, place: Record<string, string>, changes: Change[]}} Edit */

/** Gives a part an earlier value, if it is still as this `expects`.
 * @typedef {{target: Target, value: object, expects: string}} Reversal */

/** @typedef {{name: string, place: Record<string, string>, reversals: Reversal[]}} Step */

/**
 * @typedef {object} Routes
 * @property {{stage: string, done: number, steps: number}} progress
 * @property {Studio} studio
 * @property {ModelFacts & Mesh} model
 * @property {{points: Float32Array, normals: Float32Array, displacements: Float32Array}} instance
 * @property {Mesh & {weights: number[]}} member
 * @property {Volume} volume
 * @property {Slice} slice
 * @property {(Mesh & {centre: Point}) | {centre?: undefined}} truth
 * @property {Searched} search
 * @property {Mesh} step
 * @property {Match} match
 * @property {{stamps: Stamps, cases?: Standing[], surfaces: SurfaceStanding | null}} standing
 * @property {Files["settings"]} settings
 * @property {Files["settings"]} save_settings
 * @property {CaseWork} work
 * @property {CaseWork} edit
 * @property {Outline} propose
 * @property {Outline} redistribute
 * @property {{curve: Point[]}} curve
 * @property {Profile} profile
 * @property {Outline} read_points
 * @property {{text: string}} write_points
 * @property {object} export
 * @property {Freshness} exported
 * @property {Mesh & {unit: string}} surface
 * @property {Files["scheme"]} scheme
 * @property {Files["scheme"]} save_scheme
 * @property {SpecimenWork} specimen
 * @property {SpecimenWork} save_specimen
 * @property {{landmarks: [string, Point][]}} read_landmarks
 * @property {{rows: Point[], is_mirrored: boolean}} turn
 * @property {object} transfer
 * @property {object} export_surfaces
 * @property {Freshness} exported_surfaces
 * @property {Study & Mesh} study
 * @property {{points: Float32Array, normals: Float32Array}} trend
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
 * @property {() => Promise<void>} show Fetches what the state calls for, and draws it. It is called at every change.
 * @property {() => void} [draw] Draws what needs no fetching, at once.
 * @property {() => Listed[] | undefined} [list] The cases in its own order.
 * @property {() => boolean} [showsCase] Whether the list is to mark the chosen case.
 */

export {};
