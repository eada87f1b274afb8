//! From a policy and its packs to the outputs that should exist.

mod checks;
pub mod context;
mod engine;
mod keys;
mod read_back;
mod routing;

use std::collections::HashMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::{Value, context};

use self::context::Contexts;
use self::engine::{Engine, Spec};
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::merge::block::Markers;
use crate::output::{Block, Desired, Output, WholeFile};
use crate::pack::{Each, Kind, Pack};
use crate::path::{self, RelPath};
use crate::policy::{Host, Policy, Role};
use crate::{lock, parallel};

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

/// The outputs, and what the packs had to say. Each has been parsed back if it has a format.
pub fn render(policy: &Policy, scope: Scope<'_>) -> Result<(Desired, Diagnostics)> {
    let packs = match scope {
        Scope::Project => policy.packs.as_slice(),
        Scope::User { host, .. } => std::slice::from_ref(&host.pack),
    };
    let engines: Vec<_> = packs.iter().map(|pack| Engine::new(policy, pack)).collect();
    let contexts = Contexts::new(policy, scope, &engines)?;
    let mut problems = Diagnostics::default();
    engines.iter().for_each(|engine| checks::run(policy, engine, &contexts, &mut problems));
    problems.stop_on_error()?;

    let mut outputs = Outputs::default();
    let mut singles: IndexMap<_, Vec<Spec<'_>>> = IndexMap::new();
    for spec in engines.iter().flat_map(|engine| engine.specs(scope)) {
        if spec.output.each == Some(Each::Role) {
            let rendered = problems.keep(each_role(policy, &spec, &contexts, scope));
            rendered
                .into_iter()
                .flatten()
                .for_each(|(path, output)| outputs.add(path, output, spec.pack(), &mut problems));
        } else if let Some(Some(path)) =
            problems.keep(spec.compile().and_then(|compiled| compiled.path(&contexts.of_pack(spec.pack()))))
        {
            // Hosts that share a file and a shared template get one text, addressed to them all.
            let template = &spec.output.template;
            let owner = spec.pack().templates.contains_key(template).then_some(&spec.pack().name);
            singles.entry((path, template, owner)).or_default().push(spec);
        }
    }
    for ((path, ..), specs) in singles {
        let packs: Vec<_> = specs.iter().map(Spec::pack).collect();
        let output = build(policy, &specs[0], &path, contexts.of_packs(&packs), None, scope);
        problems
            .keep(output)
            .into_iter()
            .for_each(|output| outputs.add(path.clone(), output, packs[0], &mut problems));
    }
    for pack in packs {
        let copies = problems.keep(mirrors(policy, pack, scope));
        copies
            .into_iter()
            .flatten()
            .for_each(|(path, output)| outputs.add(path, output, pack, &mut problems));
    }
    if matches!(scope, Scope::Project)
        && policy.layers.top().text.lines().take(5).any(|line| line.trim_end() == SCHEMA_LINE)
    {
        outputs
            .desired
            .insert(RelPath::new(SCHEMA_LINE.rsplit('/').next().unwrap_or_default())?, Output::text(SCHEMA));
    }
    problems.stop_on_error()?;
    Ok((outputs.desired, problems))
}

/// The command-line arguments that run a role in a process of its own, if its host has a way.
pub fn arguments(policy: &Policy, host: &Host, role: &Role) -> Result<Option<Vec<String>>> {
    let Some(template) = &host.facts().args else { return Ok(None) };
    let engines = [Engine::new(policy, &host.pack)];
    let own = Contexts::new(policy, Scope::Project, &engines)?.of_pack(&host.pack);
    let text =
        engines[0].inline(template, &["host", "args"], context! { role => context::role(role), ..own })?;
    let not_a_list =
        |error| Diagnostic::error(format!("`args` does not give a JSON list of strings: {error}"));
    Ok(Some(
        serde_json::from_str(&text)
            .map_err(|error| not_a_list(error).at(host.pack.place(&["host", "args"])))?,
    ))
}

