//! The command that starts a host on a variant of the policy, as its pack's `host.launch` says.

mod obstacles;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, Value, context};

use super::checks::PackCheck;
use super::context::{self, ModelAndEffort};
use super::contexts::Contexts;
use super::engine::Engine;
use super::output::Output;
use super::renderer::Renderer;
use super::{OnDisk, Scope};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::{Format, document};
use crate::pack::{Launch, template};
use crate::policy::{Host, Policy};

/// How a session is to differ from what the project's files give it.
#[derive(Clone, Default)]
pub struct Changes {
    pub roles: Vec<RoleFile>,
    pub main: ModelAndEffort,
    /// For the children that bring no model or no effort of their own.
    pub defaults: ModelAndEffort,
}

/// A role's file as `generate` would write it.
#[derive(Clone)]
pub struct RoleFile {
    pub id: String,
    pub path: RelPath,
    pub text: String,
}

/// What a launch depends on beside the policy.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    /// Where the command's files will be.
    pub folder: &'a Path,
    /// The user's own arguments.
    pub args: &'a [String],
    /// Whether the host trusts the project, if that can be told.
    pub trusted: Option<bool>,
}

/// All that goes between the program's name and the user's own arguments.
#[derive(Default)]
pub struct Command {
    pub args: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// By name. A name is a hash of the text, so that no launch changes another's file.
    pub files: BTreeMap<String, String>,
    pub warnings: Diagnostics,
}

type SharedFiles = Arc<Mutex<BTreeMap<String, String>>>;

/// The files of a host's roles, with what its pack's checks say of the policy.
pub fn role_files(policy: &Policy, host: &Host) -> Result<(Vec<RoleFile>, Diagnostics)> {
    let environment = &environment(policy, host);
    let engines = [Engine { pack: &host.pack, environment }];
    let contexts = Contexts::new(policy, Scope::Project, &engines)?;

    // The main agent's model and effort go into no settings file, which may take fewer of them.
    let values = contexts.of_pack(&host.pack);
    let main = context! { pin => false, ..values.get_attr("main").unwrap_or_default() };
    let values = context! { main, ..values };
    let mut problems = Diagnostics::default();
    for check in PackCheck::all(policy, &engines[0], &host.pack.manifest.checks, &["checks"]) {
        let roles = contexts.roles_of(&host.pack, check.of());
        problems.0.extend(check.run(&values, roles)?);
    }
    problems.accept(&policy.allow);
    problems.stop_on_error()?;

    let was_written = OnDisk::UNKNOWN.was_written;
    let renderer = Renderer { policy, scope: Scope::Project, was_written, contexts };
    let mut files = Vec::new();
    for spec in engines[0].output_specs(Scope::Project).iter().filter(|spec| spec.is_role_file) {
        for (path, output) in renderer.each_role(spec)? {
            if let Output::File(file) = output
                && let Some(index) = file.role
            {
                let (_, role) = index.find(policy);
                let text = String::from_utf8_lossy(&file.bytes).into_owned();
                files.push(RoleFile { id: role.id.clone(), path, text });
            }
        }
    }
    Ok((files, problems))
}

