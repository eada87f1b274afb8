//! From a policy and its packs to the outputs that should exist.

mod checks;
pub mod context;
mod engine;
mod gather;
mod keys;
mod read_back;
mod routing;

use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::{Value, context};

use self::context::Contexts;
use self::engine::{Engine, Spec};
use self::gather::Outputs;
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::lock::Lock;
use crate::merge::block::Markers;
use crate::output::{Block, Desired, Output, WholeFile};
use crate::pack::{Each, Kind, Pack};
use crate::path::{self, RelPath};
use crate::policy::{Host, Policy, Role};
use crate::{parallel, template};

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
    User { host: &'a Host, set_main: bool, full_access: bool },
}

impl Scope<'_> {
    fn is_project(self) -> bool {
        matches!(self, Scope::Project)
    }
}

/// The outputs, and what the packs had to say. Each has been parsed back if it has a format.
pub fn render(policy: &Policy, scope: Scope<'_>) -> Result<(Desired, Diagnostics)> {
    render_again(policy, scope, &Lock::default())
}

/// The same where some outputs were written before. A built-in pack's file that comes out as `lock`
/// has it was parsed back then, and is not parsed again.
pub fn render_again(policy: &Policy, scope: Scope<'_>, lock: &Lock) -> Result<(Desired, Diagnostics)> {
    let packs = match scope {
        Scope::Project => policy.packs.as_slice(),
        Scope::User { host, .. } => std::slice::from_ref(&host.pack),
    };
    let environment = &template::environment(policy.language, packs, policy.common.roles.len());
    let engines: Vec<_> = packs.iter().map(|pack| Engine { pack, environment }).collect();
    let renderer = Renderer { policy, scope, lock, contexts: Contexts::new(policy, scope, &engines)? };
    let mut problems = checks::run(policy, &engines, &renderer.contexts);
    problems.stop_on_error()?;

    let mut outputs = Outputs { desired: Desired::new(), authors: Default::default(), problems };
    let mut singles: IndexMap<_, Vec<Spec<'_>>> = IndexMap::new();
    for spec in engines.iter().flat_map(|engine| engine.specs(scope)) {
        if spec.output.each == Some(Each::Role) {
            outputs.add(spec.pack(), renderer.each_role(&spec));
        } else if let Some(Some(path)) = outputs.problems.keep(renderer.path(&spec)) {
            // Hosts that share a file and a shared template get one text, addressed to them all.
            let template = &spec.output.template;
            let owner = spec.pack().templates.contains_key(template).then_some(&spec.pack().name);
            singles.entry((path, template, owner)).or_default().push(spec);
        }
    }
    // Contexts are made here, since one may wait for a conversion that itself needs the cores.
    let with_context = |((path, ..), mut specs): ((RelPath, _, _), Vec<_>)| {
        let values = renderer.contexts.of_packs(&specs.iter().map(Spec::pack).collect::<Vec<_>>());
        (path, specs.swap_remove(0), values)
    };
    let singles: Vec<_> = singles.into_iter().map(with_context).collect();
    let rendered = parallel::map_of_size(policy.common.roles.len(), &singles, |(path, spec, values)| {
        (
            spec.pack(),
            renderer.output(spec, path, values.clone(), None).map(|output| vec![(path.clone(), output)]),
        )
    });
    rendered.into_iter().for_each(|(pack, output)| outputs.add(pack, output));
    packs.iter().for_each(|pack| outputs.add(pack, mirrors(policy, pack, scope)));
    let names_schema = policy.layers.top().text.lines().take(5).any(|line| line.trim_end() == SCHEMA_LINE);
    if names_schema && scope.is_project() {
        let path = RelPath::new(SCHEMA_LINE.rsplit('/').next().unwrap_or_default())?;
        outputs.desired.insert(path, Output::text(SCHEMA));
    }
    outputs.problems.stop_on_error()?;
    Ok((outputs.desired, outputs.problems))
}

