//! Makes tree-splicer deterministic for a given random seed. It draws from hash tables, whose order
//! depends on std's random keys and on the addresses of tree-sitter's nodes. This module makes both
//! the same on every run.

use std::cell::Cell;
use std::ffi::c_void;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow};
use tree_sitter::Tree;

use super::hash_keys;

/// The arena's fixed address: far from Linux's own mappings, yet within a 39-bit address space.
const ARENA: usize = 0x30_0000_0000;
const ARENA_BYTES: usize = 1 << 30;
/// Each block is preceded by a header that holds its size. 16 bytes keep malloc's alignment.
const HEADER: usize = 16;
const STACK_BYTES: usize = 256 << 20;

thread_local! {

    /// While this thread parses into the arena, how much of it is used.
    static USED: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Does `work` on a thread whose hash tables are in the same order every time.
pub fn on_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || {
                hash_keys::fix_for_this_thread();
                work()
            })?;
        thread
            .join()
            .map_err(|_| anyhow!("tree-splicer panicked"))?
    })
}

/// Installs the arena allocator. Must be called before any other use of tree-sitter.
pub fn prepare() -> Result<()> {
    static HAS_ARENA: OnceLock<bool> = OnceLock::new();
    // SAFETY: without MAP_FIXED nothing is mapped over, and tree-sitter is not in use yet.
    let has_arena = *HAS_ARENA.get_or_init(|| unsafe {
        tree_sitter::set_allocator(Some(malloc), Some(calloc), Some(realloc), Some(free));
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        libc::mmap(ARENA as *mut c_void, ARENA_BYTES, access, flags, -1, 0) as usize == ARENA
    });
    let hash = || on_thread(|| Ok(RandomState::new().hash_one(0)));
    anyhow::ensure!(
        has_arena && hash()? == hash()?,
        "tree-splicer cannot be made to follow its seed on this system; run it on Linux, without a limit on address space"
    );
    Ok(())
}

/// Passes `work` the tree that `parse` builds in the arena, so that its nodes have the same
/// addresses on every run. No part of the tree may outlive `work`.
pub fn with_tree<T>(
    parse: impl FnOnce() -> Result<Tree>,
    work: impl FnOnce(Tree) -> T,
) -> Result<T> {
    static IN_USE: Mutex<()> = Mutex::new(());
    let _alone = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    USED.set(Some(0));
    let tree = parse();
    let fits = USED.take().is_some();
    anyhow::ensure!(
        fits,
        "a program takes tree-sitter over 1 GiB to parse; remove the largest seeds"
    );
    tree.map(work)
}

fn is_in_arena(block: *mut c_void) -> bool {
    (ARENA..ARENA + ARENA_BYTES).contains(&(block as usize))
}

unsafe extern "C" fn malloc(size: usize) -> *mut c_void {
    let end = |used: usize| used + HEADER + size.max(1).next_multiple_of(HEADER);
    let start = USED
        .get()
        .filter(|&used| size < ARENA_BYTES && end(used) <= ARENA_BYTES);
    USED.set(start.map(end));
    // SAFETY: the arena is mapped, and this part of it is free.
    unsafe {
        let Some(start) = start else {
            return libc::malloc(size);
        };
        ((ARENA + start) as *mut usize).write(size);
        (ARENA + start + HEADER) as *mut c_void
    }
}

unsafe extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    // SAFETY: the block is as long as what is written.
    unsafe {
        let block = malloc(count.saturating_mul(size));
        if !block.is_null() {
            block.write_bytes(0, count * size);
        }
        block
    }
}

unsafe extern "C" fn realloc(old: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: a block in the arena has its header, and any other came from libc.
    unsafe {
        if old.is_null() {
            return malloc(size);
        }
        if !is_in_arena(old) {
            return libc::realloc(old, size);
        }
        let (new, old_size) = (malloc(size), old.byte_sub(HEADER).cast::<usize>().read());
        if !new.is_null() {
            new.copy_from_nonoverlapping(old, size.min(old_size));
        }
        new
    }
}

unsafe extern "C" fn free(block: *mut c_void) {
    if !is_in_arena(block) {
        // SAFETY: it came from libc.
        unsafe { libc::free(block) }
    }
}
