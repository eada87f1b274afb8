//! From a policy and its packs to the outputs that should exist.

mod checks;
mod commands;
pub mod context;
mod contexts;
mod engine;
mod gather;
pub mod guarded;
mod keys;
pub mod launch;
mod mirrors;
pub mod output;
mod read_back;
mod renderer;
mod routing;
mod rules;
mod settings;
mod singles;
mod standing;
mod undefined;

use std::path::PathBuf;
use std::sync::Arc;

use self::contexts::Contexts;
use self::engine::Engine;
use self::gather::Outputs;
use self::output::{Desired, Output};
use self::renderer::Renderer;
pub use self::rules::INDEXED_RULES;
use self::singles::Single;
pub use self::standing::{Arrange, Form, TextPlace};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::pack::{Each, Pack, template};
use crate::policy::{Host, Policy, Role};

/// The JSON Schema of a policy, as `cargo xtask generate` derives it.
const SCHEMA: &str = include_str!("../../schemas/policy.schema.json");

/// A policy that has [`SCHEMA_LINE`] near its top gets the schema in this file.
pub const SCHEMA_FILE: &str = "rolecast.schema.json";

/// The comment by which editors find a YAML file's schema.
pub const SCHEMA_LINE: &str = "# yaml-language-server: $schema=./rolecast.schema.json";

/// Where the outputs go.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// Beside the policy, for all targets.
    Project,
    /// In one host's user-wide folder.
    User(UserScope<'a>),
}

#[derive(Clone, Copy)]
pub struct UserScope<'a> {
    pub host: &'a Host,
    /// The hosts that are installed with it, and so may share an instruction file with it by a link.
    pub beside: &'a [&'a Host],
    pub flags: Flags,
}

/// What the user has allowed `install` to set for every project.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub set_main: bool,
    pub full_access: bool,
    pub all_settings: bool,
}

/// The real file behind the path of one of a pack's outputs, if that is known.
pub type RealFile<'a> = &'a dyn Fn(&Pack, &RelPath) -> Option<PathBuf>;

/// Whether these very bytes were last written to a path.
pub type WasWritten<'a> = &'a (dyn Fn(&RelPath, &[u8]) -> bool + Sync);

/// What a rendering needs to know of the place where its outputs go.
pub struct OnDisk<'a> {
    pub was_written: WasWritten<'a>,
    pub real_file: RealFile<'a>,
    pub arrange: Arrange<'a>,
}

impl OnDisk<'_> {
    /// Nothing is known, so each output stays at its pack's own path.
    pub const UNKNOWN: OnDisk<'static> =
        OnDisk { was_written: &|_, _| false, real_file: &|_, _| None, arrange: &|_, _| Ok(Vec::new()) };
}

