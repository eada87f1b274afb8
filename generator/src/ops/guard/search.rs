//! Finds the rules files that apply in a working directory.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::{fs, io};

use super::layers::{Layer, Layers, RulesFile, Unreadable};
use super::rules::Rules;
use super::session::Session;
use crate::host::home::host_home;
use crate::host::hook::{HookDialect, HookHost, RULES_FILE, SessionFolders};
use crate::pack::{HostSpec, Pack};
use crate::routing::Charter;

/// Whose settings hold the hook entry that the host ran.
#[derive(Clone, Copy, PartialEq)]
pub enum Registration {
    Project,
    User,
}

const REPAIR_PROJECT: &str = "rolecast generate --force";
const REPAIR_HOME: &str = "rolecast install --force";

/// The rules that apply in one session.
pub struct Rulebook {
    pub(super) layers: Layers,
    pub(super) session: Rc<Session>,
    /// The project that has the nearest rules. With the user's own, it is the repository or else the
    /// folder in which the session began.
    pub(super) top: PathBuf,
}

impl Rulebook {
    /// A host runs both the project's entry and the user's for one call. Each finds the same layers here,
    /// so their answers agree.
    pub fn find(host: HookHost, registration: Registration, cwd: &Path) -> Rulebook {
        find_layers(host.dialect, &host.driver.pack(), registration, host.session_start(cwd))
    }

    /// The rules that the hooks of the session around a command go by.
    pub fn for_command(host: HookHost, cwd: &Path) -> Rulebook {
        let of_user = Rulebook::find(host, Registration::User, cwd);
        if of_user.layers.unreadable().is_none() {
            of_user
        } else {
            Rulebook::find(host, Registration::Project, cwd)
        }
    }

    /// The nearest rules' charter, with the folder of the project. A charter that cannot be read holds
    /// nobody up, and `rolecast check` reports it.
    pub fn charter(&self) -> Option<(Charter, PathBuf)> {
        let charter = serde_json::from_str(self.layers.nearest()?.charter.as_ref()?.get()).ok()?;
        Some((charter, self.top.clone()))
    }
}

fn find_layers(
    dialect: &'static dyn HookDialect,
    pack: &Arc<Pack>,
    registration: Registration,
    start: PathBuf,
) -> Rulebook {
    let layout = HostLayout::of(pack).expect("a pack with hooks renders the rules");
    let home = host_home(layout.spec);
    let repository = start.ancestors().find(|folder| folder.join(".git").exists());
    let folders = SessionFolders { start: &start, repository, home: home.as_deref() };

    let mut projects = layout.projects_around(&folders);
    if registration == Registration::User {
        // Outside a repository the search can reach the host's home, which is no project's folder.
        projects.retain(|project| Some(project.join(layout.project_folder)) != home);
        // A repository that the host does not load must not loosen the user's roles.
        if !projects.is_empty() && !dialect.loads_project(layout.spec, &folders) {
            projects.clear();
        }
    }

    let session = Rc::new(Session::new(dialect, pack, registration, &folders, &projects));

    // An entry is only ever written together with its rules. So if there are none where the entry is,
    // they have been lost, and that must not set the children free.
    let mut layers = Vec::new();
    let mut top = None;
    for project in projects {
        let file = read_rules(&project.join(layout.project_folder), REPAIR_PROJECT);
        if !matches!(file, RulesFile::Absent) {
            top.get_or_insert(project);
        }
        let (session, project) = (Rc::clone(&session), project.to_owned());
        layers.push(Layer { file, has_agent: Box::new(move |name| session.runs_from(&project, name)) });
    }
    if registration == Registration::Project && !layers.iter().any(Layer::has_rules_file) {
        layers.push(lost_layer(layout.project_folder, REPAIR_PROJECT));
    }
    // No rules are farther than the home's, so its agents replace no role.
    let home_layer = folders
        .home
        .map(|home| Layer { file: read_rules(home, REPAIR_HOME), has_agent: Box::new(|_| false) });
    if registration == Registration::User && !home_layer.as_ref().is_some_and(Layer::has_rules_file) {
        layers.push(lost_layer(folders.home.unwrap_or(Path::new("")), REPAIR_HOME));
    }
    if let Some(home_layer) = home_layer {
        layers.push(home_layer);
    }
    Rulebook { layers: Layers(layers), session, top: top.or(repository).unwrap_or(&start).to_owned() }
}

/// Where a host keeps the files that the guard looks at, as its pack states it.
struct HostLayout<'a> {
    spec: &'a HostSpec,
    /// The folder of a project that the pack renders the rules file into.
    project_folder: &'a Path,
}

impl<'a> HostLayout<'a> {
    fn of(pack: &'a Pack) -> Option<HostLayout<'a>> {
        let spec = pack.spec()?;
        let mut paths = pack.manifest.outputs.iter().filter_map(|output| output.path.as_deref());
        let rules_path = paths.find(|path| path.ends_with(RULES_FILE))?;
        Some(HostLayout { spec, project_folder: Path::new(rules_path).parent()? })
    }

    /// The folders that have the host's folder in them, from the session's own up to the root of its
    /// repository.
    fn projects_around<'s>(&self, session: &SessionFolders<'s>) -> Vec<&'s Path> {
        let mut projects = Vec::new();
        for folder in session.start.ancestors() {
            if folder.join(self.project_folder).is_dir() {
                projects.push(folder);
            }
            if Some(folder) == session.repository {
                break;
            }
        }
        projects
    }
}

fn read_rules(folder: &Path, repair: &'static str) -> RulesFile {
    let path = folder.join(RULES_FILE);
    let parsed = match fs::read_to_string(&path) {
        Ok(text) => Rules::parse(&text),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return RulesFile::Absent,
        Err(error) => Err(error.to_string()),
    };
    match parsed {
        Ok(rules) => RulesFile::Read(rules),
        Err(cause) => RulesFile::Unreadable(Unreadable { path, cause, repair }),
    }
}

/// Stands for a rules file that should be in `folder` and is not.
fn lost_layer(folder: &Path, repair: &'static str) -> Layer {
    let unreadable =
        Unreadable { path: folder.join(RULES_FILE), cause: "there is no such file".into(), repair };
    Layer { file: RulesFile::Unreadable(unreadable), has_agent: Box::new(|_| false) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A guard that panics holds no rule.
    #[test]
    fn each_pack_with_hooks_states_what_the_guard_needs() {
        for host in HookHost::all() {
            let pack = host.driver.pack();
            let layout = HostLayout::of(&pack).unwrap();
            assert!(layout.spec.home.is_some(), "{}", pack.name);
            assert!(layout.spec.spawn.role.is_some(), "{}", pack.name);
        }
    }
}
