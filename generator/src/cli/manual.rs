//! `rolecast completions` and `rolecast man`

use clap::CommandFactory;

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
    session.terminal.out(&String::from_utf8_lossy(&script)).map(|()| Exit::Clean)
}

/// One page: the overview, then a section for each command.
pub(super) fn man(session: &Session) -> Result<Exit> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let render = |page: &mut Vec<u8>| {
        let overview = clap_mangen::Man::new(root.clone());
        overview.render_title(page)?;
        overview.render_name_section(page)?;
        overview.render_synopsis_section(page)?;
        overview.render_options_section(page)?;
        let commands = root
            .get_subcommands()
            .flat_map(|command| std::iter::once(command).chain(command.get_subcommands()));
        for command in commands.filter(|command| !command.is_hide_set()) {
            let mut section = clap_mangen::roff::Roff::new();
            section
                .control("SH", [command.get_bin_name().unwrap_or_default().to_uppercase().as_str()])
                .control("nf", []);
            for line in command.clone().render_long_help().to_string().lines() {
                section.text([clap_mangen::roff::roman(line)]);
            }
            section.control("fi", []).to_writer(page)?;
        }
        overview.render_extra_section(page)
    };
    let mut page = Vec::new();
    render(&mut page).map_err(|error| Diagnostic::io("render", "the man page", &error))?;
    session
        .terminal
        .out(&String::from_utf8_lossy(&page).replace(".SH EXTRA", ".SH EXIT STATUS"))
        .map(|()| Exit::Clean)
}
