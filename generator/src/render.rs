//! From a policy and its packs to the outputs that should exist.

mod checks;
pub mod context;
mod engine;
mod gather;
mod keys;
mod mirrors;
pub mod output;
mod read_back;
mod routing;
mod settings;

use std::path::PathBuf;

use indexmap::IndexMap;
use minijinja::{Value, context};

use self::context::Contexts;
use self::engine::{Engine, Spec};
use self::gather::Outputs;
use self::output::{Block, Desired, Output, WholeFile};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::parallel;
use crate::base::path::RelPath;
use crate::format::splice::block::Markers;
use crate::pack::{Each, Kind, Pack, template};
use crate::plan::lock::Lock;
use crate::policy::{Host, Policy, Role};

/// The JSON Schema of a policy, as `cargo xtask generate` derives it.
const SCHEMA: &str = include_str!("../../schemas/policy.schema.json");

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

impl Scope<'_> {
    fn is_project(self) -> bool {
        matches!(self, Scope::Project)
    }
}

/// The real file behind the path of one of a pack's outputs, if that is known.
pub type RealFile<'a> = &'a dyn Fn(&Pack, &RelPath) -> Option<PathBuf>;

/// The outputs, and what the packs had to say. Each has been parsed back if it has a format.
pub fn render(policy: &Policy, scope: Scope<'_>) -> Result<(Desired, Diagnostics)> {
    render_on_disk(policy, scope, &Lock::default(), &|_, _| None)
}

/// The same for a place that may have links and earlier outputs. A built-in pack's file that comes
/// out as `lock` has it was parsed back then, and is not parsed again.
pub fn render_on_disk(
    policy: &Policy,
    scope: Scope<'_>,
    lock: &Lock,
    real_file: RealFile<'_>,
) -> Result<(Desired, Diagnostics)> {
    // The packs beside the targets only have a say in the texts that they share with them.
    let (packs, is_target): (Vec<_>, &dyn Fn(&Pack) -> bool) = match scope {
        Scope::Project => (policy.packs.clone(), &|_| true),
        Scope::User(UserScope { host, beside, .. }) => {
            let is_installed =
                |other: &&Host| other.name == host.name || beside.iter().any(|own| own.name == other.name);
            let packs = policy.hosts.values().filter(is_installed).map(|host| host.pack.clone()).collect();
            (packs, &move |pack| pack.name == host.name)
        }
    };
    let environment = &template::environment(policy.language, &packs, policy.common.roles.len());
    let engines: Vec<_> = packs.iter().map(|pack| Engine { pack, environment }).collect();
    let targets: Vec<_> = engines.iter().filter(|engine| is_target(engine.pack)).collect();
    let renderer = Renderer { policy, scope, lock, contexts: Contexts::new(policy, scope, &engines)? };
    let mut problems = checks::run(policy, &targets, &renderer.contexts);
    problems.accept(&policy.allow);
    problems.stop_on_error()?;

    let mut outputs = Outputs { desired: Desired::new(), authors: Default::default(), problems };
    // Hosts that share a file and a shared template get one text, addressed to them all.
    let mut singles: IndexMap<_, Vec<(RelPath, Spec<'_>)>> = IndexMap::new();
    for spec in engines.iter().flat_map(|engine| engine.specs(scope)) {
        let (pack, output) = (spec.pack(), spec.output);
        if output.each == Some(Each::Role) {
            if is_target(pack) {
                outputs.add(pack, renderer.each_role(&spec));
            }
        } else if let Some(Some(path)) = outputs.problems.keep(renderer.path(&spec)) {
            let real = if output.kind == Kind::Block { real_file(pack, &path) } else { None };
            let home = if scope.is_project() { "" } else { &pack.name };
            let file = real.unwrap_or_else(|| [home, path.as_str()].iter().collect());
            let owner = pack.has_template(&output.template).then_some(&pack.name);
            singles.entry((file, &output.template, owner)).or_default().push((path, spec));
        }
    }
    // Contexts are made here, since one may wait for a conversion that itself needs the cores.
    let mut jobs = Vec::new();
    for readers in
        singles.into_values().filter(|readers| readers.iter().any(|(_, spec)| is_target(spec.pack())))
    {
        let packs: Vec<_> = readers.iter().map(|(_, spec)| spec.pack()).collect();
        jobs.push((renderer.contexts.of_packs(&packs), readers));
    }
    let rendered = parallel::map_of_size(policy.common.roles.len(), &jobs, |(values, readers)| {
        let (path, spec) = &readers[0];
        renderer.output(spec, path, values.clone(), None)
    });
    for ((_, readers), result) in jobs.iter().zip(rendered) {
        let Some((output, warning)) = outputs.problems.keep(result) else { continue };
        outputs.problems.0.extend(warning);
        for (path, spec) in readers.iter().filter(|(_, spec)| is_target(spec.pack())) {
            outputs.add(spec.pack(), Ok(vec![(path.clone(), output.clone())]));
        }
    }
    for Engine { pack, .. } in targets {
        let copies = mirrors::copies(policy, pack, scope, &mut outputs.problems);
        outputs.add(pack, copies);
        let mut rendered = jobs.iter().flat_map(|(_, readers)| readers).map(|(_, spec)| spec);
        if !rendered.any(|spec| spec.pack().name == pack.name && spec.output.settings) {
            outputs.problems.0.extend(unused_settings(policy, pack));
        }
    }
    let names_schema = policy.layers.top().text.lines().take(5).any(|line| line.trim_end() == SCHEMA_LINE);
    if names_schema && scope.is_project() {
        let path = RelPath::new(SCHEMA_LINE.rsplit('/').next().unwrap_or_default())?;
        outputs.desired.insert(path, Output::text(SCHEMA));
    }
    outputs.problems.accept(&policy.allow);
    outputs.problems.stop_on_error()?;
    Ok((outputs.desired, outputs.problems))
}

/// Warns of a host's settings, for a pack that has no file to put them in.
fn unused_settings(policy: &Policy, pack: &Pack) -> Option<Diagnostic> {
    let host = policy.hosts.get(&pack.name)?;
    let keys: Vec<_> =
        host.settings.iter().filter(|(_, value)| !value.is_null()).map(|(key, _)| key).collect();
    if keys.is_empty() {
        return None;
    }
    let message = format!("{} gets no settings file, so these settings have no effect", host.spec().title);
    let place = policy.layers.place(&["hosts", &host.name, "settings"]).key();
    Some(Diagnostic::warning(Code::UnusedEntry, message).at(place).help("remove them").about(keys))
}

/// The command-line arguments that run a role in a process of its own, if its host has a way.
pub fn arguments(policy: &Policy, host: &Host, role: &Role) -> Result<Option<Vec<String>>> {
    let Some(template) = &host.spec().args else { return Ok(None) };
    let environment = &template::environment(policy.language, &[], 0);
    let engines = [Engine { pack: &host.pack, environment }];
    let own = Contexts::new(policy, Scope::Project, &engines)?.of_pack(&host.pack);
    let text =
        engines[0].inline(template, &["host", "args"], context::with_role(&own, &context::role(role)))?;
    let not_a_list = |error| {
        Diagnostic::error(Code::BadPack, format!("`args` does not give a JSON list of strings: {error}"))
    };
    Ok(Some(
        serde_json::from_str(&text)
            .map_err(|error| not_a_list(error).at(host.pack.place(&["host", "args"])))?,
    ))
}

struct Renderer<'a> {
    policy: &'a Policy,
    scope: Scope<'a>,
    lock: &'a Lock,
    contexts: Contexts<'a>,
}

