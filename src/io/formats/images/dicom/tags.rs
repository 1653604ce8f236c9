//! The tags that are read, from part 6 of the standard.

/// A group and an element, as `0xGGGG_EEEE`.
pub type Tag = u32;

pub const META_LENGTH: Tag = 0x0002_0000;
pub const TRANSFER_SYNTAX: Tag = 0x0002_0010;
pub const LAST_OF_META: Tag = 0x0002_ffff;
pub const IMAGE_TYPE: Tag = 0x0008_0008;
pub const MODALITY: Tag = 0x0008_0060;
pub const SERIES_DESCRIPTION: Tag = 0x0008_103e;
pub const SPACING_BETWEEN_SLICES: Tag = 0x0018_0088;
pub const FRAME_TIME: Tag = 0x0018_1063;
pub const FRAME_TIME_VECTOR: Tag = 0x0018_1065;
pub const IMAGER_PIXEL_SPACING: Tag = 0x0018_1164;
pub const SCANNED_PIXEL_SPACING: Tag = 0x0018_2010;
pub const SERIES: Tag = 0x0020_000e;
pub const POSITION: Tag = 0x0020_0032;
pub const ORIENTATION: Tag = 0x0020_0037;
pub const SAMPLES_PER_PIXEL: Tag = 0x0028_0002;
pub const PHOTOMETRIC_INTERPRETATION: Tag = 0x0028_0004;
pub const PLANAR_CONFIGURATION: Tag = 0x0028_0006;
pub const NUMBER_OF_FRAMES: Tag = 0x0028_0008;
pub const ROWS: Tag = 0x0028_0010;
pub const COLUMNS: Tag = 0x0028_0011;
pub const PIXEL_SPACING: Tag = 0x0028_0030;
pub const BITS_ALLOCATED: Tag = 0x0028_0100;
pub const BITS_STORED: Tag = 0x0028_0101;
pub const PIXEL_REPRESENTATION: Tag = 0x0028_0103;
pub const RESCALE_INTERCEPT: Tag = 0x0028_1052;
pub const RESCALE_SLOPE: Tag = 0x0028_1053;
pub const FRAME_OFFSETS: Tag = 0x3004_000c;
pub const PIXEL_DATA: Tag = 0x7fe0_0010;
pub const SHARED_GROUPS: Tag = 0x5200_9229;
pub const FRAME_GROUPS: Tag = 0x5200_9230;
/// The sequences that hold a frame's position, orientation, spacing and scaling, and those of a detector.
pub const GROUPS: [Tag; 5] = [0x0020_9113, 0x0020_9116, 0x0028_9110, 0x0028_9145, 0x0054_0022];
