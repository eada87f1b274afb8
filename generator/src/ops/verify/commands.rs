//! Starts each command as a person would, and shows that its text, its argument and its role arrive.
//!
//! A session takes one command. One that changes nothing about the main agent opens the main session,
//! so a policy with one command costs no further run.

use std::sync::Arc;

use indexmap::IndexMap;

use super::arrival::{Arrival, Arrivals};
use super::judge::has_text;
use super::stage::Stage;
use super::trial;
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::Format;
use crate::host::place::is_rendered;
use crate::host::probe::play::{Play, Trace, main_cue};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::Script;
use crate::host::probe::setup::{self, Setup};
use crate::host::view::{self, HostView, State};
use crate::pack::Each;
use crate::policy::Command;
use crate::render::output::{self, Output};

pub struct CommandsTrial<'a> {
    setup: &'a Setup<'a>,
    /// Each command that has a file, in the policy's order. `None` until it is judged.
    arrivals: IndexMap<&'a str, Option<Arrival>>,
    /// Those that are in the scratch copy, and not judged yet.
    waiting: Vec<Copied<'a>>,
}

pub struct Copied<'a> {
    command: &'a Command,
    /// The name by which the host knows it.
    pub name: String,
    path: &'a RelPath,
}

impl<'a> CommandsTrial<'a> {
    /// Copies the commands that are safe to start.
    pub fn prepare(setup: &'a Setup<'a>, scratch: &Scratch<'_>) -> Result<CommandsTrial<'a>> {
        let mut trial = CommandsTrial { setup, arrivals: IndexMap::new(), waiting: Vec::new() };
        let subject = setup.subject;
        let files = output::files_of(subject.desired, Each::Command, subject.host);
        if files.is_empty() {
            return Ok(trial);
        }
        let view = HostView::new(setup.program_spec(), &setup.site, setup.reader());
        let all = view.commands(&|_| false);
        for command in subject.host.team.commands.values() {
            let Some(&path) = files.get(command.id.as_str()) else { continue };
            match trial.find(command, path, &view, &all) {
                Ok(found) => {
                    trial.copy(command, scratch)?;
                    trial.waiting.push(Copied { command, name: found.name.clone(), path });
                    trial.arrivals.insert(&command.id, None);
                }
                Err(arrival) => {
                    trial.arrivals.insert(&command.id, Some(arrival));
                }
            }
        }
        Ok(trial)
    }

    /// Takes out a command with which the main session can start.
    pub fn take_opener(&mut self) -> Option<Copied<'a>> {
        self.setup.probe.spec().session.command.as_ref()?;
        let is_plain =
            |command: &Command| command.role.is_none() && command.extra.is_empty() && !command.native;
        let index = self.waiting.iter().position(|copied| is_plain(copied.command))?;
        Some(self.waiting.remove(index))
    }

    /// `main` is what the agent did that was given the command's argument.
    pub fn judge(&mut self, copied: &Copied<'a>, main: &Trace) {
        let arrival = self.arrival(copied.command, main);
        self.arrivals.insert(&copied.command.id, Some(arrival));
    }

    /// Gives each remaining command a session. `printed` is the main session's standard output.
    pub fn finish(
        mut self,
        scratch: &Scratch<'_>,
        stage: &Stage,
        printed: &str,
        runs_all: bool,
    ) -> Result<Arrivals> {
        let probe = &self.setup.probe;
        let session = &probe.spec().session;
        let mut waiting = std::mem::take(&mut self.waiting);
        // These have the most that can go wrong.
        waiting.sort_by_key(|copied| copied.command.role.is_none());
        for (index, copied) in waiting.iter().enumerate() {
            let arrival = match &session.command {
                Some(way) if runs_all || index < way.most => {
                    stage.state().play = Play::new(Arc::clone(probe), self.script(copied.command));
                    scratch.run_session_with(Some(&copied.name), &|| 0, &|| stage.state().play.is_over())?;
                    let main = stage.state().play.trace();
                    self.arrival(copied.command, &main)
                }
                Some(_) => Arrival::not_proved("each takes a session; `--all-commands` starts them all"),
                None if !session.lists_commands => {
                    Arrival::not_proved("the probe has no way to start a command")
                }
                None if printed.replace("\\\\", "/").contains(copied.path.as_str()) => {
                    Arrival::ok("loaded; only its terminal can start it")
                }
                None => Arrival::wrong("the host does not list it"),
            };
            self.arrivals.insert(&copied.command.id, Some(arrival));
        }
        Ok(self.arrivals.into_iter().filter_map(|(id, arrival)| Some((id.to_owned(), arrival?))).collect())
    }

