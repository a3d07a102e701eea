//! The `hcatop` command.

fn main() -> std::process::ExitCode {
    hcatop::run()
}
