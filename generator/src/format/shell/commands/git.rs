//! The uses of git that only read.

use super::ActingOptions;
use crate::format::shell::word::Word;

const ACTING_OPTIONS: ActingOptions =
    ActingOptions { short: "O", long: "output ext-diff open-files-in-pager filters help" };

/// The subcommands that only read, with any arguments but [`ACTING_OPTIONS`].
const READS: &str = "blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files diff-index \
    diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse shortlog show \
    show-ref status";

/// The options with which `branch` and `tag` list, and take a name for a commit or a pattern.
const FILTERS: &str = "--list --contains --no-contains --merged --no-merged --points-at";
const BRANCH_FLAGS: &str = "-a --all -r --remotes -v -vv -av -avv --verbose --show-current --no-color";
const TAG_FLAGS: &str = "-l -n";

/// The options with which `config` looks up, and takes a second name for a pattern.
const CONFIG_QUERIES: &str = "--get --get-all --get-regexp --list -l";
const CONFIG_FLAGS: &str = "--global --local --system --show-origin --show-scope --name-only --bool --int";

pub fn only_reads(arguments: &[Word]) -> bool {
    let mut rest = arguments;
    loop {
        rest = match rest {
            [flag, rest @ ..] if flag.is_among("--no-pager -P --no-optional-locks") => rest,
            [option, Word::Exact(_), rest @ ..] if option.is("-C") => rest,
            [version] if version.is_among("--version version") => return true,
            [subcommand, rest @ ..] => return subcommand_only_reads(subcommand, rest),
            [] => return false,
        };
    }
}

/// Most subcommands that are not in [`READS`] can do more than read, so only their ways to list pass.
fn subcommand_only_reads(subcommand: &Word, arguments: &[Word]) -> bool {
    let has_action = |actions| arguments.first().is_some_and(|action| action.is_among(actions));
    let lists = match subcommand.exact().unwrap_or_default() {
        "branch" => only_lists(arguments, BRANCH_FLAGS, FILTERS),
        "tag" => only_lists(arguments, TAG_FLAGS, FILTERS) || only_lists(arguments, FILTERS, "-l"),
        "config" => {
            let is_one_key =
                matches!(arguments, [Word::Exact(key)] if key.contains('.') && !key.starts_with('-'));
            is_one_key || only_lists(arguments, CONFIG_FLAGS, CONFIG_QUERIES)
        }
        "reflog" => has_action("show HEAD") || arguments.iter().all(is_option_or_count),
        "remote" => has_action("get-url") || arguments.iter().all(|flag| flag.is_among("-v --verbose")),
        "stash" => has_action("list show"),
        "worktree" => has_action("list"),
        _ => subcommand.is_among(READS),
    };
    lists && has_no_acting_option(arguments)
}

/// A name is what such a subcommand creates or sets, unless one of the `queries` comes before it.
fn only_lists(arguments: &[Word], flags: &str, queries: &str) -> bool {
    let mut is_query = false;
    for argument in arguments {
        let shapes_output =
            argument.exact().is_some_and(|text| text.starts_with("--sort=") || text.starts_with("--format="));
        if argument.is_among(queries) {
            is_query = true;
        } else if !argument.is_among(flags) && !shapes_output && (argument.is_option() || !is_query) {
            return false;
        }
    }
    true
}

fn is_option_or_count(argument: &Word) -> bool {
    argument.is_option() || argument.exact().is_some_and(|text| text.parse::<u32>().is_ok())
}

/// After `--` a pattern stands for files, whatever they are called. That does not hold if the `--` is
/// the value of an option before it.
fn has_no_acting_option(arguments: &[Word]) -> bool {
    let mut are_files = false;
    let mut may_be_a_value = false;
    for argument in arguments {
        let is_file = are_files && matches!(argument, Word::Pattern(_));
        if !is_file && ACTING_OPTIONS.may_include(argument) {
            return false;
        }
        are_files |= argument.is("--") && !may_be_a_value;
        may_be_a_value = argument.is_option()
            && !argument.is_among("--cached --staged --stat --name-only --name-status --oneline --short -p");
    }
    true
}
