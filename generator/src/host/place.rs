//! Chooses where outputs go, so that each host gets Rolecast's part once and keeps all of the user's.
//!
//! In a project the choice goes by the files that every checkout has, and never by the user's home.

mod commands;
mod readers;
mod room;
mod servers;
mod settings;
mod skills;
mod text;

use std::path::{Path, PathBuf};

pub use self::commands::is_rendered;
pub use self::readers::{SharedFiles, UsersPart, users_text};
use super::view::{DiskReader, HostView, Reader, Site};
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::path::RelPath;
use crate::pack::{self, HostSpec, Pack};
use crate::plan::lock::Lock;
use crate::policy::{Host, Policy};
use crate::render::output::Desired;
use crate::render::{self, OnDisk, Scope, TextPlace, UserScope};
use crate::system::{Sources, Tree, with_slashes};

/// A host of the policy, and where its outputs go.
pub struct Target<'a> {
    pub host: &'a Host,
    /// The policy's folder, or the host's home.
    pub folder: &'a Path,
    pub in_home: bool,
    pub site: Site,
}

/// A host that is being installed, with what was last written to its home.
pub struct HostHome<'a> {
    pub host: &'a Host,
    pub tree: &'a Tree,
    pub lock: Lock,
}

struct Placer<'a> {
    targets: &'a [Target<'a>],
    /// Those whose outputs are being rendered. The others only share files with them.
    rendered: &'a [Target<'a>],
    /// The files that the policy is made from.
    sources: &'a Sources,
    /// The files as they are, with this user's personal ones.
    disk: &'a dyn Reader,
    /// Those of them that outputs may depend on.
    now: &'a dyn Reader,
    /// The same without anything of Rolecast's.
    users: &'a dyn Reader,
    /// What was last written where the outputs go.
    lock: &'a Lock,
}

/// A project's outputs, each in its place. `lock` is what was last written there.
pub fn render_in_project(policy: &Policy, tree: &Tree, lock: &Lock) -> Result<(Desired, Diagnostics)> {
    let targets = Target::all_in_project(policy, tree);
    let disk = DiskReader::within(tree);
    let now = SharedFiles::of(&disk, tree, policy);
    let users = UsersPart::of(&now, vec![(tree.dir(), lock)]);
    let sources = &tree.sources().clone();
    let placer = Placer {
        targets: &targets,
        rendered: &targets,
        sources,
        disk: &disk,
        now: &now,
        users: &users,
        lock,
    };
    let on_disk = OnDisk {
        was_written: &|path, bytes| lock.has_file(path, bytes),
        real_file: &|_, path| tree.real(path.as_str()),
        arrange: &|desired, fixed| Ok(placer.arrange(policy, desired, fixed)),
    };
    let (mut desired, diagnostics) = render::render(policy, Scope::Project, &on_disk)?;
    placer.make_room(&mut desired);
    Ok((desired, diagnostics))
}

/// The outputs for the home of the scope's host, which is one of `homes`.
pub fn render_in_home(
    policy: &Policy,
    sources: &Sources,
    scope: UserScope<'_>,
    homes: &[HostHome<'_>],
) -> Result<(Desired, Diagnostics)> {
    let targets: Vec<_> = homes.iter().map(|home| Target::in_home(home.host, home.tree)).collect();
    let index = homes.iter().position(|home| home.host.name == scope.host.name).unwrap_or_default();
    let lock = &homes[index].lock;
    let now = DiskReader::anywhere();
    let users = UsersPart::of(&now, homes.iter().map(|home| (home.tree.dir(), &home.lock)).collect());
    let placer = Placer {
        targets: &targets,
        rendered: &targets[index..=index],
        sources,
        disk: &now,
        now: &now,
        users: &users,
        lock,
    };
    let real_file = |pack: &Pack, path: &RelPath| {
        homes.iter().find(|home| home.host.name == pack.name)?.tree.real(path.as_str())
    };
    let on_disk = OnDisk {
        was_written: &|path, bytes| lock.has_file(path, bytes),
        real_file: &real_file,
        arrange: &|desired, fixed| Ok(placer.arrange(policy, desired, fixed)),
    };
    render::render(policy, Scope::User(scope), &on_disk)
}

impl Placer<'_> {
    fn arrange(&self, policy: &Policy, desired: &mut Desired, fixed: &[RelPath]) -> Vec<TextPlace> {
        for target in self.rendered {
            self.place_keys(target, desired);
            self.place_hooks(target, desired);
            self.place_servers(target, desired);
            self.drop_needless_skills(policy, target, desired);
        }
        self.place_commands(policy, desired);
        if policy.has_standing_text() { self.place_texts(desired, fixed) } else { Vec::new() }
    }
}

impl<'a> Target<'a> {
    pub fn all_in_project(policy: &'a Policy, tree: &'a Tree) -> Vec<Target<'a>> {
        let site = Site::in_repository(tree, tree.dir());
        let target = |host| Target { host, folder: tree.dir(), in_home: false, site: site.clone() };
        policy.rendered_hosts().map(target).collect()
    }

    pub fn in_home(host: &'a Host, tree: &'a Tree) -> Target<'a> {
        Target { host, folder: tree.dir(), in_home: true, site: Site::default().with_home(host.spec()) }
    }

    pub fn spec(&self) -> &'a HostSpec {
        self.host.spec()
    }

    pub fn view<'r>(&'r self, reader: &'r dyn Reader) -> HostView<'r> {
        HostView::new(self.spec(), &self.site, reader)
    }

    pub fn absolute(&self, path: &RelPath) -> PathBuf {
        self.folder.join(path.as_str())
    }

    /// The path of an output that would be this file. `None` if it lies outside the folder.
    pub fn relative(&self, path: &Path) -> Option<RelPath> {
        RelPath::new(&with_slashes(path.strip_prefix(self.folder).ok()?)).ok()
    }

    /// The path that the pack gives an output here, if it is a plain one.
    pub fn path_of(&self, output: &pack::Output) -> Option<RelPath> {
        let path = if self.in_home { &output.user } else { &output.path };
        RelPath::new(path.as_ref()?).ok()
    }

    /// The output that carries the host's standing text, if Rolecast chooses its place.
    pub fn movable_text(&self) -> Option<(&'a pack::Output, RelPath)> {
        let output = self.host.pack.manifest.outputs.iter().find(|output| output.movable)?;
        Some((output, self.path_of(output)?))
    }
}
