fn main() -> std::process::ExitCode {
    // candle can be configured only through the environment, which the library must not change for
    // a program that links it. Without these, candle adds a thread for each core that spins between
    // operations, beyond `--jobs`, and counts the cores again for each matrix product.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    for (variable, value) in [("CANDLE_NUM_THREADS", 1), ("RAYON_NUM_THREADS", cores)] {
        if std::env::var_os(variable).is_none() {
            // SAFETY: no other thread has started yet.
            unsafe { std::env::set_var(variable, value.to_string()) };
        }
    }
    clozebench::main()
}
