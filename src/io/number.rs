//! Numbers as files store them, in binary or as words.

use crate::{Error, Result};

/// The type of one stored number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

/// Runs a macro with the Rust type of a [`Number`].
macro_rules! for_type {
    ($number:expr, $run:ident) => {
        match $number {
            Number::U8 => $run!(u8),
            Number::I8 => $run!(i8),
            Number::U16 => $run!(u16),
            Number::I16 => $run!(i16),
            Number::U32 => $run!(u32),
            Number::I32 => $run!(i32),
            Number::U64 => $run!(u64),
            Number::I64 => $run!(i64),
            Number::F32 => $run!(f32),
            Number::F64 => $run!(f64),
        }
    };
}

impl Number {
    /// The type of this name in C, PLY, NRRD or VTK.
    pub fn named(name: &str) -> Result<Self> {
        let plain =
            name.to_ascii_lowercase().replace("_t", "").replace([' ', '_'], "").replace("unsigned", "u");
        Ok(match plain.trim_start_matches("signed").trim_start_matches("vtktype") {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "shortint" | "int16" => Self::I16,
            "ushort" | "ushortint" | "uint16" => Self::U16,
            "int" | "int32" | "vtkidtype" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "long" | "longlong" | "longlongint" | "int64" => Self::I64,
            "ulong" | "ulonglong" | "ulonglongint" | "uint64" => Self::U64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return Err(Error::invalid(format!("numbers of type \"{name:.40}\" cannot be read"))),
        })
    }

    /// Its name in NRRD.
    pub fn name(self) -> &'static str {
        match self {
            Self::U8 => "uint8",
            Self::I8 => "int8",
            Self::U16 => "uint16",
            Self::I16 => "int16",
            Self::U32 => "uint32",
            Self::I32 => "int32",
            Self::U64 => "uint64",
            Self::I64 => "int64",
            Self::F32 => "float",
            Self::F64 => "double",
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Passes each number in `bytes` to `take`, with the next of `places`.
    #[inline(always)]
    pub fn decode<T>(self, bytes: &[u8], big_endian: bool, places: &mut [T], take: impl Fn(f64) -> T) {
        macro_rules! each {
            ($type:ty) => {{
                let pairs = places.iter_mut().zip(bytes.as_chunks().0);
                match big_endian {
                    true => pairs.for_each(|(place, b)| *place = take(<$type>::from_be_bytes(*b) as f64)),
                    false => pairs.for_each(|(place, b)| *place = take(<$type>::from_le_bytes(*b) as f64)),
                }
            }};
        }
        for_type!(self, each)
    }

    /// Appends `values` to `bytes`, little-endian.
    pub fn encode(self, values: impl Iterator<Item = f64>, bytes: &mut Vec<u8>) {
        macro_rules! each {
            ($type:ty) => {
                bytes.extend(values.flat_map(|value| (value as $type).to_le_bytes()))
            };
        }
        for_type!(self, each)
    }

    /// The smallest type that holds all of `values` exactly, or else single precision.
    pub fn holding(values: impl Iterator<Item = f64>) -> Self {
        let (mut low, mut high) = (0, 0);
        for value in values {
            let whole = value as i32;
            if f64::from(whole) != value {
                return Self::F32;
            }
            (low, high) = (whole.min(low), whole.max(high));
        }
        match (low, high) {
            (0.., ..=0xff) => Self::U8,
            (0.., ..=0xffff) => Self::U16,
            (-0x8000.., ..=0x7fff) => Self::I16,
            _ => Self::I32,
        }
    }

    /// The number at the start of `bytes`.
    #[inline]
    pub fn first(self, bytes: &[u8], big_endian: bool) -> f64 {
        let mut value = [0.0];
        self.decode(bytes, big_endian, &mut value, |number| number);
        value[0]
    }
}
