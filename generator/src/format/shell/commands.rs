//! The programs that are known to only read, for systems that cannot confine a command.
//!
//! Each list of names here is one text, with spaces between the names.

/// One word of a command, without its quotes.
pub struct Word {
    pub text: String,
    /// Whether the shell may replace it with the names of files.
    pub is_pattern: bool,
}

/// The options by which a program writes, or starts another.
struct ActingOptions {
    /// The letters of the short options.
    short: &'static str,
    /// The list of the long options, without their dashes.
    long: &'static str,
}

/// No argument makes one of these write or start another program.
const ALWAYS_READ: &str = "basename cat cd cksum cmp column comm cut df diff dirname du echo egrep expand expr false \
    fgrep fold grep head id jq ls md5sum nl od paste pwd readlink realpath rev seq sha1sum sha256sum shasum stat strings \
    tac tail tr true uname wc which whoami Get-ChildItem Get-Content Get-Location Select-String Test-Path";

const FILE_OPTIONS: ActingOptions = ActingOptions { short: "CzZ", long: "compile uncompress" };
const RG_OPTIONS: ActingOptions = ActingOptions { short: "z", long: "pre hostname-bin search-zip" };
const SORT_OPTIONS: ActingOptions =
    ActingOptions { short: "oT", long: "output compress-program temporary-directory" };
const TREE_OPTIONS: ActingOptions = ActingOptions { short: "oR", long: "" };
const GIT_OPTIONS: ActingOptions =
    ActingOptions { short: "O", long: "output ext-diff open-files-in-pager filters help" };

const FIND_ACTIONS: &str = "-delete -exec -execdir -fls -fprint -fprint0 -fprintf -ok -okdir";

/// The subcommands of git that only read, with any arguments but [`GIT_OPTIONS`].
const GIT_READS: &str = "blame cat-file check-ignore count-objects describe diff diff-files diff-index diff-tree \
    for-each-ref grep log ls-files ls-tree merge-base name-rev rev-list rev-parse shortlog show show-ref status";

/// Whether the command of these words is known to only read.
pub fn only_reads(words: &[Word]) -> bool {
    let [program, arguments @ ..] = words else { return false };
    if program.is_pattern {
        return false;
    }
    if is_listed(ALWAYS_READ, &program.text) {
        return true;
    }
    if arguments.iter().any(may_expand_to_an_option) {
        return false;
    }
    match program.text.as_str() {
        "date" => arguments.iter().all(|argument| argument.text == "-u" || argument.text.starts_with('+')),
        "file" => !FILE_OPTIONS.are_among(arguments),
        "find" => !arguments.iter().any(|argument| is_listed(FIND_ACTIONS, &argument.text)),
        "git" => git_only_reads(arguments),
        "printf" => printf_only_prints(arguments),
        "rg" => !RG_OPTIONS.are_among(arguments),
        "sed" => sed_only_prints(arguments),
        "sort" => !SORT_OPTIONS.are_among(arguments),
        "tree" => !TREE_OPTIONS.are_among(arguments),
        // It writes to its second file, so it is given no file at all.
        "uniq" => arguments.iter().all(is_option),
        _ => false,
    }
}

impl ActingOptions {
    fn are_among(&self, arguments: &[Word]) -> bool {
        arguments.iter().any(|argument| self.include(&argument.text))
    }

    /// Long options may be cut short, and short ones joined.
    fn include(&self, argument: &str) -> bool {
        if let Some(option) = argument.strip_prefix("--") {
            let name = option.split('=').next().unwrap_or_default();
            return !name.is_empty() && self.long.split_whitespace().any(|long| long.starts_with(name));
        }
        match argument.strip_prefix('-') {
            Some(letters) => letters.chars().any(|letter| self.short.contains(letter)),
            None => false,
        }
    }
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

/// A file can be named like an option, and a pattern would then bring that option in.
fn may_expand_to_an_option(word: &Word) -> bool {
    word.is_pattern && word.text.starts_with(['*', '?', '[', '-'])
}

/// A lone `-` stands for a file, and so does every word after `--`.
fn is_option(word: &Word) -> bool {
    word.text.starts_with('-') && word.text != "-" && word.text != "--"
}

fn git_only_reads(arguments: &[Word]) -> bool {
    let [first, rest @ ..] = arguments else { return false };
    match first.text.as_str() {
        "--no-pager" | "--no-optional-locks" => git_only_reads(rest),
        "-C" => match rest {
            [folder, rest @ ..] => !folder.is_pattern && git_only_reads(rest),
            [] => false,
        },
        // These subcommands can do more than read, so only the arguments that make them list pass.
        "stash" | "worktree" => matches!(rest, [action] if action.text == "list"),
        "branch" => are_all_listed("-a --all -r --remotes -v -vv --verbose --list --show-current", rest),
        "remote" => are_all_listed("-v --verbose", rest),
        "tag" => are_all_listed("-l --list -n", rest),
        subcommand => is_listed(GIT_READS, subcommand) && !GIT_OPTIONS.are_among(rest),
    }
}

fn are_all_listed(list: &str, arguments: &[Word]) -> bool {
    arguments.iter().all(|argument| is_listed(list, &argument.text))
}

/// `-v` and `%n` assign to a variable, whose subscript can hold a command. So only `%s` passes.
fn printf_only_prints(arguments: &[Word]) -> bool {
    let Some(format) = arguments.first() else { return false };
    if format.is_pattern || format.text.starts_with('-') {
        return false;
    }
    format.text.split('%').skip(1).all(|conversion| conversion.starts_with('s'))
}

/// Only the printing of lines by number passes, because a sed script can also write and run commands.
fn sed_only_prints(arguments: &[Word]) -> bool {
    let [option, script, files @ ..] = arguments else { return false };
    if option.text != "-n" || script.is_pattern {
        return false;
    }
    let prints_by_number = script.text.chars().all(|c| c.is_ascii_digit() || "$,;+p ".contains(c));
    prints_by_number && !files.iter().any(|file| file.text.starts_with('-'))
}
