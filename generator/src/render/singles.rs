//! The outputs that are rendered once, and not for each role.

use std::path::PathBuf;

use indexmap::IndexMap;
use minijinja::value::{Value, merge_maps};

use super::RealFile;
use super::engine::OutputSpec;
use super::gather::Outputs;
use super::renderer::Renderer;
use crate::base::parallel;
use crate::base::path::RelPath;
use crate::pack::{Kind, Pack};

#[derive(Clone)]
pub(super) struct Single<'a> {
    pub path: RelPath,
    pub spec: &'a OutputSpec<'a>,
    /// The pack that it is for. That is the spec's, unless the pack shares another's standing text.
    pub reader: &'a Pack,
    /// Names that its place adds to the context.
    pub additions: Option<Value>,
}

/// Hosts that put a shared template into the same file get one text, which is addressed to them all.
/// Returns the packs that each file is for.
pub(super) fn add<'a>(
    renderer: &Renderer<'_>,
    singles: &[Single<'a>],
    real_file: RealFile<'_>,
    outputs: &mut Outputs<'a>,
) -> Vec<Vec<&'a Pack>> {
    let scope = renderer.scope;
    let mut groups: IndexMap<_, Vec<&Single<'a>>> = IndexMap::new();
    for single in singles {
        let Single { path, spec, reader, .. } = single;
        let template = spec.pack().template_name(&spec.output.template);
        let real = if spec.output.kind == Kind::Block { real_file(reader, path) } else { None };
        let file = match real {
            Some(real) => real,
            None if scope.is_project() => PathBuf::from(path.as_str()),
            None => PathBuf::from(&reader.name).join(path.as_str()),
        };
        // Each host adds servers of its own to what the template gives.
        let owner = if spec.output.servers { Some(&reader.name) } else { None };
        groups.entry((file, template, owner)).or_default().push(single);
    }

    // Making a context can take all cores, so each is made before the cores are given to rendering.
    let mut jobs = Vec::new();
    for mut group in groups.into_values() {
        // The first one's output is rendered, and a limit on the file's size holds for all its readers.
        group.sort_by_key(|single| single.spec.output.within.unwrap_or(usize::MAX));
        let packs: Vec<_> = group.iter().map(|single| single.reader).collect();
        if packs.iter().any(|pack| scope.is_target(pack)) {
            let mut values = renderer.contexts.of_packs(&packs);
            if let Some(additions) = &group[0].additions {
                values = merge_maps([values, additions.clone()]);
            }
            jobs.push((values, group));
        }
    }
    let results = parallel::map_of_size(renderer.policy.common.roles.len(), &jobs, |(values, group)| {
        renderer.output(group[0].spec, &group[0].path, values.clone(), None)
    });

    for ((_, group), result) in jobs.iter().zip(results) {
        let Some((output, warnings)) = outputs.problems.keep(result) else { continue };
        outputs.problems.extend(warnings);
        for Single { path, reader, .. } in group {
            if scope.is_target(reader) {
                outputs.add(reader, path.clone(), output.clone());
            }
        }
    }
    jobs.iter().map(|(_, group)| group.iter().map(|single| single.reader).collect()).collect()
}
