//! The `ctxlint` binary.

mod cli;

fn main() -> std::process::ExitCode {
    cli::run()
}

/// Short records, as in transcripts, are read about a tenth faster than with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
