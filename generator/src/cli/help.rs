//! `rolecast --help`, with the commands grouped by the user's job.

use clap::{Command, CommandFactory};

use super::Cli;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Start", &["init", "import"]),
    ("Keep the hosts' files in step", &["generate", "check", "update"]),
    ("Understand and review the policy", &["explain", "route", "diff"]),
    ("Work with the roles", &["launch", "goal", "handoff", "guard"]),
    ("Prove and measure", &["verify", "audit"]),
    ("Use it everywhere, or leave", &["install", "uninstall", "detach"]),
    ("Extend Rolecast, and set up your shell", &["pack", "completions", "man"]),
];

/// The command line with that help. Clap has headings for arguments, but not for commands.
pub(super) fn command() -> Command {
    let root = Cli::command();
    let (header, literal) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let names = GROUPS.iter().flat_map(|(_, names)| *names);
    let width = names.map(|name| name.len()).max().unwrap_or_default();

    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (job, names) in GROUPS {
        template += &format!("\n{header}{job}:{header:#}\n");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().unwrap_or_default();
            template += &format!("  {literal}{:width$}{literal:#}  {about}\n", command.get_name());
        }
    }
    template += &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    root.help_template(template)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        for name in GROUPS.iter().flat_map(|(_, names)| *names) {
            assert!(Cli::command().find_subcommand(name).is_some(), "there is no command `{name}`");
        }
        for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let name = command.get_name();
            let count = GROUPS.iter().filter(|(_, names)| names.contains(&name)).count();
            assert_eq!(count, 1, "`{name}` belongs in exactly one of `GROUPS`");
        }
    }
}