fn each_role(
    policy: &Policy,
    spec: &Spec<'_>,
    contexts: &Contexts<'_>,
    scope: Scope<'_>,
) -> Result<Vec<(RelPath, Output)>> {
    let (compiled, own) = (spec.compile()?, contexts.of_pack(spec.pack()));
    let rendered =
        parallel::try_map(contexts.roles_of(spec.pack(), spec.output.of.as_deref()), |(role, value)| {
            let values = context! { role => value.clone(), ..own.clone() };
            let Some(mut path) = compiled.path(&values)? else { return Ok(None) };
            if spec.is_role_file && matches!(scope, Scope::Project) {
                path = role.path.clone().unwrap_or(path);
            }
            let output = build(policy, spec, &path, values, Some(role), scope)?;
            Ok::<_, Diagnostics>(Some((path, output)))
        });
    Ok(rendered?.into_iter().flatten().collect())
}

fn build(
    policy: &Policy,
    spec: &Spec<'_>,
    path: &RelPath,
    mut values: Value,
    role: Option<&Role>,
    scope: Scope<'_>,
) -> Result<Output> {
    let mut text = spec.render(&values)?;
    if spec.output.budget.is_some_and(|budget| text.len() > budget) {
        values = context! { brief => true, ..values };
        text = spec.render(&values)?;
    }
    let document = read_back::parse(spec, path, &text, &values)?;
    let in_project = matches!(scope, Scope::Project);
    Ok(match spec.output.kind {
        Kind::File => {
            if let Some(role) = role.filter(|_| spec.is_role_file) {
                read_back::compare(spec, path, role, document.as_ref())?;
            }
            Output::File(WholeFile {
                bytes: text.as_bytes().into(),
                executable: None,
                no_link: spec.output.no_link && in_project,
            })
        }
        Kind::Block => Output::Block(block(path, text, spec.output.within.filter(|_| in_project))?),
        Kind::Keys => Output::Keys(keys::keys(policy, spec, path, document, &values)?),
    })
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
    Ok(Block { text, within })
}

fn mirrors(policy: &Policy, pack: &Pack, scope: Scope<'_>) -> Result<Vec<(RelPath, Output)>> {
    let mut copies = Vec::new();
    for mirror in &policy.mirrors {
        let places = pack.manifest.host.as_ref().and_then(|host| host.mirrors.get(&mirror.kind));
        let in_project = matches!(scope, Scope::Project);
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

/// Gathers the packs' outputs into one for each path.
#[derive(Default)]
struct Outputs<'a> {
    desired: Desired,
    /// The first pack to name each path, by the path in lower case, as some file systems see it.
    authors: HashMap<String, &'a str>,
}

impl<'a> Outputs<'a> {
    fn add(&mut self, path: RelPath, output: Output, pack: &'a Pack, problems: &mut Diagnostics) {
        let folded = path.as_str().to_lowercase();
        if folded == lock::FILE_NAME {
            return problems
                .push(Diagnostic::error(format!("the pack `{}` would write over {path}", pack.name)));
        }
        let earlier = self.authors.insert(folded, &pack.name);
        let combined = match self.desired.entry(path.clone()) {
            Entry::Vacant(entry) if earlier.is_none() => {
                entry.insert(output);
                Ok(())
            }
            Entry::Vacant(_) => Err("paths that differ only in letter case".to_owned()),
            Entry::Occupied(mut entry) => combine(entry.get_mut(), output),
        };
        if let Err(clash) = combined {
            let authors: indexmap::IndexSet<_> = earlier.into_iter().chain([pack.name.as_str()]).collect();
            let authors = crate::text::names(&Vec::from_iter(authors));
            problems.push(
                Diagnostic::error(format!("two outputs of {authors} claim {path}, with {clash}"))
                    .help("give one of them another path"),
            );
        }
    }
}

fn combine(first: &mut Output, second: Output) -> std::result::Result<(), String> {
    match (first, second) {
        (first, second) if *first == second => Ok(()),
        (Output::Keys(first), Output::Keys(second)) => keys::combine(first, second),
        (Output::Block(first), Output::Block(second)) => {
            first.text = format!("{}\n{}", first.text, second.text);
            first.within = first.within.into_iter().chain(second.within).min();
            Ok(())
        }
        _ => Err("different content".to_owned()),
    }
}
