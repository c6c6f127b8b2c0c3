//! A copy of the process's memory, and the way back to it.

use core::ops::Range;
use core::ptr::copy_nonoverlapping;

use crate::libc::*;

/// In a smaller mapping, copying pages of zeroes is quicker than faulting them in again.
const LEAST_BYTES_TO_DISCARD: usize = 1 << 20;

/// A line of `/proc/PID/maps`, which clozebench reads for us because the sandbox hides it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Mapping {
    start: usize,
    end: usize,
    /// 0 if it is read-only or shared, 1 if it is a writable part of a file, 2 if it is writable
    /// and starts out as zeroes.
    kind: usize,
}

/// A list of fixed capacity, since this library must not use the allocator that it rewinds.
struct Ranges<const CAPACITY: usize> {
    items: [(usize, usize); CAPACITY],
    count: usize,
}

pub struct Snapshot {
    /// Sorted. Whatever a compile maps between these is unmapped.
    kept: Ranges<2048>,
    /// Their bytes lie one after another at `copy`.
    copied: Ranges<1024>,
    copy: usize,
    /// Pages of zeroes, which the kernel can supply again.
    blank: Ranges<1024>,
    program_break: usize,
}

impl<const CAPACITY: usize> Ranges<CAPACITY> {
    fn new() -> Self {
        Self {
            items: [(0, 0); CAPACITY],
            count: 0,
        }
    }

    fn all(&self) -> &[(usize, usize)] {
        &self.items[..self.count]
    }

    /// Extends the last range if the new one follows it.
    fn push(&mut self, start: usize, end: usize) {
        match self.items[..self.count].last_mut() {
            Some(last) if last.1 == start => last.1 = end,
            _ => {
                self.items[self.count] = (start, end);
                self.count += 1;
            }
        }
    }
}

impl Snapshot {
    /// What lies in `exempt` stays as each compile leaves it.
    pub unsafe fn take(mappings: &[Mapping], exempt: &[Range<usize>]) -> Self {
        let (mut kept, mut copied, mut blank) = (Ranges::new(), Ranges::new(), Ranges::new());
        for mapping in mappings {
            kept.push(mapping.start, mapping.end);
            let pages = (mapping.start..mapping.end).step_by(PAGE).filter(|page| {
                mapping.kind != 0 && !exempt.iter().any(|range| range.contains(page))
            });
            for page in pages {
                // SAFETY: the page is mapped and readable.
                let words = unsafe { &*(page as *const [u64; PAGE / 8]) };
                match mapping.kind == 2
                    && mapping.end - mapping.start > LEAST_BYTES_TO_DISCARD
                    && words.iter().all(|word| *word == 0)
                {
                    true => blank.push(page, page + PAGE),
                    false => copied.push(page, page + PAGE),
                }
            }
        }
        let copy = allocate(copied.all().iter().map(|(start, end)| end - start).sum());
        // SAFETY: with 0 the call only reads the end of the heap.
        let program_break = unsafe { syscall(SYS_BRK, 0_usize) } as usize;
        let mut snapshot = Self {
            kept,
            copied,
            copy: copy.start,
            blank,
            program_break,
        };
        snapshot.keep(copy);
        // SAFETY: both sides are mapped, and apart.
        snapshot.each_copied(|live, saved, size| unsafe { copy_nonoverlapping(live, saved, size) });
        snapshot
    }

    /// Spares a mapping that was made after the snapshot.
    pub fn keep(&mut self, range: Range<usize>) {
        self.kept.push(range.start, range.end);
        self.kept.items[..self.kept.count].sort_unstable();
    }

    fn each_copied(&self, visit: impl Fn(*mut u8, *mut u8, usize)) {
        let mut saved = self.copy;
        for (start, end) in self.copied.all() {
            visit(*start as *mut u8, saved as *mut u8, end - start);
            saved += end - start;
        }
    }

    /// No other thread may be using this memory.
    pub unsafe fn restore(&self) {
        // SAFETY: only memory that the compile mapped or may have written is touched.
        unsafe {
            syscall(SYS_BRK, self.program_break);
            let mut end_of_last = 0;
            for &(start, end) in self.kept.all() {
                if start > end_of_last {
                    syscall(SYS_MUNMAP, end_of_last, start - end_of_last);
                }
                end_of_last = end;
            }
            for &(start, end) in self.blank.all() {
                if syscall(SYS_MADVISE, start, end - start, MADV_DONTNEED) != 0 {
                    crate::give_up();
                }
            }
            self.each_copied(|live, saved, size| copy_nonoverlapping(saved, live, size));
        }
    }
}
