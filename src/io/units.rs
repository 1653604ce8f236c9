//! Lengths as files state them.

use std::ops::Range;

/// What a pixel size or a scale may be. Products of a few of these neither overflow nor vanish.
pub(crate) const STEPS: Range<f64> = 1e-30..1e30;

/// The millimetres in a unit of length.
pub(crate) fn millimetres(unit: &str) -> Option<f64> {
    match unit.trim().to_lowercase().replace("meter", "metre").trim_end_matches('s') {
        "m" | "metre" => Some(1e3),
        "in" | "inch" | "inche" => Some(25.4),
        "cm" | "centimetre" => Some(10.0),
        "mm" | "millimetre" => Some(1.0),
        // ImageJ escapes the micro sign.
        "um" | "µm" | "μm" | "\\u00b5m" | "micron" | "micrometre" => Some(1e-3),
        "nm" | "nanometre" => Some(1e-6),
        _ => None,
    }
}
