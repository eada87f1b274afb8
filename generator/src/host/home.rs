//! Where each host keeps its user-wide files.

use std::env;
use std::path::PathBuf;

use crate::pack::{Home, HostSpec};

/// The host's user-wide folder, which need not exist. `None` if the pack names none, or the user
/// has no home.
pub fn host_home(spec: &HostSpec) -> Option<PathBuf> {
    first_place(spec.home.as_ref()?, &[])
}

/// The same, but never one of the folders that beat a project's.
pub fn weakest_home(spec: &HostSpec) -> Option<PathBuf> {
    let home = spec.home.as_ref()?;
    first_place(home, &home.stronger)
}

fn first_place(home: &Home, passed_over: &[String]) -> Option<PathBuf> {
    for place in home.env.iter().filter(|place| !passed_over.contains(place)) {
        if let Some(folder) = by_variable(place) {
            return Some(folder);
        }
    }
    Some(env::home_dir()?.join(&home.default))
}

/// A place such as `$NAME/below`, or `None` if the variable is not set.
pub fn by_variable(place: &str) -> Option<PathBuf> {
    let mut parts = place.split('/').filter(|part| !part.is_empty());
    let value = env::var_os(parts.next()?.trim_start_matches('$'))?;
    if value.is_empty() {
        return None;
    }
    let mut path = PathBuf::from(value);
    path.extend(parts);
    Some(path)
}
