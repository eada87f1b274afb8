//! Where each host keeps its user-wide files.

use std::env;
use std::path::PathBuf;

use crate::pack::HostSpec;

/// The host's user-wide folder, which need not exist. `None` if the pack names none, or the user
/// has no home.
pub fn host_home(facts: &HostSpec) -> Option<PathBuf> {
    let home = facts.home.as_ref()?;
    let from_variable = |place: &String| {
        let (variable, below) = place.split_once('/').unwrap_or((place, ""));
        let mut folder =
            PathBuf::from(env::var_os(variable.trim_start_matches('$')).filter(|value| !value.is_empty())?);
        folder.extend(below.split('/').filter(|part| !part.is_empty()));
        Some(folder)
    };
    home.env.iter().find_map(from_variable).or_else(|| Some(env::home_dir()?.join(&home.default)))
}
