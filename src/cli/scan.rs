//! `lineage scan`

use super::arguments::{Common, Format};
use super::workspace::Workspace;
use super::{Failure, Status, output};
use crate::render::{json, summary};

pub fn run(common: &Common) -> Result<Status, Failure> {
    let format = common.format_among("scan", &[Format::Text, Format::Json])?;
    let mut workspace = Workspace::open(common)?;
    workspace.leave_out_weak_hops();
    match format {
        Format::Json => output::print(&json::summary(&workspace.scan))?,
        _ => output::print_styled(&summary::summary(&workspace.context(), &workspace.scan))?,
    }
    Ok(workspace.status(Status::Success))
}