    /// The command as the user's own sessions find it, or why it is not started.
    fn find<'v>(
        &self,
        command: &Command,
        path: &RelPath,
        view: &HostView<'_>,
        all: &'v [view::Command],
    ) -> std::result::Result<&'v view::Command, Arrival> {
        let setup = self.setup;
        let Some(file) = setup.reader().read(&setup::join(setup.subject.tree.dir(), path.as_str())) else {
            return Err(Arrival::not_proved("its file is missing"));
        };
        if Some(text::lf(&file.text).as_ref()) != self.wanted_text(path) {
            return Err(Arrival::not_proved("its file is out of step with the policy"));
        }
        let Some(own) = all.iter().rfind(|found| found.file.real == file.real) else {
            return Err(Arrival::not_proved("its file is not where the host is known to look"));
        };
        if let State::Dropped { reason } = &own.state {
            return Err(Arrival::wrong(format!("the host passes over it, since {reason}")));
        }
        for other in all.iter().filter(|other| other.name == own.name && other.file.real != file.real) {
            let takes_its_place =
                own.state == State::Hidden { by: other.path.clone() } && other.file.text != file.text;
            if takes_its_place || other.state == State::Loaded && view.loses_both(own, other) {
                let what = format!("{} is in its way", setup.show(&other.path));
                let is_fault = !command.yields && !is_rendered(&other.file);
                return Err(if is_fault { Arrival::wrong(what) } else { Arrival::not_proved(what) });
            }
        }
        if text::position(&own.name, &setup.program_spec().commands.reserved).is_some() {
            return Err(Arrival::not_proved("a built-in command has its name"));
        }
        if !self.is_safe(command, path, &file.text) {
            return Err(Arrival::not_proved("it could make the host run a program"));
        }
        Ok(own)
    }

    fn wanted_text(&self, path: &RelPath) -> Option<&'a str> {
        let Output::File(file) = self.setup.subject.desired.get(path)? else { return None };
        str::from_utf8(&file.bytes).ok()
    }

    /// A project's pack may have escaped nothing, so its file is judged by what the real program does.
    fn is_safe(&self, command: &Command, path: &RelPath, text: &str) -> bool {
        let setup = self.setup;
        let format = match Format::of(path.as_str()) {
            Format::Text => Format::Frontmatter,
            format => format,
        };
        let Ok(document) = setup::parse(format, text) else { return false };
        if setup.probe.spec().copy.unsafe_role_keys.iter().any(|key| document.keys.contains_key(key)) {
            return false;
        }
        let facts = &setup.program_spec().commands;
        let is_escaped = setup.subject.host.pack.is_builtin() && !command.native;
        let mut values =
            document.keys.iter().filter(|(key, _)| !is_escaped || command.extra.contains_key(*key));
        !values.any(|(_, value)| facts.may_run_program(value.as_str().unwrap_or_default()))
            && (is_escaped || !facts.may_run_program(&document.body))
    }

    /// Nothing has looked into the further files of a project's pack, so they stay behind.
    fn copy(&self, command: &Command, scratch: &Scratch<'_>) -> Result<()> {
        let host = self.setup.subject.host;
        for (path, item) in output::items(self.setup.subject.desired) {
            if item.is_of(Each::Command, host)
                && item.id == command.id
                && (!item.is_companion || host.pack.is_builtin())
                && let Some(text) = self.wanted_text(path)
            {
                scratch.write(&setup::join(scratch.layer(self.setup.output_layer), path.as_str()), text)?;
            }
        }
        Ok(())
    }

    fn script(&self, command: &Command) -> Script {
        let host = self.setup.subject.host;
        match &command.role {
            Some(id) if command.starts_role(host) => trial::with_outcome(Script::new(), &host.team.roles[id]),
            _ => Script::new(),
        }
    }

    /// The argument is the cue, so an agent that lacks it leaves no trace.
    fn arrival(&self, command: &Command, main: &Trace) -> Arrival {
        let host = self.setup.subject.host;
        let Some(request) = main.requests.first() else {
            return Arrival::wrong("no request has its argument");
        };
        // A backslash may be an escape, which the host takes out.
        let sent: Vec<_> = request.parts().map(|part| part.replace('\\', "")).collect();
        if !self.expected_texts(command).iter().all(|text| has_text(&sent, &text.replace('\\', ""))) {
            return Arrival::wrong("its text is missing or changed");
        }
        let Some(role) = command.role.as_ref().map(|id| &host.team.roles[id]) else {
            return Arrival::ok("text and argument");
        };
        if !command.starts_role(host) {
            return Arrival::ok(format!("text and argument; asks for `{}`", role.id));
        }
        if has_text(&request.system, &role.prompt) {
            Arrival::ok(format!("text and argument; starts `{}`", role.id))
        } else {
            Arrival::wrong(format!("it does not start `{}`", role.id))
        }
    }

    /// Of a native text, only the lines that the host leaves alone are known.
    fn expected_texts(&self, command: &Command) -> Vec<String> {
        let facts = &self.setup.program_spec().commands;
        let mut text = command.text.to_string();
        if let Some(argument) = &facts.argument {
            text = text.replace(argument, &main_cue());
        }
        if !command.native {
            return vec![text];
        }
        let is_plain = |line: &&str| !line.contains(['$', '@', '{']);
        text.lines().filter(is_plain).map(str::to_owned).collect()
    }
}