/// The command-line arguments that run a role in a process of its own, if its host has a way.
pub fn arguments(policy: &Policy, host: &Host, role: &Role) -> Result<Option<Vec<String>>> {
    let Some(template) = &host.facts().args else { return Ok(None) };
    let environment = &template::environment(policy.language, &[], 0);
    let engines = [Engine { pack: &host.pack, environment }];
    let own = Contexts::new(policy, Scope::Project, &engines)?.of_pack(&host.pack);
    let text =
        engines[0].inline(template, &["host", "args"], context::with_role(&own, &context::role(role)))?;
    let not_a_list =
        |error| Diagnostic::error(format!("`args` does not give a JSON list of strings: {error}"));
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
            let output = self.output(spec, &path, values, Some(role))?;
            Ok(Some((path, output)))
        });
        Ok(rendered?.into_iter().flatten().collect())
    }

    fn output(
        &self,
        spec: &Spec<'_>,
        path: &RelPath,
        mut values: Value,
        role: Option<&Role>,
    ) -> Result<Output> {
        let mut text = spec.render(&values)?;
        if spec.output.budget.is_some_and(|budget| text.len() > budget) {
            values = context! { brief => true, ..values };
            text = spec.render(&values)?;
        }
        let (in_project, parse) = (self.scope.is_project(), || read_back::parse(spec, path, &text, &values));
        Ok(match spec.output.kind {
            Kind::File => {
                let proved = spec.pack().is_builtin() && self.lock.has_file(path, text.as_bytes());
                let document = if proved { None } else { parse()? };
                if let Some((role, document)) = role.filter(|_| spec.is_role_file).zip(document) {
                    read_back::compare(spec, path, role, &document)?;
                }
                let no_link = spec.output.no_link && in_project;
                Output::File(WholeFile { bytes: text.as_bytes().into(), executable: None, no_link })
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
            Kind::Keys => Output::Keys(keys::keys(self.policy, spec, path, parse()?, &values)?),
        })
    }
}

fn block(path: &RelPath, mut text: String, within: Option<usize>) -> Result<Block> {
    /// Room for the two marker lines.
    const MARKERS: usize = 64;
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if !Markers::of(path.as_str()).can_hold(&text) {
        return Err(Diagnostic::error(format!(
            "the text for {path} has a `rolecast:begin` or `rolecast:end` line of its own"
        ))
        .help("indent that line by four spaces, or put it in backticks")
        .into());
    }
    if let Some(limit) = within.filter(|&limit| text.len() + MARKERS > limit) {
        return Err(Diagnostic::error(format!(
            "the block for {path} has {} bytes, and its host reads only {limit}",
            text.len()
        ))
        .help("add the target `base-md`, which moves the routing into a file of its own")
        .into());
    }
    Ok(Block { text, within, within_key: None })
}

fn mirrors(policy: &Policy, pack: &Pack, scope: Scope<'_>) -> Result<Vec<(RelPath, Output)>> {
    let mut copies = Vec::new();
    for mirror in &policy.mirrors {
        let places = pack.manifest.host.as_ref().and_then(|host| host.mirrors.get(&mirror.kind));
        let in_project = scope.is_project();
        let Some(place) =
            places.and_then(|places| if in_project { &places.path } else { &places.user }.as_ref())
        else {
            continue;
        };
        for (name, folder) in mirror.folders(&pack.name) {
            let destination = format!("{place}/{name}");
            // The originals may live in one host's own place.
            if in_project && path::beside("", &destination) == folder.path {
                continue;
            }
            for file in &folder.files {
                let copy = WholeFile {
                    bytes: Arc::clone(&file.bytes),
                    executable: Some(file.executable),
                    no_link: false,
                };
                copies.push((RelPath::new(&format!("{destination}/{}", file.path))?, Output::File(copy)));
            }
        }
    }
    Ok(copies)
}
