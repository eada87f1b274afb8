//! Arguments in, exit code out.

/// Loading and rendering make many small allocations, which this allocator does sooner than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    rolecast::main()
}
