#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(shapefit::Model::from_bytes(bytes.to_vec())));
