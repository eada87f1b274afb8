//! Finds the rules that apply in a working directory.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use crate::host::drivers::codex::trust::is_project_trusted;
use crate::host::hook::RULES_FILE;

use super::rules::{Layer, Layers, Rules, Unreadable};
use crate::format::{Format, document};
use crate::host::hook::Dialect;
use crate::pack::Pack;

/// Whose settings hold the entry that the host ran.
#[derive(Clone, Copy, PartialEq)]
pub enum Registered {
    Project,
    User,
}

const GENERATE: &str = "rolecast generate --force";
const INSTALL: &str = "rolecast install --force";

/// A host runs the project's entry and the user's for the same call. Both see the same layers, so
/// they agree.
pub fn find(dialect: Dialect, registered: Registered, cwd: &Path) -> Layers {
    let pack = Pack::builtin(dialect.pack()).expect("each dialect has a built-in pack");
    let home = pack.manifest.host.as_ref().and_then(crate::host::home::host_home);
    let start =
        dialect.project_variable().and_then(env::var_os).map_or_else(|| cwd.to_owned(), PathBuf::from);
    let root = start.ancestors().find(|dir| dir.join(".git").exists());

    let in_reach = start.ancestors().take_while(|dir| root.is_none_or(|root| dir.starts_with(root)));
    let mut folders: Vec<_> = in_reach.map(|dir| dir.join(dialect.folder())).collect();
    folders.retain(|folder| {
        folder.is_dir() && (registered == Registered::Project || Some(folder) != home.as_ref())
    });
    // A repository that the host does not load must not loosen the user's roles.
    if registered == Registered::User
        && dialect == Dialect::Codex
        && !folders.is_empty()
        && !home.as_ref().is_some_and(|home| is_trusted(home, &start, root))
    {
        folders.clear();
    }

    let mut layers: Vec<_> = folders.iter().map(|folder| layer(&pack, folder, GENERATE)).collect();
    let user = home.as_ref().map(|home| layer(&pack, home, INSTALL));
    // An entry is only ever written together with its rules.
    let missing = match registered {
        Registered::Project => {
            layers.iter().all(Layer::is_empty).then(|| (dialect.folder().into(), GENERATE))
        }
        Registered::User => user.iter().all(Layer::is_empty).then(|| (home.unwrap_or_default(), INSTALL)),
    };
    layers.extend(missing.map(|(folder, repair): (PathBuf, _)| Layer {
        rules: Err(Unreadable {
            file: folder.join(RULES_FILE),
            cause: "there is no such file".into(),
            repair,
        }),
        defines: Box::new(|_| false),
    }));
    layers.extend(user);
    Layers(layers)
}

fn layer(pack: &Arc<Pack>, folder: &Path, repair: &'static str) -> Layer {
    let file = folder.join(RULES_FILE);
    let rules = match fs::read_to_string(&file) {
        Ok(text) => Rules::parse(&text).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.to_string()),
    };
    let facts = pack.manifest.host.as_ref().and_then(|host| host.agents.as_ref());
    let (agents, suffix) =
        (folder.join("agents"), facts.map(|agents| agents.suffix.clone()).unwrap_or_default());
    Layer {
        rules: rules.map_err(|cause| Unreadable { file, cause, repair }),
        defines: Box::new(move |name| agents.join(format!("{name}{suffix}")).is_file()),
    }
}

fn is_trusted(home: &Path, cwd: &Path, root: Option<&Path>) -> bool {
    let text = fs::read_to_string(home.join("config.toml")).unwrap_or_default();
    document::parse(Format::Toml, &text).is_ok_and(|config| is_project_trusted(&config.keys, cwd, root))
}
