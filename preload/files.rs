//! Keeps the standard library's metadata mapped, so that a compile need not fault it in again.
//!
//! The first compile is of a program of clozebench's own. The files that it maps for reading stay
//! mapped, and a later compile that asks for one of them gets the same pages.

use core::ffi::{c_int, c_void};
use core::ops::Range;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};

use crate::libc::*;

const MOST_FILES: usize = 64;

/// A file's device, inode, size and time of last change, and the length that was mapped.
type Key = [usize; 6];

/// It lives outside the snapshot, and starts out as zeroes.
struct Table {
    is_closed: AtomicBool,
    count: AtomicUsize,
    /// Each file with its address.
    files: [(core::cell::Cell<Key>, AtomicUsize); MOST_FILES],
}

static TABLE: AtomicPtr<Table> = AtomicPtr::new(core::ptr::null_mut());

pub fn prepare() {
    TABLE.store(allocate(size_of::<Table>()).start as *mut Table, SeqCst);
}

pub fn table() -> Range<usize> {
    let start = TABLE.load(SeqCst) as usize;
    start..start + size_of::<Table>()
}

fn get() -> Option<&'static Table> {
    // SAFETY: the pointer is null, or to a table that is never unmapped.
    unsafe { TABLE.load(SeqCst).as_ref() }
}

impl Table {
    fn mapped(&self) -> impl Iterator<Item = (Key, usize)> {
        self.files.iter().filter_map(|(key, start)| {
            let start = start.load(SeqCst);
            (start != 0).then(|| (key.get(), start))
        })
    }
}

/// The first time, calls `keep` with each file that is to stay mapped.
pub fn stop_learning(mut keep: impl FnMut(Range<usize>)) {
    if let Some(table) = get().filter(|table| !table.is_closed.swap(true, SeqCst)) {
        for ([.., length], start) in table.mapped() {
            keep(start..start + length.next_multiple_of(PAGE));
        }
    }
}

fn key(file: c_int, length: usize) -> Option<Key> {
    let mut stat = [0_usize; 18];
    // SAFETY: the array has the size of `struct stat`.
    let status = unsafe { syscall(SYS_FSTAT, file, stat.as_mut_ptr()) };
    (status == 0).then_some([stat[0], stat[1], stat[6], stat[13], stat[14], length])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: usize,
    length: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: usize,
) -> *mut c_void {
    // SAFETY: the caller's request is passed on unchanged.
    let map = || unsafe { syscall(SYS_MMAP, at, length, access, flags, file, offset) };
    let is_plain_reading = (at, access, offset) == (0, PROT_READ, 0) && file >= 0;
    let (Some(table), Some(key)) = (get(), is_plain_reading.then(|| key(file, length)).flatten())
    else {
        return map() as *mut c_void;
    };
    if let Some((_, start)) = table.mapped().find(|(other, _)| *other == key) {
        return start as *mut c_void;
    }
    let start = map();
    if start > 0
        && !table.is_closed.load(SeqCst)
        && let Some(entry) = table.files.get(table.count.fetch_add(1, SeqCst))
    {
        entry.0.set(key);
        entry.1.store(start as usize, SeqCst);
    }
    start as *mut c_void
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    at: usize,
    length: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: usize,
) -> *mut c_void {
    // SAFETY: the two functions are the same on a 64-bit system.
    unsafe { mmap(at, length, access, flags, file, offset) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(at: usize, length: usize) -> c_int {
    match get().is_some_and(|table| table.mapped().any(|(_, start)| start == at)) {
        true => 0,
        // SAFETY: the caller's request is passed on unchanged.
        false => unsafe { syscall(SYS_MUNMAP, at, length) as c_int },
    }
}
