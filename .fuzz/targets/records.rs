#![no_main]

use clozebench_fuzz::record::{ProgramCoverage, Record};
use clozebench_fuzz::store::log::Log;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut log = Log::<Record>::open(file.path(), true).unwrap();
    while let Some(Ok(record)) = log.next() {
        // A resume cuts the file there.
        assert!(
            log.whole_bytes()
                .is_none_or(|end| bytes[end as usize - 1] == b'\n')
        );
        let line = serde_json::to_string(&record).unwrap();
        let again: Record = serde_json::from_str(&line).unwrap();
        assert_eq!(serde_json::to_string(&again).unwrap(), line);
        assert!(record.faults().all(|(_, fault)| fault.novelty().is_some()));
    }
    let log = Log::<ProgramCoverage>::open(file.path(), true).unwrap();
    log.map_while(Result::ok).for_each(drop);
});
