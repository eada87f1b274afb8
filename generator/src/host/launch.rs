//! Works out how a session on a variant of the policy must differ from what the project's files give it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::drivers::Driver;
use super::home::host_home;
use super::hook::SessionFolders;
use super::view::{DiskReader, HostView, OwnFile, Site, State};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::pack::{Above, Promise};
use crate::policy::{Host, Overrides, Policy};
use crate::render::context::ModelAndEffort;
use crate::render::launch::{self, Changes, RoleFile};
use crate::render::output::{Desired, Output};
use crate::system::{Tree, is_repository};

/// One host, as the project's files have it and as a variant wants it.
pub struct Comparison<'a> {
    /// The policy's folder.
    pub tree: &'a Tree,
    /// The outputs of the policy as it is committed.
    pub desired: &'a Desired,
    pub plain: &'a Host,
    pub variant: &'a Policy,
    /// Where the host starts. It is a real path.
    pub cwd: &'a Path,
}

impl Comparison<'_> {
    pub fn host(&self) -> &Host {
        &self.variant.hosts[&self.plain.name]
    }

    /// The changes, with what the pack has to say of the variant and what of it cannot be had.
    pub fn changes(&self) -> Result<(Changes, Diagnostics)> {
        if self.variant.variant.is_plain() {
            return Ok((Changes::default(), Diagnostics::default()));
        }
        let (mut roles, mut warnings) = launch::role_files(self.variant, self.host())?;
        roles.retain(|role| match self.desired.get(&role.path) {
            Some(Output::File(file)) => *file.bytes != *role.text.as_bytes(),
            _ => false,
        });
        if !roles.is_empty() {
            self.require_start_in_project()?;
            self.leave_out_hidden(&mut roles, &mut warnings)?;
        }
        self.require_held_choices(&roles)?;
        let changes =
            Changes { roles, main: self.main(&mut warnings), defaults: self.defaults(&mut warnings) };
        Ok((changes, warnings))
    }

    /// Whether the user has told the host to trust this project, where a driver can tell.
    pub fn is_trusted(&self) -> Option<bool> {
        let spec = self.plain.spec();
        let is_trusted = Driver::of(spec)?.is_trusted?;
        let home = host_home(spec);
        let repository = self.cwd.ancestors().find(|folder| is_repository(folder));
        Some(is_trusted(spec, &SessionFolders { start: self.cwd, repository, home: home.as_deref() }))
    }

    /// A role that came by an argument to a session without the project's files would have no guard.
    fn require_start_in_project(&self) -> Result<()> {
        let repository = self.cwd.ancestors().find(|folder| is_repository(folder));
        let finds_project = self.cwd.starts_with(self.tree.dir())
            && repository == Some(self.tree.root())
            && self.plain.spec().above != Above::Nothing;
        if finds_project || self.cwd == self.tree.dir() {
            return Ok(());
        }
        let message = format!("started here, {} may not find the project's files", self.plain.spec().title);
        let help = format!("run this in {}", self.tree.dir().display());
        Err(Diagnostic::error(Code::NotLoaded, message).help(help).into())
    }

    /// Where another agent runs under a role's name, the guard goes by that agent, and would not hold the role.
    fn leave_out_hidden(&self, roles: &mut Vec<RoleFile>, warnings: &mut Diagnostics) -> Result<()> {
        let spec = self.plain.spec();
        let mut files: Vec<(PathBuf, &str)> = Vec::new();
        for (path, output) in self.desired {
            if let Some((host, role)) = output.role().map(|index| index.find(self.variant))
                && host.name == self.plain.name
            {
                files.push((self.tree.dir().join(path.as_str()), &role.name));
            }
        }
        let own: Vec<_> = files.iter().map(|(path, name)| OwnFile { path, name, is_link: false }).collect();
        let site = Site::in_repository(self.tree, self.cwd).with_home(spec);
        let disk = DiskReader::anywhere();
        let mut others = HashMap::new();
        for agent in HostView::new(spec, &site, &disk).agents(&own)? {
            if !agent.is_own && agent.state == State::Loaded {
                others.insert(agent.name, agent.source.map_or(agent.path, |(path, _)| path));
            }
        }

        roles.retain(|role| {
            let Some(other) = others.get(&self.plain.team.roles[&role.id].name) else { return true };
            // A link or a setting may lead to the role's own file.
            if self.tree.real(role.path.as_str()) == Some(Tree::real_folder(other)) {
                return true;
            }
            let message = format!(
                "`{}` is not replaced: here {} runs {} under that name",
                role.id,
                spec.title,
                self.tree.show(other)
            );
            let warning = Diagnostic::warning(Code::HiddenRole, message).help("rename or remove that agent");
            warnings.push(warning.about([&role.id]));
            false
        });
        Ok(())
    }

    /// The guard's rules are the policy's, by which a role that has a model and an effort needs no holding.
    fn require_held_choices(&self, roles: &[RoleFile]) -> Result<()> {
        let spec = self.plain.spec();
        if self.variant.delegation.overrides != Overrides::Refuse
            || spec.holds.contains(&Promise::InheritedChoice)
        {
            return Ok(());
        }
        let mut ids = Vec::new();
        for RoleFile { id, .. } in roles {
            let (before, after) = (&self.plain.team.roles[id].choice, &self.host().team.roles[id].choice);
            if before.model.is_some() && after.model.is_none()
                || before.effort.is_some() && after.effort.is_none()
            {
                ids.push(id);
            }
        }
        if ids.is_empty() {
            return Ok(());
        }
        let message = format!(
            "on {} a caller could choose what {} would inherit, which `delegation.overrides` refuses",
            spec.title,
            text::names(&ids)
        );
        let help = "name a tier and an effort in the place of `inherit`";
        Err(Diagnostic::error(Code::NotEnforced, message).help(help).about(ids).into())
    }

    /// A main model that is only recommended stays the user's choice, unless the variant itself names it.
    fn main(&self, warnings: &mut Diagnostics) -> ModelAndEffort {
        let plain = &self.plain.team.main;
        let (before, after) =
            (ModelAndEffort::from(&plain.choice), ModelAndEffort::from(&self.host().team.main.choice));
        let reads_settings = self.cwd == self.tree.dir() || self.plain.spec().above == Above::Everything;
        if plain.pin && reads_settings {
            warnings.0.extend(self.kept_value("the main agent", &before, &after));
        }
        let is_due =
            self.variant.variant_names_main(self.host()) || plain.pin && (before != after || !reads_settings);
        if is_due { after } else { ModelAndEffort::default() }
    }

    fn defaults(&self, warnings: &mut Diagnostics) -> ModelAndEffort {
        let [before, after] = [self.plain, self.host()].map(|host| {
            let defaults = host.defaults();
            ModelAndEffort {
                model: defaults.model.map(|model| model.value),
                effort: defaults.effort.map(|effort| effort.value),
            }
        });
        warnings.0.extend(self.kept_value("a child without a role", &before, &after));
        if before == after { ModelAndEffort::default() } else { after }
    }

    /// An argument can replace a value of the project's settings, and cannot take it away.
    fn kept_value(&self, agent: &str, before: &ModelAndEffort, after: &ModelAndEffort) -> Option<Diagnostic> {
        let mut kept = Vec::new();
        for (before, after) in [(&before.model, &after.model), (&before.effort, &after.effort)] {
            if after.is_none() {
                kept.extend(before);
            }
        }
        if kept.is_empty() {
            return None;
        }
        let title = &self.plain.spec().title;
        let message = format!("on {title} {agent} keeps {} from the project's settings", text::names(&kept));
        let help = "a launch can replace such a value, and cannot take it away";
        Some(Diagnostic::warning(Code::Overridden, message).help(help))
    }
}
