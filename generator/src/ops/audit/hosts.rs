//! The hosts whose logs can be read, and which of a policy's hosts each one is.

use crate::host::drivers::{DRIVERS, Driver};
use crate::policy::{Host, Policy};

pub fn drivers_with_logs() -> impl Iterator<Item = &'static Driver> {
    DRIVERS.iter().filter(|driver| driver.logs.is_some())
}

/// The names of those hosts in prose.
pub(super) fn titles() -> Vec<String> {
    let mut titles = Vec::new();
    for driver in drivers_with_logs() {
        if let Some(spec) = driver.pack().spec() {
            titles.push(spec.title.clone());
        }
    }
    titles
}

/// Whether a host's pack names this driver.
pub(super) fn is_driven_by(host: &Host, driver: &Driver) -> bool {
    host.spec().driver.as_deref() == Some(driver.name)
}

/// The host of the policy that a driver's logs are judged as. A log does not say which pack its agents
/// came from. So among several, one that gets files comes first, then the one with the driver's own
/// name, and then the first in the policy.
pub fn policy_host<'a>(policy: &'a Policy, driver: &Driver) -> Option<&'a Host> {
    let candidates = policy.hosts.values().filter(|host| is_driven_by(host, driver));
    candidates.min_by_key(|host| (!host.rendered, host.name != driver.name))
}
