//! Results to stdout, remarks to stderr, and files written whole.

use std::io::{self, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};

use super::Failure;
use crate::render::printable;

/// A reader that has gone away, as `head` does, is no error.
pub fn print(text: &str) -> Result<(), Failure> {
    write_results(&mut io::stdout().lock(), text)
}

/// Like `print`, with headings and warnings in colour on a terminal.
pub fn print_styled(text: &str) -> Result<(), Failure> {
    let styled = |line: &str| {
        let style = style_of(line);
        format!("{style}{line}{style:#}\n")
    };
    write_results(&mut anstream::stdout().lock(), &text.lines().map(styled).collect::<String>())
}

fn write_results(stream: &mut impl Write, text: &str) -> Result<(), Failure> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the results: {error}"))
        }
        _ => Ok(()),
    }
}

fn style_of(line: &str) -> Style {
    let body = line.trim_start();
    match body.chars().next() {
        Some('⚠') => AnsiColor::Yellow.on_default(),
        Some('✓') => AnsiColor::Green.on_default(),
        Some('0'..='9') if body.contains(" [") => AnsiColor::Cyan.on_default(),
        Some('A'..='Z') if body.len() == line.len() => Style::new().bold(),
        _ => Style::new(),
    }
}

pub fn note(message: &str) {
    remark(Style::new(), "", message);
}

pub fn warning(message: &str) {
    remark(AnsiColor::Yellow.on_default().bold(), "warning: ", message);
}

pub fn error(message: &str) {
    remark(AnsiColor::Red.on_default().bold(), "error: ", message);
}

fn remark(style: Style, label: &str, message: &str) {
    // With stderr closed there is nobody left to tell.
    _ = writeln!(anstream::stderr(), "{style}{label}{style:#}{}", printable(message));
}

/// Replaces the file in one step, so that it is never seen half written.
pub fn write_whole(path: &Path, content: &str) -> io::Result<()> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    // The library's errors name the temporary file, which would only confuse.
    let mut file = builder
        .prefix(".lineage")
        .tempfile_in(folder)
        .map_err(|error| io::Error::from(error.kind()))?;
    file.write_all(content.as_bytes())?;
    if let Ok(existing) = path.metadata() {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
