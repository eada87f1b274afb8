//! The programs that are known to only read, for systems that cannot confine a command.

/// One word of a command, without its quotes.
pub struct Word {
    pub text: String,
    /// The shell may replace it with the names of files.
    pub is_pattern: bool,
}

/// No argument makes one of these write or start another program.
const ANY_ARGUMENTS: &str = "basename cat cd cksum cmp column comm cut df diff dirname du echo egrep expand expr false \
    fgrep fold grep head id jq ls md5sum nl od paste pwd readlink realpath rev seq sha1sum sha256sum shasum stat strings \
    tac tail tr true uname wc which whoami Get-ChildItem Get-Content Get-Location Select-String Test-Path";

/// The subcommands of git that only read, whatever follows them but [`GIT_OPTIONS_THAT_ACT`].
const GIT_READS: &str = "blame cat-file check-ignore count-objects describe diff diff-files diff-index diff-tree \
    for-each-ref grep log ls-files ls-tree merge-base name-rev rev-list rev-parse shortlog show show-ref status";

const GIT_OPTIONS_THAT_ACT: &str = "output ext-diff open-files-in-pager filters help";

/// Subcommands of git that do more, with the arguments that only list.
const GIT_LISTS: [(&str, &str); 3] = [
    ("branch", "-a --all -r --remotes -v -vv --verbose --list --show-current"),
    ("remote", "-v --verbose"),
    ("tag", "-l --list -n"),
];

const FIND_ACTIONS: &str = "-delete -exec -execdir -fls -fprint -fprint0 -fprintf -ok -okdir";

pub fn only_reads(words: &[Word]) -> bool {
    let Some((program, words)) = words.split_first().filter(|(program, _)| !program.is_pattern) else {
        return false;
    };
    if among(ANY_ARGUMENTS, &program.text) {
        return true;
    }
    // A file can be named like an option, and a pattern would then bring that in.
    if words.iter().any(|word| word.is_pattern && word.text.starts_with(['*', '?', '[', '-'])) {
        return false;
    }
    let arguments: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    let lacks = |short, long| !has_option(&arguments, short, long);
    match program.text.as_str() {
        "date" => arguments.iter().all(|argument| *argument == "-u" || argument.starts_with('+')),
        "file" => lacks("CzZ", "compile uncompress"),
        "find" => !arguments.iter().any(|argument| among(FIND_ACTIONS, argument)),
        "git" => git(words, &arguments),
        // `-v` and `%n` assign to a variable, whose subscript can hold a command.
        "printf" => {
            arguments.first().is_some_and(|format| !format.starts_with('-') && only_prints(format))
                && !words[0].is_pattern
        }
        "rg" => lacks("z", "pre hostname-bin search-zip"),
        "sed" => sed(words, &arguments),
        "sort" => lacks("oT", "output compress-program temporary-directory"),
        "tree" => lacks("oR", ""),
        // A second file would be its output.
        "uniq" => arguments
            .iter()
            .all(|argument| argument.len() > 1 && argument.starts_with('-') && *argument != "--"),
        _ => false,
    }
}

fn among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// Short options may be joined, and long ones cut short.
fn has_option(arguments: &[&str], short: &str, long: &str) -> bool {
    arguments.iter().filter_map(|argument| argument.strip_prefix('-')).any(|option| {
        match option.strip_prefix('-') {
            Some(option) => {
                let name = option.split('=').next().unwrap_or_default();
                !name.is_empty() && long.split_whitespace().any(|known| known.starts_with(name))
            }
            None => option.contains(|letter| short.contains(letter)),
        }
    })
}

fn only_prints(format: &str) -> bool {
    format.split('%').skip(1).all(|rest| rest.starts_with('s'))
}

fn git(words: &[Word], arguments: &[&str]) -> bool {
    match arguments {
        ["--no-pager" | "--no-optional-locks", rest @ ..] => git(&words[1..], rest),
        ["-C", _, rest @ ..] if !words[1].is_pattern => git(&words[2..], rest),
        ["stash" | "worktree", "list"] => true,
        [command, rest @ ..] if among(GIT_READS, command) => !has_option(rest, "O", GIT_OPTIONS_THAT_ACT),
        [command, rest @ ..] => GIT_LISTS
            .iter()
            .any(|(known, options)| known == command && rest.iter().all(|argument| among(options, argument))),
        [] => false,
    }
}

/// Only the printing of lines by number: a script can also write and run commands.
fn sed(words: &[Word], arguments: &[&str]) -> bool {
    let ["-n", script, files @ ..] = arguments else { return false };
    !words[1].is_pattern
        && script.chars().all(|c| c.is_ascii_digit() || "$,;+p ".contains(c))
        && files.iter().all(|file| !file.starts_with('-'))
}
