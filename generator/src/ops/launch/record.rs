//! `.rolecast/launches.jsonl`: what each launch gave to children, and in which sessions the guard saw a profile.
//!
//! A host's log does not say how it was started, and a profile may be edited or gone by the time of an audit.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::path::STATE;
use crate::host::drivers::Driver;
use crate::ops::goal::ledger_folder;
use crate::policy::{Host, Policy};
use crate::render::context::ModelAndEffort;
use crate::render::launch::Changes;
use crate::system::sessions::append_lines;

const FILE_NAME: &str = "launches.jsonl";
const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
pub struct Record {
    version: u32,
    pub time: Timestamp,
    /// The name of the host's driver, as its logs and the ledger have it.
    pub host: String,
    /// As the ledger has it.
    pub profile: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Launch(Given),
    /// A child began or ended in the session with this id.
    Session(String),
}

/// What a launch gave to children.
#[derive(Deserialize, Serialize)]
pub struct Given {
    /// By id, the roles that were replaced.
    pub roles: BTreeMap<String, ModelAndEffort>,
    /// For a child without a role.
    pub unnamed: ModelAndEffort,
}

impl Record {
    pub fn now(host: &str, profile: &str, event: Event) -> Record {
        let (host, profile) = (host.to_owned(), profile.to_owned());
        Record { version: VERSION, time: Timestamp::now(), host, profile, event }
    }

    /// It is `None` for the policy as it is committed, and for a host whose logs no audit reads.
    pub(super) fn of_launch(policy: &Policy, host: &Host, changes: &Changes) -> Option<Record> {
        let mut roles = BTreeMap::new();
        for role in &changes.roles {
            roles.insert(role.id.clone(), ModelAndEffort::from(&host.team.roles[&role.id].choice));
        }
        let given = Given { roles, unnamed: ModelAndEffort::from(&host.team.unnamed) };
        Some(Record::now(Driver::of(host.spec())?.name, policy.variant.label()?, Event::Launch(given)))
    }

    pub fn append(&self, project_folder: &Path) -> io::Result<()> {
        let mut line = serde_json::to_vec(self)?;
        line.push(b'\n');
        append_lines(&ledger_folder(project_folder), FILE_NAME, &line)
    }

    /// A project's records. One that cannot be read is left out, and its models then show as drift.
    pub fn read_all(project_folder: &Path) -> Vec<Record> {
        let bytes = fs::read(ledger_folder(project_folder).join(STATE).join(FILE_NAME)).unwrap_or_default();
        let mut records = Vec::new();
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            if let Ok(record @ Record { version: VERSION, .. }) = serde_json::from_str(line)
                && !record.has_control_character()
            {
                records.push(record);
            }
        }
        records
    }

    /// A report shows these names, and a terminal would obey such a character.
    fn has_control_character(&self) -> bool {
        let mut shown = vec![&self.profile];
        if let Event::Launch(given) = &self.event {
            for choice in given.roles.values().chain([&given.unnamed]) {
                shown.extend(choice.model.iter().chain(&choice.effort));
            }
        }
        shown.iter().any(|name| name.contains(char::is_control))
    }
}
