fn main() -> std::process::ExitCode {
    lineage::run()
}
