//! The committed files that are made from others: `out/`, `schemas/`, `packs/revision` and the
//! generated parts of the docs. They are planned, compared and written by the library.

use rolecast::internals::{
    Block, Code, Desired, Diagnostic, Hash, Lock, Markers, Output, Plan, Record, RelPath, Result, Source,
    State, Terminal, Tree, TreeView, Unit, builtin, drift, lock, plan, policy, render, system, text,
};

use crate::{reference, root, schema};

/// Each folder of `out/`, with the preset that it extends and its targets.
const MIRRORS: [(&str, &str, &str); 4] = [
    ("contract-loop", "contract-loop", "codex, claude, base-md, hosts-toml, overview"),
    ("task-aware", "task-aware", "codex, claude, overview"),
    ("harness", "harness", "codex, claude, hosts-toml, overview"),
    ("all-hosts", "contract-loop", "codex, claude, opencode, copilot, gemini, kilo, qwen, cursor, base-md"),
];

const UP_TO_DATE: &str = "out/, schemas/ and the generated docs are up to date\n";
const REVISION: &str = "packs/revision";

pub fn generate(terminal: &Terminal) -> Result<()> {
    let tree = Tree::open(root())?;
    let plan = plan(&tree)?;
    system::apply_steps(&State::acquire(&tree)?, &plan.steps, None)?;
    terminal.out(&drift::actions(&plan.steps, terminal.paint))?;
    terminal.out(UP_TO_DATE)
}

pub fn check(terminal: &Terminal) -> Result<()> {
    let steps = plan(&Tree::open(root())?)?.steps;
    terminal.out(&drift::diffs(&steps, |_| true, terminal.paint))?;
    if steps.is_empty() {
        return terminal.out(UP_TO_DATE);
    }
    Err(Diagnostic::error(Code::Drift, format!("out of step: {}", drift::summary(&steps)))
        .help("run `cargo xtask generate`")
        .into())
}

fn plan(tree: &Tree) -> Result<Plan> {
    let desired = desired(tree)?;
    // Nobody edits these by hand, so whatever is there counts as last written, and surplus as orphaned.
    let mut lock = Lock::default();
    let mut paths: Vec<_> = desired.keys().map(RelPath::to_string).collect();
    for folder in ["out", "schemas"] {
        paths.extend(tree.files(folder)?.iter().map(|file| format!("{folder}/{file}")));
    }
    paths.retain(|path| !path.contains("/.rolecast/"));
    for path in paths {
        let Some(file) = tree.peek(&path)? else { continue };
        let record = match desired.get(path.as_str()) {
            Some(Output::Block(_)) => {
                let body = Markers::of(&path).body(&text::decode(&path, file.bytes)?).ok().flatten();
                Record::new(Unit::Block, Hash::of(body.unwrap_or_default().as_bytes()))
            }
            _ => Record::new(Unit::File, Hash::of(&file.bytes)),
        };
        lock.records.insert(RelPath::new(&path)?, vec![record]);
    }
    let mut plan = plan::plan(&desired, &lock, 0, &TreeView::of(tree))?;
    // Git has every earlier version.
    for step in &mut plan.steps {
        step.in_doubt = false;
    }
    Ok(plan)
}

fn desired(tree: &Tree) -> Result<Desired> {
    let mut files = Vec::new();
    let mut locks = Vec::new();
    let folder = tempfile::tempdir().map_err(|error| Diagnostic::io("make", "an empty folder", &error))?;
    let empty_project = Tree::open(folder.path())?;
    for (folder, preset, targets) in MIRRORS {
        let text = format!("extends: {preset}\ntargets: [{targets}]\n");
        let (policy, _) = policy::load(Source::file(policy::FILE_NAME, &text), tree)?;
        let (outputs, _) = render::render_in_project(&policy, &empty_project, &Lock::default())?;
        let fresh = plan::plan(&outputs, &Lock::default(), 0, &TreeView::of(&empty_project))?;
        for step in fresh.steps {
            let content = text::decode(step.path.as_str(), step.after.unwrap_or_default().bytes)?;
            files.push((format!("out/{folder}/{}", step.path), content));
        }
        files.push((format!("out/{folder}/{}", policy::FILE_NAME), text));
        locks.push((format!("out/{folder}/{}", lock::FILE_NAME), fresh.lock));
    }

    // The revision rises when, and only when, what the packs render has changed.
    let digest = Hash::of(format!("{files:?}").as_bytes()).to_string();
    let recorded =
        tree.peek(REVISION)?.is_some_and(|file| file.bytes.trim_ascii().ends_with(digest.as_bytes()));
    let revision = if recorded { builtin::revision() } else { builtin::revision() + 1 };
    files.push((REVISION.to_owned(), format!("{revision} {digest}\n")));
    files.extend(schema::files());
    files.extend(locks.into_iter().map(|(path, lock)| (path, Lock { revision, ..lock }.to_string())));

    let overview =
        files.iter().find(|(path, _)| path == "out/contract-loop/docs/roles.md").map_or("", |(_, text)| text);
    let blocks = [
        ("README.md", ladder(overview)),
        ("docs/hosts.md", reference::hosts()?),
        ("docs/diagnostics.md", reference::codes()?),
        ("docs/policy.md", reference::policy()),
        ("docs/pack-reference.md", reference::pack()),
        ("docs/probes.md", reference::probe()),
    ];
    let mut desired = Desired::new();
    for (path, text) in files {
        desired.insert(RelPath::new(&path)?, Output::text(&text));
    }
    for (path, text) in blocks {
        desired.insert(RelPath::new(path)?, Output::Block(Block { text, ..Block::default() }));
    }
    Ok(desired)
}

/// The overview's diagram of escalations, which is its second.
fn ladder(overview: &str) -> String {
    let diagram = overview.split("```mermaid\n").nth(2).and_then(|rest| rest.split("```").next());
    format!("```mermaid\n{}```\n", diagram.unwrap_or_default())
}
