//! The parts of glibc on x86-64 Linux that this library uses. It is built without Cargo, and so
//! without the `libc` crate.

use core::ffi::{c_char, c_int, c_long, c_void};
use core::ops::Range;

pub const CLONE_VM: c_int = 0x100;
pub const CLONE_VFORK: c_int = 0x4000;
pub const DEFAULT_MMAP_MAX: c_int = 65536;
pub const M_ARENA_MAX: c_int = -8;
pub const M_MMAP_MAX: c_int = -4;
pub const M_MMAP_THRESHOLD: c_int = -3;
pub const M_TRIM_THRESHOLD: c_int = -1;
pub const MADV_NORMAL: c_int = 0;
pub const MADV_DONTNEED: c_int = 4;
pub const MADV_HUGEPAGE: c_int = 14;
pub const MAP_PRIVATE: c_int = 2;
pub const MAP_ANONYMOUS: c_int = 0x20;
pub const MSG_WAITALL: c_int = 0x100;
pub const O_CLOEXEC: c_int = 0x80000;
pub const PR_SET_PDEATHSIG: c_int = 1;
pub const PROT_READ: c_int = 1;
pub const PROT_WRITE: c_int = 2;
pub const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;
pub const RUSAGE_SELF: c_int = 0;
pub const RUSAGE_CHILDREN: c_int = -1;
pub const SIGKILL: c_long = 9;
pub const SIGCHLD: c_int = 17;
pub const SYS_FSTAT: c_long = 5;
pub const SYS_MMAP: c_long = 9;
pub const SYS_MUNMAP: c_long = 11;
pub const SYS_BRK: c_long = 12;
pub const SYS_MADVISE: c_long = 28;

pub const PAGE: usize = 4096;

#[link(name = "c")]
unsafe extern "C" {
    pub fn _exit(status: c_int) -> !;
    pub fn clone(
        run: unsafe extern "C" fn(*mut c_void) -> c_int,
        stack: *mut c_void,
        flags: c_int,
        argument: *mut c_void,
        ...
    ) -> c_int;
    pub fn close(file: c_int) -> c_int;
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    pub fn dup2(from: c_int, to: c_int) -> c_int;
    pub fn exit(status: c_int) -> !;
    pub fn fflush(stream: *mut c_void) -> c_int;
    pub fn free(block: *mut c_void);
    pub fn getrusage(whose: c_int, usage: *mut c_void) -> c_int;
    pub fn malloc(size: usize) -> *mut c_void;
    pub fn mallopt(setting: c_int, value: c_int) -> c_int;
    pub fn on_exit(run: unsafe extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    pub fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub fn prctl(option: c_int, ...) -> c_int;
    pub fn recv(socket: c_int, buffer: *mut c_void, size: usize, flags: c_int) -> isize;
    pub fn syscall(number: c_long, ...) -> c_long;
    pub fn unsetenv(name: *const c_char) -> c_int;
    pub fn waitpid(child: c_int, status: *mut c_int, options: c_int) -> c_int;
    pub fn write(file: c_int, buffer: *const c_void, size: usize) -> isize;
}

/// Zeroed memory that the program's allocator knows nothing of.
pub fn allocate(bytes: usize) -> Range<usize> {
    let (bytes, flags) = (bytes.next_multiple_of(PAGE), MAP_PRIVATE | MAP_ANONYMOUS);
    // SAFETY: the kernel picks an unused address.
    let start = unsafe {
        syscall(
            SYS_MMAP,
            0_usize,
            bytes,
            PROT_READ | PROT_WRITE,
            flags,
            -1,
            0_usize,
        )
    };
    match usize::try_from(start) {
        Ok(start) => start..start + bytes,
        Err(_) => crate::give_up(),
    }
}