/// Fails if one of the pack's checks does, or if the arguments cannot be passed.
pub fn command(
    policy: &Policy,
    host: &Host,
    launch: &Launch,
    changes: &Changes,
    circumstances: Circumstances<'_>,
) -> Result<Command> {
    let files = SharedFiles::default();
    let mut environment = environment(policy, host);
    add_file_function(&mut environment, circumstances.folder, &files);
    let engines = [Engine { pack: &host.pack, environment: &environment }];
    let engine = &engines[0];
    let contexts = Contexts::new(policy, Scope::Project, &engines)?;
    let launch_value = Serde(launch_values(host, changes, circumstances)?);
    let values = context! { launch => launch_value, ..contexts.of_pack(&host.pack) };

    let replaced_ids: HashSet<&String> = changes.roles.iter().map(|file| &file.id).collect();
    let mut replaced = contexts.roles_of(&host.pack, None).to_vec();
    replaced.retain(|(role, _)| replaced_ids.contains(&role.id));
    let mut warnings = Diagnostics::default();
    for check in PackCheck::all(policy, engine, &launch.checks, &["host", "launch", "checks"]) {
        warnings.0.extend(check.run(&values, &replaced)?);
    }
    warnings.accept(&policy.allow);
    warnings.stop_on_error()?;

    let mut command = fill(engine, launch, &values, &files)?;
    if obstacles::first(policy, host, changes, &command).is_some() {
        command = fill(engine, launch, &context! { brief => true, ..values }, &files)?;
    }
    match obstacles::first(policy, host, changes, &command) {
        Some(obstacle) => Err(obstacle.into()),
        None => Ok(Command { warnings, ..command }),
    }
}

fn environment(policy: &Policy, host: &Host) -> Environment<'static> {
    template::environment(policy.language, std::slice::from_ref(&host.pack), policy.common.roles.len())
}

fn add_file_function(environment: &mut Environment<'static>, folder: &Path, files: &SharedFiles) {
    const HASH_DIGITS: usize = 20;
    let (folder, files) = (folder.to_owned(), Arc::clone(files));
    environment.add_function("file", move |content: String, ending: String| {
        if !ending.chars().all(|c| c.is_ascii_alphanumeric() || c == '.') {
            return Err(Error::new(ErrorKind::InvalidOperation, "a file's ending is such as `.json`"));
        }
        let name = format!("{}{ending}", &text::sha256(&content)[..HASH_DIGITS]);
        let path = folder.join(&name).display().to_string();
        files.lock().unwrap_or_else(PoisonError::into_inner).insert(name, content);
        Ok(path)
    });
}

fn launch_values<'a>(
    host: &'a Host,
    changes: &'a Changes,
    circumstances: Circumstances<'a>,
) -> Result<context::Launch<'a>> {
    let stated_format = host.pack.role_file().and_then(|output| output.format);
    let mut roles = Vec::new();
    for RoleFile { id, path, text } in &changes.roles {
        let format = stated_format.unwrap_or_else(|| Format::of(path.as_str()));
        let parsed = document::parse(format, text).map_err(|malformed| malformed.in_file(path))?;
        let name = &host.team.roles[id].name;
        roles.push(context::LaunchedRole { id, name, text, keys: parsed.keys, body: parsed.body });
    }
    Ok(context::Launch {
        roles,
        main: &changes.main,
        defaults: &changes.defaults,
        args: circumstances.args,
        trusted: circumstances.trusted,
    })
}

fn fill(engine: &Engine<'_>, launch: &Launch, values: &Value, files: &SharedFiles) -> Result<Command> {
    let mut command = Command::default();
    if let Some(template) = &launch.args {
        let key = ["host", "launch", "args"];
        let list = engine.inline(template, &key, values.clone())?;
        command.args = parse_list(&list).ok_or_else(|| {
            let message = "`launch.args` does not give a JSON list of strings";
            Diagnostic::error(Code::BadPack, message).at(engine.pack.place(&key))
        })?;
    }
    for (name, template) in &launch.env {
        let value = engine.inline(template, &["host", "launch", "env", name], values.clone())?;
        if !value.trim().is_empty() {
            command.variables.push((name.clone(), value.trim().to_owned()));
        }
    }
    command.files = std::mem::take(&mut files.lock().unwrap_or_else(PoisonError::into_inner));
    Ok(command)
}

/// The reader of settings files takes a comma at the end, and only a map.
fn parse_list(list: &str) -> Option<Vec<String>> {
    let mut parsed = document::parse(Format::Jsonc, &format!("{{\"args\":{list}\n}}")).ok()?;
    serde_json::from_value(parsed.keys.shift_remove("args")?).ok()
}
