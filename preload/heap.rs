//! Free memory that stays mapped, so that a compile need not fault its heap in page by page.

use core::ffi::c_int;
use core::hint::black_box;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::libc::*;

/// Enough for nearly every small program.
const SPARE_BYTES: usize = 48 << 20;
/// Of a larger block, most pages are never used.
const MOST_BYTES_TO_CLEAR: usize = 256 << 10;
/// glibc's allocator gives a block of this size a mapping of its own.
const LEAST_BYTES_TO_MAP: c_int = 8 << 20;

static SPARE: [AtomicUsize; 2] = [AtomicUsize::new(0), AtomicUsize::new(0)];

/// Grows the heap by a block that is freed at once, and that the allocator keeps for later.
pub fn prepare() {
    // SAFETY: the block is freed once and never used. Advice changes no contents.
    unsafe {
        // These are for glibc's allocator. Official builds of rustc use jemalloc instead, which is told
        // the same through the environment.
        mallopt(M_ARENA_MAX, 1);
        mallopt(M_TRIM_THRESHOLD, 4 * SPARE_BYTES as c_int);
        mallopt(M_MMAP_THRESHOLD, LEAST_BYTES_TO_MAP);
        mallopt(M_MMAP_MAX, 0);
        let block = black_box(malloc(SPARE_BYTES));
        free(block);
        mallopt(M_MMAP_MAX, DEFAULT_MMAP_MAX);
        // The pages at both ends may hold other things.
        let start = (block as usize + 1).next_multiple_of(PAGE);
        let length = SPARE_BYTES - 2 * PAGE;
        if !block.is_null() && syscall(SYS_MADVISE, start, length, MADV_NORMAL) == 0 {
            syscall(SYS_MADVISE, start, length, MADV_HUGEPAGE);
            SPARE[0].store(start, Relaxed);
            SPARE[1].store(start + length, Relaxed);
        }
    }
}

/// It is free memory in the snapshot, so its contents need not be restored.
pub fn spare() -> Range<usize> {
    SPARE[0].load(Relaxed)..SPARE[1].load(Relaxed)
}

/// jemalloc clears memory by giving its pages back. Writing zeroes is quicker than faulting them in
/// again.
#[unsafe(no_mangle)]
unsafe extern "C" fn madvise(start: usize, length: usize, advice: c_int) -> c_int {
    let is_spare = spare().start <= start && start.saturating_add(length) <= spare().end;
    // SAFETY: the caller has given up the contents. Any other request is passed on unchanged.
    unsafe {
        if advice == MADV_DONTNEED && is_spare && length <= MOST_BYTES_TO_CLEAR {
            (start as *mut u8).write_bytes(0, length);
            return 0;
        }
        syscall(SYS_MADVISE, start, length, advice) as c_int
    }
}
