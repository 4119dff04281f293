//! Questions put to a scan. Every output draws on these; none walks the graph itself.

mod concerns;
mod lookup;
mod merge;
mod search;
mod trace;

pub use lookup::{NotFound, find, not_found, spelling};
pub use merge::dataset_hops;
pub use trace::{Direction, Limits, Step, Stop, StopReason, Trace, trace};
