// Work on volumes of a rod, saved without the page.

export const SLICE = "The slice to landmark";

export const slicesOf = async (desk, id) => (await desk.ask("work", { case: id })).slices;

export function orient(desk, id) {
  const lines = [12, 28].map((z) => [10, 30].map((x) => [x, 20, z]));
  return desk.edit(id, { marks: { lines, axis: [4, 36].map((z) => [20, 20, z]) } });
}

/** Orients a case, and accepts an outline on each slice. */
export async function finish(desk, id) {
  const points = Array.from({ length: 10 }, (_, k) =>
    [Math.cos, Math.sin].map((of) => 9 * of((k * Math.PI) / 5)),
  );
  for (const slice of (await orient(desk, id)).slices.keys())
    await desk.edit(id, { accept: [slice, { points }] });
}
