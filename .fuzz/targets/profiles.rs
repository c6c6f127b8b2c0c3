#![no_main]

use clozebench_fuzz::coverage::profile::Layout;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("0.profraw"), bytes).unwrap();
    if let Ok(Some((layout, placements))) = Layout::from_profiles(folder.path()) {
        for (_, counters) in placements.values().flatten() {
            assert!(counters.start <= counters.end && counters.end as usize <= layout.counters());
        }
        layout.read(folder.path()).unwrap();
    }
});
