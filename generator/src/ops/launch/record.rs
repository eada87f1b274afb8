//! `.rolecast/launches.jsonl`: the models and efforts that each launch gave to children.
//!
//! A host's log does not say how it was started, and a profile may be edited or gone by the time of an audit.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::path::STATE;
use crate::ops::goal::ledger_folder;
use crate::policy::{Host, Policy};
use crate::render::context::ModelAndEffort;
use crate::render::launch::Changes;
use crate::system::sessions::append_lines;

const FILE_NAME: &str = "launches.jsonl";
const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
pub struct LaunchRecord {
    version: u32,
    pub time: Timestamp,
    /// The host's name in the policy.
    pub host: String,
    /// As the ledger has it.
    pub profile: String,
    /// By id, the roles that were replaced.
    pub roles: BTreeMap<String, ModelAndEffort>,
    /// For a child without a role.
    pub unnamed: ModelAndEffort,
}

impl LaunchRecord {
    /// `None` for a launch of the policy as it is committed.
    pub(super) fn of(policy: &Policy, host: &Host, changes: &Changes) -> Option<LaunchRecord> {
        let mut roles = BTreeMap::new();
        for role in &changes.roles {
            roles.insert(role.id.clone(), ModelAndEffort::from(&host.team.roles[&role.id].choice));
        }
        Some(LaunchRecord {
            version: VERSION,
            time: Timestamp::now(),
            host: host.name.clone(),
            profile: policy.variant.label()?.to_owned(),
            roles,
            unnamed: ModelAndEffort::from(&host.team.unnamed),
        })
    }

    pub(super) fn append(&self, project_folder: &Path) -> io::Result<()> {
        let mut line = serde_json::to_vec(self)?;
        line.push(b'\n');
        append_lines(&ledger_folder(project_folder), FILE_NAME, &line)
    }

    /// A project's launches. One that cannot be read is left out, and its models then show as drift.
    pub fn read_all(project_folder: &Path) -> Vec<LaunchRecord> {
        let bytes = fs::read(ledger_folder(project_folder).join(STATE).join(FILE_NAME)).unwrap_or_default();
        let mut records = Vec::new();
        for line in bytes.split(|&byte| byte == b'\n') {
            if let Ok(record @ LaunchRecord { version: VERSION, .. }) = serde_json::from_slice(line) {
                records.push(record);
            }
        }
        records
    }
}
