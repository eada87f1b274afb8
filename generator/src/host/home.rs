//! Where each host keeps its user-wide files.

use std::env;
use std::path::PathBuf;

use crate::pack::HostSpec;

/// The host's user-wide folder, which need not exist. `None` if the pack names none, or the user
/// has no home.
pub fn host_home(spec: &HostSpec) -> Option<PathBuf> {
    let home = spec.home.as_ref()?;
    for place in &home.env {
        let mut parts = place.split('/').filter(|part| !part.is_empty());
        if let Some(variable) = parts.next()
            && let Some(value) = env::var_os(variable.trim_start_matches('$'))
            && !value.is_empty()
        {
            let mut folder = PathBuf::from(value);
            folder.extend(parts);
            return Some(folder);
        }
    }
    Some(env::home_dir()?.join(&home.default))
}
