//! Makes the iteration order of std's hash tables deterministic, on the calling thread only.
//!
//! std has no setting for this. It keeps two random keys in a thread-local cell, copies them into
//! each new table's hasher, and then adds one to the first. So a new hasher reveals what the cell
//! holds, and the cell can be found by searching the thread-local storage. If a later std works in
//! another way, nothing is found or changed, and `pinned::prepare` refuses to run.

/// Changing these keys changes the programs of `tree-splicer`, so stored runs would not repeat.
#[cfg(target_os = "linux")]
const KEYS: [u64; 2] = [0x0101_0101_0101_0102, 0x0101_0101_0101_0101];

/// Call this on a newly spawned thread, before the thread creates any hash table.
#[cfg(target_os = "linux")]
pub fn fix_for_this_thread() {
    use std::ffi::{c_int, c_void};
    use std::hash::RandomState;

    /// Called for the executable and for each loaded library.
    unsafe extern "C" fn replace(
        object: *mut libc::dl_phdr_info,
        _: usize,
        wanted: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a live object. `dlpi_tls_data` is this thread's own copy of
        // its thread-local segment, which is `p_memsz` bytes long and which no other thread uses.
        // Only a place that holds the 128 random bits in `wanted` is written to.
        unsafe {
            let (object, wanted) = (&*object, wanted.cast::<[u64; 2]>().read());
            let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            let segment = headers.iter().find(|header| header.p_type == libc::PT_TLS);
            let Some(segment) = segment.filter(|_| !object.dlpi_tls_data.is_null()) else {
                return 0;
            };
            let words = object.dlpi_tls_data.cast::<u64>();
            if !words.is_aligned() {
                return 0;
            }
            for word in 1..segment.p_memsz as usize / size_of::<u64>() {
                let place = words.add(word - 1).cast::<[u64; 2]>();
                if place.read_volatile() == wanted {
                    place.write_volatile(KEYS);
                    return 1;
                }
            }
            0
        }
    }

    let hasher = RandomState::new();
    if size_of::<RandomState>() != size_of::<[u64; 2]>() {
        return;
    }
    // SAFETY: a `RandomState` of that size is its two keys, and `wanted` outlives the call.
    unsafe {
        let [first, second]: [u64; 2] = std::mem::transmute_copy(&hasher);
        let mut wanted = [first.wrapping_add(1), second];
        libc::dl_iterate_phdr(Some(replace), (&raw mut wanted).cast());
    }
}

#[cfg(not(target_os = "linux"))]
pub fn fix_for_this_thread() {}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::hash::{BuildHasher, RandomState};

    #[test]
    fn only_the_threads_that_ask_get_the_same_hashes() {
        let hash = |is_fixed: bool| {
            let on_thread = move || {
                if is_fixed {
                    super::fix_for_this_thread();
                }
                RandomState::new().hash_one("text")
            };
            std::thread::spawn(on_thread).join().unwrap()
        };
        assert_eq!(hash(true), hash(true));
        assert_ne!(hash(false), hash(false));
    }
}
