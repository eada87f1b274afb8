//! `rolecast audit`

use super::{Exit, Session};
use crate::diagnostic::{Diagnostic, Result};

#[derive(clap::Args)]
pub struct Args {}

pub(super) fn run(_: &Args, _: &Session) -> Result<Exit> {
    Err(Diagnostic::error("`audit` is not built yet").into())
}
