//! What Claude Code's probe cannot say as data.

mod doctor;
mod settings;
mod variables;

use serde_json::{Map, Value, json};

use self::variables::Variable;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::host::probe::ProbeDriver;
use crate::host::probe::catalogue::{Catalogue, Coverage};
use crate::host::probe::finding::HostFinding;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{FileKind, HostFile, Setup};
use crate::host::view;
use crate::system::process::ProcessOutput;

pub struct Claude;

/// Each of these sends the requests to a provider that the stand-in cannot replace.
const PROVIDER_SWITCHES: [&str; 4] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
];

impl ProbeDriver for Claude {
    fn preflight(&self, setup: &mut Setup<'_>, scratch: &Scratch<'_>) -> Result<Vec<HostFinding>> {
        // This comes first, so that the other checks see only the files that the host loads.
        let mut findings = doctor::remove_dropped_settings(setup, scratch)?;
        findings.extend(variables::overrides(setup));
        findings.extend(settings::findings(setup));
        Ok(findings)
    }

    fn refusal(&self, setup: &Setup<'_>) -> Option<Diagnostic> {
        let switch = PROVIDER_SWITCHES.iter().find_map(|name| Variable::switched_on(setup, name))?;
        let message =
            format!("{switch} would send Claude Code's requests past the stand-in, to another provider");
        let help =
            "unset it to prove the roles as Anthropic's API gets them; `--no-run` makes the other checks";
        Some(Diagnostic::error(Code::UnsafeProbe, message).help(help))
    }

    /// An exclusion that matches a real file may not match its copy, which has another path. One that
    /// does is added.
    fn adjust_settings(&self, setup: &Setup<'_>, _file: &HostFile, keys: &mut Map<String, Value>) {
        let Some(Value::Array(exclusions)) = keys.get_mut("claudeMdExcludes") else { return };
        let globs = exclusions.clone();
        for file in setup.files_of(FileKind::Instructions) {
            if globs.iter().filter_map(Value::as_str).any(|glob| view::glob_matches(glob, &file.path)) {
                exclusions.push(format!("**/{}", Scratch::path_below_root(setup, file)).into());
            }
        }
    }

    /// Claude Code has no list to ask for, but in a session it names each id that it does not know.
    fn catalogue(
        &self,
        setup: &Setup<'_>,
        _scratch: &Scratch<'_>,
        session: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        let mut known_ids = Vec::new();
        for ids_by_host in setup.subject.policy.tiers.values() {
            let Some(id) = ids_by_host.get(&setup.subject.host.name) else { continue };
            let complaint = format!("unrecognized_model] {{\"model\":{}", json!(id));
            if !session.stderr.contains(&complaint) {
                known_ids.push(id.as_str());
            }
        }
        // A gateway has ids of its own.
        let coverage = match Variable::find(setup, "ANTHROPIC_BASE_URL") {
            Some(_) => Coverage::Partial,
            None => Coverage::Complete,
        };
        Ok(Some(Catalogue::of_ids(&known_ids, coverage)))
    }
}