impl Renderer<'_> {
    /// The path of an output that is rendered once, if its `when` holds.
    fn path(&self, spec: &Spec<'_>) -> Result<Option<RelPath>> {
        spec.compile()?.path(&self.contexts.of_pack(spec.pack()))
    }

    fn each_role(&self, spec: &Spec<'_>) -> Result<Vec<(RelPath, Output)>> {
        let (compiled, own) = (spec.compile()?, self.contexts.of_pack(spec.pack()));
        let roles = self.contexts.roles_of(spec.pack(), spec.output.of.as_deref());
        let rendered = parallel::try_map(roles, |(role, value)| -> Result<_> {
            let values = context::with_role(&own, value);
            let Some(mut path) = compiled.path(&values)? else { return Ok(None) };
            if spec.is_role_file && self.scope.is_project() {
                path = role.path.clone().unwrap_or(path);
            }
            let (output, _) = self.output(spec, &path, values, Some(role))?;
            Ok(Some((path, output)))
        });
        Ok(rendered?.into_iter().flatten().collect())
    }

    /// The output, and a warning if settings were kept out of it.
    fn output(
        &self,
        spec: &Spec<'_>,
        path: &RelPath,
        mut values: Value,
        role: Option<&Role>,
    ) -> Result<(Output, Option<Diagnostic>)> {
        let mut text = spec.render(&values)?;
        if spec.output.budget.is_some_and(|budget| text.len() > budget) {
            values = context! { brief => true, ..values };
            text = spec.render(&values)?;
        }
        let (in_project, parse) = (self.scope.is_project(), || read_back::parse(spec, path, &text, &values));
        let mut warning = None;
        let output = match spec.output.kind {
            Kind::File => {
                let proved = spec.pack().is_builtin() && self.lock.has_file(path, text.as_bytes());
                let document = if proved { None } else { parse()? };
                if let Some((role, document)) = role.filter(|_| spec.is_role_file).zip(document) {
                    read_back::compare(spec, path, role, &document)?;
                }
                let no_link = spec.output.no_link && in_project;
                Output::File(WholeFile {
                    bytes: text.as_bytes().into(),
                    executable: None,
                    is_copy: false,
                    no_link,
                })
            }
            Kind::Block => {
                let mut block = block(path, text, spec.output.within.filter(|_| in_project))?;
                if let Some((file, key)) =
                    spec.output.within_key.as_ref().and_then(|setting| setting.split_once('#'))
                {
                    let file = RelPath::new(file).map_err(|problem| problem.at(spec.place("within_key")))?;
                    block.within_key = Some((file, key.split('.').map(str::to_owned).collect()));
                }
                Output::Block(block)
            }
            Kind::Keys => {
                let (keys, withheld) = keys::keys(self.policy, self.scope, spec, path, parse()?, &values)?;
                warning = withheld.warning(path, &spec.pack().name);
                Output::Keys(keys)
            }
        };
        Ok((output, warning))
    }
}

fn block(path: &RelPath, mut text: String, within: Option<usize>) -> Result<Block> {
    /// Room for the two marker lines.
    const MARKERS: usize = 64;
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if !Markers::of(path.as_str()).can_hold(&text) {
        return Err(Diagnostic::error(
            Code::BadMarkers,
            format!("the text for {path} has a `rolecast:begin` or `rolecast:end` line of its own"),
        )
        .help("indent that line by four spaces, or put it in backticks")
        .into());
    }
    if let Some(limit) = within.filter(|&limit| text.len() + MARKERS > limit) {
        return Err(Diagnostic::error(
            Code::PastLimit,
            format!("the block for {path} has {} bytes, and its host reads only {limit}", text.len()),
        )
        .help("add the target `base-md`, which moves the routing into a file of its own")
        .into());
    }
    Ok(Block { text, within, within_key: None })
}
