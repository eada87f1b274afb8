//! Finds what an audit reads outside the project: the folders of logs, and a user-wide policy.

use std::path::{Path, PathBuf};

use super::hosts::{drivers_with_logs, is_driven_by, policy_host};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::host::drivers::Driver;
use crate::host::home::host_home;
use crate::ops::install;
use crate::pack::HostSpec;
use crate::policy::Policy;
use crate::system::{checkouts, is_repository};

/// A project's folder in each checkout of its repository.
pub(super) fn in_each_checkout(folder: &Path) -> Vec<PathBuf> {
    if let Some(root) = folder.ancestors().find(|ancestor| is_repository(ancestor))
        && let Ok(below) = folder.strip_prefix(root)
    {
        return checkouts(root).iter().map(|checkout| checkout.join(below)).collect();
    }
    vec![folder.to_owned()]
}

/// The folders that the user named, each of which must exist.
pub(super) fn named_folders(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    for folder in folders {
        if let Err(error) = folder.metadata() {
            return Err(Diagnostic::io("read", folder.display(), &error).into());
        }
    }
    Ok(folders.to_vec())
}

/// The folders of logs that exist in the hosts' homes.
pub(super) fn folders_in_homes(policy: Option<&Policy>) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for driver in drivers_with_logs() {
        folders.extend(folders_of_driver(driver, policy));
    }
    folders.retain(|folder| folder.exists());
    folders
}

/// The policy's own pack says where the logs are. If it does not, the built-in pack does.
fn folders_of_driver(driver: &Driver, policy: Option<&Policy>) -> Vec<PathBuf> {
    if let Some(policy) = policy
        && let Some(host) = policy_host(policy, driver)
    {
        let folders = log_folders(host.spec());
        if !folders.is_empty() {
            return folders;
        }
    }
    driver.pack().spec().map(log_folders).unwrap_or_default()
}

fn log_folders(spec: &HostSpec) -> Vec<PathBuf> {
    let Some(home) = host_home(spec) else {
        return Vec::new();
    };
    spec.logs.iter().map(|folder| home.join(folder)).collect()
}

/// The policy that is installed user-wide. If the hosts have different ones, it is the first host's,
/// and it is left with only the hosts that have that same one.
pub fn installed_policy() -> Result<Option<Policy>> {
    let homes = install::builtin_homes()?;
    let mut first_policy: Option<Policy> = None;
    let mut drivers_with_it = Vec::new();
    for driver in drivers_with_logs() {
        let Some(home) = homes.iter().find(|home| home.host == driver.name) else { continue };
        let Some(request) = &home.request else { continue };
        let policy = request.reload()?.policy;
        match &first_policy {
            Some(first) if first.layers.top().text != policy.layers.top().text => continue,
            Some(first) if first.variant != policy.variant => continue,
            Some(_) => {}
            None => first_policy = Some(policy),
        }
        drivers_with_it.push(driver);
    }
    if let Some(policy) = &mut first_policy {
        policy.hosts.retain(|_, host| drivers_with_it.iter().any(|driver| is_driven_by(host, driver)));
    }
    Ok(first_policy)
}
