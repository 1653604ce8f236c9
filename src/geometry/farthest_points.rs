/// Chooses up to `count` of `total` items: item 0, and then always the one that is farthest from those chosen.
/// `gap(a, b)` is how far item `b` is from the chosen item `a`. It stops once no item is farther than `enough`.
pub(crate) fn farthest_point_sampling(
    total: usize,
    count: usize,
    enough: f64,
    gap: impl Fn(usize, usize) -> f64,
) -> Vec<usize> {
    let (mut gaps, mut chosen, mut next) = (vec![f64::INFINITY; total], Vec::new(), 0);
    while chosen.len() < count.min(total) && gaps[next] > enough {
        let last = next;
        chosen.push(last);
        gaps.iter_mut().enumerate().for_each(|(item, least)| *least = least.min(gap(last, item)));
        next = (0..total).fold(0, |best, item| if gaps[item] > gaps[best] { item } else { best });
    }
    chosen
}
