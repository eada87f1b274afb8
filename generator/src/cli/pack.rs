//! `rolecast pack`

use serde_json::json;

use super::text::table::table;
use super::{Exit, Format, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::pack::{self, Pack, builtin};
use crate::{policy, system};

const SCHEMA: &str = include_str!("../../../schemas/pack.schema.json");

/// See, add or customise a target
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast pack new acme")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the built-in packs and the project's own
    #[command(after_help = "Example:\n  rolecast pack list --format json")]
    List {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Start a small working pack in packs/NAME
    #[command(after_help = "Example:\n  rolecast pack new acme")]
    New { name: String },
    /// Copy a built-in pack to packs/NAME, to change it
    #[command(after_help = "Example:\n  rolecast pack eject claude")]
    Eject { name: String },
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    match &args.command {
        Command::List { format } => list(*format, session),
        Command::New { name } => new(name, session),
        Command::Eject { name } => {
            let name = text::pick("built-in pack", name, builtin::packs())?;
            let files = builtin::files(name).map(|(file, text)| (file, text.to_owned())).collect();
            create(
                name,
                files,
                &format!("Put `./packs/{name}` in the place of `{name}` in `targets`."),
                session,
            )
        }
    }
}

fn new(name: &str, session: &Session) -> Result<Exit> {
    if !name.starts_with(|c: char| c.is_ascii_lowercase())
        || !name.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || b"-_".contains(&c))
    {
        return Err(Diagnostic::error(Code::BadName, format!("`{name}` cannot name a pack"))
            .help("use a-z, then a-z, 0-9, `-` and `_`")
            .into());
    }
    if builtin::packs().any(|builtin| builtin == name) {
        return Err(Diagnostic::error(Code::BadName, format!("`{name}` is built in"))
            .help(format!("`rolecast pack eject {name}` gives a copy to change"))
            .into());
    }
    // Its manifest has another name in `packs/`, or it would be a target itself.
    let starter = builtin::files("starter").map(|(file, text)| {
        (if file.ends_with(".yaml") { pack::MANIFEST } else { file }, text.replace("NAME", name))
    });
    let files = starter.chain([("pack.schema.json", SCHEMA.to_owned())]).collect();
    create(name, files, &format!("Add `./packs/{name}` to `targets`, and run `rolecast generate`."), session)
}

fn create(name: &str, files: Vec<(&str, String)>, advice: &str, session: &Session) -> Result<Exit> {
    let tree = tree(session)?;
    let folder = format!("packs/{name}");
    if tree.locate(&folder)?.metadata.is_some() {
        return Err(Diagnostic::error(
            Code::AlreadyExists,
            format!("{folder} already exists, and is never replaced"),
        )
        .into());
    }
    let files = files
        .into_iter()
        .map(|(file, text)| Ok((RelPath::new(&format!("{folder}/{file}"))?, text)))
        .collect::<Result<Vec<_>>>()?;
    let listing: String = files
        .iter()
        .map(|(path, _)| format!("{} {path}\n", session.terminal.paint.good("created")))
        .collect();
    crate::ops::init::create(&tree, files)?;
    session.terminal.out(&listing)?;
    session.terminal.status(&format!("{advice}\n"));
    Ok(Exit::Clean)
}

fn list(format: Format, session: &Session) -> Result<Exit> {
    let mut packs = builtin::packs()
        .map(|name| Ok((name.to_owned(), Pack::builtin(name)?)))
        .collect::<Result<Vec<_>>>()?;
    // The list is of most use while a policy is being put right, so one that does not load is no obstacle.
    let targets = session.project().map(|project| project.policy.packs).unwrap_or_default();
    let tree = tree(session)?;
    let in_folder = tree.files("packs")?.into_iter().map(|file| format!("packs/{file}"));
    let manifests: indexmap::IndexSet<_> = targets
        .iter()
        .filter_map(|pack| pack.source.origin.file().map(str::to_owned))
        .chain(in_folder)
        .collect();
    for folder in manifests.iter().filter_map(|file| file.strip_suffix(&format!("/{}", pack::MANIFEST))) {
        let pack = Pack::read(folder, &tree).inspect_err(|problems| session.terminal.diagnostics(problems));
        packs.extend(pack.map(|pack| (format!("./{folder}"), pack)));
    }
    let in_use = |pack: &Pack| targets.iter().any(|target| target.source.origin == pack.source.origin);
    if format == Format::Json {
        let entry = |(target, pack): &(String, std::sync::Arc<Pack>)| {
            let (description, host) = (&pack.manifest.description, pack.manifest.host.is_some());
            json!({ "target": target, "name": pack.name, "description": description, "host": host, "in_use": in_use(pack) })
        };
        session.terminal.json(&json!({ "packs": packs.iter().map(entry).collect::<Vec<_>>() }))?;
    } else {
        let row = |(target, pack): &(String, std::sync::Arc<Pack>)| {
            vec![
                target.clone(),
                if in_use(pack) { "yes" } else { "" }.to_owned(),
                crate::format::quote::line(&pack.manifest.description),
            ]
        };
        session.terminal.out(&table(
            &["Target", "In use", "What it renders"],
            &packs.iter().map(row).collect::<Vec<_>>(),
            session.terminal.paint,
        ))?;
    }
    Ok(Exit::Clean)
}

/// The policy's folder, or the working directory where there is no policy yet.
fn tree(session: &Session) -> Result<system::Tree> {
    Ok(crate::ops::project::project_tree(
        &session.policy_file().unwrap_or_else(|_| policy::FILE_NAME.into()),
    )?
    .0)
}
