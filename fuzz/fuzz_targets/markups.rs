#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| shapefit_fuzz::read("a.mrk.json", bytes));
