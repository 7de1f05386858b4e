use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match hopline::cli::run() {
        Ok(code) => code,
        Err(error) => {
            eprintln!("hopline: {}.", error.to_string().trim_end_matches('.'));
            ExitCode::FAILURE
        }
    }
}
