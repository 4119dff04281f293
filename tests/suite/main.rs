//! The real binary, run on small repositories.

mod cases;
mod command_line;
mod crawl;
mod diagram;
mod encodings;
mod equivalence;
mod formats;
mod repository;
mod safety;
mod samples;
mod traces;