/// The outputs, and what the packs had to say. Each has been parsed back if it has a format.
pub fn render(policy: &Policy, scope: Scope<'_>, disk: &OnDisk<'_>) -> Result<(Desired, Diagnostics)> {
    let OnDisk { was_written, real_file, arrange } = *disk;
    let packs = scope.packs(policy);
    let environment = &template::environment(policy.language, &packs, policy.common.roles.len());
    let engines: Vec<_> = packs.iter().map(|pack| Engine { pack, environment }).collect();
    let targets: Vec<_> = engines.iter().filter(|engine| scope.is_target(engine.pack)).collect();
    let renderer = Renderer { policy, scope, was_written, contexts: Contexts::new(policy, scope, &engines)? };

    let mut problems = checks::run(policy, &targets, &renderer.contexts);
    problems.accept(&policy.allow);
    problems.stop_on_error()?;

    let mut outputs = Outputs::new(problems);
    let specs: Vec<_> = engines.iter().flat_map(|engine| engine.output_specs(scope)).collect();
    let mut singles = Vec::new();
    for spec in &specs {
        match spec.output.each {
            None => {
                if let Some(Some(path)) = outputs.problems.keep(renderer.path(spec)) {
                    singles.push(Single { path, spec, reader: spec.pack(), additions: None });
                }
            }
            Some(_) if !scope.is_target(spec.pack()) => {}
            Some(Each::Role) => outputs.add_all(spec.pack(), renderer.each_role(spec)),
            Some(Each::Command) => outputs.add_all(spec.pack(), renderer.each_command(spec)),
            // Which of these are needed depends on who shares a standing text.
            Some(Each::Rule) => {}
        }
    }
    if !policy.has_standing_text() {
        singles.retain(|single| !single.spec.output.is_standing_text());
    }
    let (texts, singles): (Vec<_>, Vec<_>) =
        singles.into_iter().partition(|single| single.spec.output.is_standing_text());
    singles::add(&renderer, &singles, real_file, &mut outputs);

    for Engine { pack, .. } in targets {
        let copies = mirrors::copies(policy, pack, scope, &mut outputs.problems);
        outputs.add_all(pack, copies);
        if let Some(host) = policy.hosts.get(&pack.name) {
            renderer.note_lost_commands(host, &mut outputs.problems);
        }
        let takes_settings =
            |single: &Single<'_>| single.spec.pack().name == pack.name && single.spec.output.settings;
        if !singles.iter().any(takes_settings) {
            warn_of_unused_settings(policy, pack, &mut outputs.problems);
        }
    }
    outputs.problems.accept(&policy.allow);
    outputs.problems.stop_on_error()?;

    // The settings decide which files a host reads, so the standing texts come after them.
    let places = arrange(&mut outputs.desired, &standing::fixed_paths(&texts))?;
    let audiences = singles::add(&renderer, &standing::arranged(&texts, &places), real_file, &mut outputs);
    rules::add(&renderer, environment, &specs, &audiences, &mut outputs);

    let names_schema = policy.layers.top().text.lines().take(5).any(|line| line.trim_end() == SCHEMA_LINE);
    if names_schema && scope.is_project() && !policy.detached {
        outputs.desired.insert(RelPath::new(SCHEMA_FILE)?, Output::text(SCHEMA));
    }
    outputs.problems.accept(&policy.allow);
    outputs.problems.stop_on_error()?;
    Ok((outputs.desired, outputs.problems))
}

impl Scope<'_> {
    fn is_project(self) -> bool {
        matches!(self, Scope::Project)
    }

    /// The packs that have a say in the outputs.
    fn packs(self, policy: &Policy) -> Vec<Arc<Pack>> {
        let Scope::User(user) = self else { return policy.packs.clone() };
        let mut packs = Vec::new();
        for host in policy.hosts.values() {
            if host.name == user.host.name || user.beside.iter().any(|other| other.name == host.name) {
                packs.push(host.pack.clone());
            }
        }
        packs
    }

    /// Whether a pack's outputs are wanted. The others only have a say in texts that they share.
    fn is_target(self, pack: &Pack) -> bool {
        match self {
            Scope::Project => true,
            Scope::User(user) => user.host.name == pack.name,
        }
    }
}

/// For a pack that has no file to put its host's settings in.
fn warn_of_unused_settings(policy: &Policy, pack: &Pack, warnings: &mut Diagnostics) {
    let Some(host) = policy.hosts.get(&pack.name) else { return };
    let keys: Vec<_> = host.settings.keys().filter(|&key| !host.settings[key].is_null()).collect();
    if !keys.is_empty() {
        let message =
            format!("{} gets no settings file, so these settings have no effect", host.spec().title);
        let place = policy.layers.place(&["hosts", &host.name, "settings"]).key();
        warnings
            .push(Diagnostic::warning(Code::UnusedEntry, message).at(place).help("remove them").about(keys));
    }
}

/// The command-line arguments that run a role in a process of its own, if its host has a way.
pub fn arguments(policy: &Policy, host: &Host, role: &Role) -> Result<Option<Vec<String>>> {
    let Some(template) = &host.spec().args else { return Ok(None) };
    let environment = &template::environment(policy.language, &[], 0);
    let engines = [Engine { pack: &host.pack, environment }];
    let values = Contexts::new(policy, Scope::Project, &engines)?.of_pack(&host.pack);
    let values = contexts::with_role(&values, &contexts::role(role));
    let text = engines[0].inline(template, &["host", "args"], values)?;
    match serde_json::from_str(&text) {
        Ok(arguments) => Ok(Some(arguments)),
        Err(error) => {
            let message = format!("`args` does not give a JSON list of strings: {error}");
            Err(Diagnostic::error(Code::BadPack, message).at(host.pack.place(&["host", "args"])).into())
        }
    }
}
