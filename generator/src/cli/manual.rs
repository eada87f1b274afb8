//! `rolecast completions` and `rolecast man`

use std::io;

use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::{Cli, Exit, Session};
use crate::base::diagnostic::{Diagnostic, Result};

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  rolecast completions bash > ~/.local/share/bash-completion/completions/rolecast"
)]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast man | man -l -")]
pub struct ManArgs {}

pub(super) fn completions(args: &CompletionsArgs, session: &Session) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "rolecast", &mut script);
    session.terminal.out(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Clean)
}

pub(super) fn man(session: &Session) -> Result<Exit> {
    let page = man_page().map_err(|error| Diagnostic::io("render", "the man page", &error))?;
    session.terminal.out(&page)?;
    Ok(Exit::Clean)
}

/// One page: the overview, then a section for each command.
fn man_page() -> io::Result<String> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut page = Vec::new();
    let overview = Man::new(root.clone());
    overview.render_title(&mut page)?;
    overview.render_name_section(&mut page)?;
    overview.render_synopsis_section(&mut page)?;
    overview.render_options_section(&mut page)?;
    add_sections(&root, &mut page)?;
    overview.render_extra_section(&mut page)?;
    Ok(String::from_utf8_lossy(&page).replace(".SH EXTRA", ".SH EXIT STATUS"))
}

/// Adds the `--help` of each command below `parent`, with its lines kept as they are.
fn add_sections(parent: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let title = command.get_bin_name().unwrap_or_default().to_uppercase();
        let mut section = Roff::new();
        section.control("SH", [title.as_str()]).control("nf", []);
        for line in command.clone().render_long_help().to_string().lines() {
            section.text([roman(line)]);
        }
        section.control("fi", []).to_writer(page)?;
        add_sections(command, page)?;
    }
    Ok(())
}
