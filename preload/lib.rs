//! The library that keeps rustc warm. build.rs compiles it, and it is preloaded into an unchanged
//! rustc, where it takes the place of `main`. docs/warm-compiler.md explains the design.
//!
//! For each request it starts a child that shares its memory and runs the real `main`. When the child
//! has exited, it puts every byte of that memory back as it was. So each compile begins in the state
//! of a fresh process, but its pages are already mapped.
//!
//! It talks to clozebench over its stdin, which is a socket, in native 64-bit words:
//!
//! 1. It sends one word, to say that its memory has settled.
//! 2. It receives a count, and that many [`snapshot::Mapping`]s.
//! 3. For each request, it receives a length and that many bytes of arguments, each ended by a zero.
//!    It runs rustc, and sends the wait status and the microseconds of processor time that it and its
//!    children have used in all.

#![no_std]

mod files;
mod heap;
mod libc;
mod snapshot;

use core::ffi::{c_char, c_int, c_void};
use core::ptr::null_mut;

use libc::*;
use snapshot::{Mapping, Snapshot};

type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
type StartMain =
    unsafe extern "C" fn(Main, c_int, *mut *mut c_char, usize, usize, usize, usize) -> c_int;

const CHILD_STACK_BYTES: usize = 1 << 20;
const MOST_MAPPINGS: usize = 1024;
const MOST_ARGUMENT_BYTES: usize = 16 << 10;

static mut REAL_MAIN: Option<Main> = None;

/// What the child needs in order to start.
struct Launch {
    argc: c_int,
    argv: *mut *mut c_char,
    envp: *mut *mut c_char,
    null_device: c_int,
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    give_up()
}

/// clozebench then compiles afresh. rustc never exits with this code, so it passes for no answer.
fn give_up() -> ! {
    // SAFETY: the call takes no pointer.
    unsafe { _exit(125) }
}

/// Every executable calls this function of glibc with the address of its `main`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __libc_start_main(
    main: Main,
    argc: c_int,
    argv: *mut *mut c_char,
    init: usize,
    fini: usize,
    loader_fini: usize,
    stack_end: usize,
) -> c_int {
    // SAFETY: there is one thread, and glibc's function has this very signature.
    unsafe {
        REAL_MAIN = Some(main);
        let real: StartMain = core::mem::transmute(dlsym(RTLD_NEXT, c"__libc_start_main".as_ptr()));
        real(serve, argc, argv, init, fini, loader_fini, stack_end)
    }
}

unsafe extern "C" fn serve(argc: c_int, argv: *mut *mut c_char, envp: *mut *mut c_char) -> c_int {
    // SAFETY: there is one thread. It is suspended for as long as a child runs.
    unsafe {
        heap::prepare();
        // Neither `env!` nor the linker may see these.
        for variable in [c"LD_PRELOAD", c"MALLOC_CONF", c"_RJEM_MALLOC_CONF"] {
            unsetenv(variable.as_ptr());
        }
        on_exit(exit_at_once, null_mut());
        let null_device = open(c"/dev/null".as_ptr(), O_CLOEXEC);
        let mut launch = Launch {
            argc,
            argv,
            envp,
            null_device,
        };
        files::prepare();
        send(&[0]);
        let mut mappings = [Mapping::default(); MOST_MAPPINGS];
        let mut count = [0_usize];
        receive(&mut count);
        receive(&mut mappings[..count[0]]);
        let stack = allocate(CHILD_STACK_BYTES);
        let mut snapshot = Snapshot::take(&mappings[..count[0]], &[heap::spare(), files::table()]);
        snapshot.keep(stack.clone());
        // They lie on the main stack, which is no part of the snapshot.
        let mut arguments = [0_u8; MOST_ARGUMENT_BYTES];
        let places = core::slice::from_raw_parts_mut(argv, argc as usize);
        loop {
            receive(&mut count);
            receive(&mut arguments[..count[0]]);
            launch.argc = set_arguments(places, &mut arguments[..count[0]]);
            let flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
            let child = clone(
                run_main,
                stack.end as *mut c_void,
                flags,
                (&raw mut launch).cast(),
            );
            let mut status = 0;
            if child < 0 || waitpid(child, &mut status, 0) != child {
                give_up();
            }
            send(&[status as u64, microseconds_used()]);
            files::stop_learning(|file| snapshot.keep(file));
            snapshot.restore();
        }
    }
}

/// Rust's standard library has already noted where the list of arguments is. So rustc is started with
/// placeholders, which each request overwrites. Returns the new length of the list.
fn set_arguments(places: &mut [*mut c_char], arguments: &mut [u8]) -> c_int {
    places[1..].fill(null_mut());
    let mut count = 1;
    for argument in arguments.split_inclusive_mut(|byte| *byte == 0) {
        places[count] = argument.as_mut_ptr().cast();
        count += 1;
    }
    count as c_int
}

unsafe extern "C" fn run_main(launch: *mut c_void) -> c_int {
    // SAFETY: `serve` passes a live `Launch`, and sleeps until this process has exited.
    unsafe {
        let (launch, Some(main)) = (&*launch.cast::<Launch>(), REAL_MAIN) else {
            give_up()
        };
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(launch.null_device, 0);
        close(launch.null_device);
        exit(main(launch.argc, launch.argv, launch.envp))
    }
}

/// Skips the destructors of LLVM's globals, whose work the snapshot would undo.
unsafe extern "C" fn exit_at_once(status: c_int, _: *mut c_void) {
    // SAFETY: a null stream means all streams.
    unsafe {
        fflush(null_mut());
        _exit(status)
    }
}

fn microseconds_used() -> u64 {
    let of = |whose| {
        // `struct rusage` begins with the seconds and microseconds of user time, then of system time.
        let mut usage = [0_u64; 18];
        // SAFETY: the array has the size of that struct.
        unsafe { getrusage(whose, usage.as_mut_ptr().cast()) };
        (usage[0] + usage[2]) * 1_000_000 + usage[1] + usage[3]
    };
    of(RUSAGE_SELF) + of(RUSAGE_CHILDREN)
}

fn send(words: &[u64]) {
    // SAFETY: the pointer and the size are those of a live slice.
    if unsafe { write(0, words.as_ptr().cast(), size_of_val(words)) } < 0 {
        give_up();
    }
}

/// Fills `values`, which must be made of integers.
unsafe fn receive<T>(values: &mut [T]) {
    let size = size_of_val(values);
    // SAFETY: the pointer and the size are those of a live slice.
    if unsafe { recv(0, values.as_mut_ptr().cast(), size, MSG_WAITALL) } != size as isize {
        give_up();
    }
}
