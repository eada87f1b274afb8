//! The programs that are known to only read, for systems that cannot confine a command.
//!
//! Each list of names here is one text, with spaces between the names.

mod git;
mod sed;

use super::word::{Word, is_listed};

/// The options by which a program writes, or starts another.
struct ActingOptions {
    /// The letters of the short options.
    short: &'static str,
    /// The list of the long options, without their dashes.
    long: &'static str,
}

/// No argument makes one of these write or start another program.
const ALWAYS_READ: &str = "basename cat cd cksum cmp column comm cut df diff dirname du echo egrep expand expr false \
    fgrep fold grep head hexdump id jq ls md5sum nl nproc od paste printenv pwd readlink realpath rev seq sha1sum \
    sha256sum shasum stat strings tac tail tr true type uname wc which whoami";

/// PowerShell's commands that only read, in lower case, since it takes them in any.
const CMDLETS: &str = "compare-object convertfrom-json convertto-json dir format-list format-table gc gci \
    get-childitem get-command get-content get-filehash get-item get-location group-object join-path measure \
    measure-object out-string resolve-path select-object select-string set-location sls sort-object split-path \
    test-path write-output";

const FILE_OPTIONS: ActingOptions = ActingOptions { short: "CpzZ", long: "compile preserve-date uncompress" };
const RG_OPTIONS: ActingOptions = ActingOptions { short: "z", long: "pre hostname-bin search-zip" };
const SORT_OPTIONS: ActingOptions =
    ActingOptions { short: "oT", long: "output compress-program temporary-directory" };
const TREE_OPTIONS: ActingOptions = ActingOptions { short: "oR", long: "" };

const FIND_ACTIONS: &str = "-delete -execdir -fls -fprint -fprint0 -fprintf -ok -okdir";

/// The tests of one file or text. `-v` is left out, because it evaluates a subscript.
const UNARY_TESTS: &str = "-d -e -f -h -L -n -r -s -w -x -z";

/// Whether the command of these words is known to only read.
pub fn only_reads(words: &[Word]) -> bool {
    let [Word::Exact(program), arguments @ ..] = words else { return false };
    if is_listed(ALWAYS_READ, program) {
        return true;
    }
    match program.as_str() {
        "awk" => awk_only_prints(arguments),
        "command" => arguments.first().is_some_and(|option| option.is_among("-v -V")),
        "date" => arguments.iter().all(only_shows_the_date),
        "env" => arguments.is_empty(),
        "file" => FILE_OPTIONS.are_absent_from(arguments),
        "find" => find_only_reads(arguments),
        "git" => git::only_reads(arguments),
        "printf" => printf_only_prints(arguments),
        "rg" => rg_only_reads(arguments),
        "rolecast" => {
            arguments.first().is_some_and(|job| job.is_among("check explain handoff route --version"))
        }
        "sed" => sed::only_prints(arguments),
        "sort" => SORT_OPTIONS.are_absent_from(arguments),
        "tee" => arguments.iter().all(is_stream),
        "test" => is_plain_test(arguments),
        "tree" => TREE_OPTIONS.are_absent_from(arguments),
        "uniq" => uniq_only_prints(arguments),
        "xargs" => xargs_only_reads(arguments),
        _ => {
            is_listed(CMDLETS, &program.to_ascii_lowercase()) && !arguments.iter().any(may_be_a_script_block)
        }
    }
}

/// Whether writing to this path changes no file.
pub fn is_stream(path: &Word) -> bool {
    path.is_among("/dev/null /dev/stdout /dev/stderr")
}

/// Whether these are the arguments of a `test` of one file or text, or of whether two texts are equal.
/// A word that is not exact may become several, and so make another test of it.
pub fn is_plain_test(arguments: &[Word]) -> bool {
    let mut arguments = arguments;
    if arguments.first().is_some_and(|first| first.is("!")) {
        arguments = &arguments[1..];
    }
    match arguments {
        [test, operand] => test.is_among(UNARY_TESTS) && !operand.may_hide_an_option(),
        [Word::Exact(_), operator, Word::Exact(_)] => operator.is_among("= !="),
        _ => false,
    }
}

impl ActingOptions {
    fn are_absent_from(&self, arguments: &[Word]) -> bool {
        !arguments.iter().any(|argument| self.may_include(argument))
    }

    /// Long options may be cut short, and short ones joined.
    fn may_include(&self, argument: &Word) -> bool {
        let Some(text) = argument.exact() else { return argument.may_hide_an_option() };
        if let Some(option) = text.strip_prefix("--") {
            let name = option.split('=').next().unwrap_or_default();
            return !name.is_empty() && self.long.split_whitespace().any(|long| long.starts_with(name));
        }
        match text.strip_prefix('-') {
            Some(letters) => letters.chars().any(|letter| self.short.contains(letter)),
            None => false,
        }
    }
}

/// A cmdlet runs a block in braces that it gets as an argument.
fn may_be_a_script_block(argument: &Word) -> bool {
    match argument {
        Word::Exact(text) | Word::Pattern(text) => text.starts_with('{'),
        Word::Operands => false,
        Word::Unknown => true,
    }
}

/// Any other argument may set the clock.
fn only_shows_the_date(argument: &Word) -> bool {
    argument.exact().is_some_and(|text| text == "-u" || text.starts_with('+'))
}

/// A pattern such as `*.py` passes. A file that it finds can bring in an option, but `--pre` could then
/// name only a program on the `PATH` whose own name has that ending.
fn rg_only_reads(arguments: &[Word]) -> bool {
    for argument in arguments {
        if let Word::Pattern(pattern) = argument
            && let Some((_, ending)) = pattern.rsplit_once('.')
            && pattern.starts_with('*')
            && !pattern.contains('/')
            && !ending.is_empty()
            && ending.chars().all(|c| c.is_ascii_alphabetic())
        {
            continue;
        }
        if RG_OPTIONS.may_include(argument) {
            return false;
        }
    }
    true
}

/// The arguments of a program after `-exec` are judged as if they were find's own. That spares telling
/// where they end.
fn find_only_reads(arguments: &[Word]) -> bool {
    for (index, argument) in arguments.iter().enumerate() {
        if argument.may_hide_an_option() || argument.is_among(FIND_ACTIONS) {
            return false;
        }
        if argument.is("-exec") && !starts_with_a_reader(&arguments[index + 1..]) {
            return false;
        }
    }
    true
}

/// The program gets arguments that the script does not show, so it must read with any.
fn xargs_only_reads(arguments: &[Word]) -> bool {
    let mut rest = arguments;
    loop {
        rest = match rest {
            [flag, rest @ ..] if flag.is_among("-0 -r -t -n1 -L1 -I{} --null --no-run-if-empty") => rest,
            [option, Word::Exact(_), rest @ ..] if option.is_among("-d -L -n -P") => rest,
            // Any other placeholder could be part of the program's name.
            [option, placeholder, rest @ ..] if option.is("-I") && placeholder.is_among("{} %") => rest,
            command => return starts_with_a_reader(command),
        };
    }
}

fn starts_with_a_reader(command: &[Word]) -> bool {
    command.first().is_some_and(|program| program.is_among(ALWAYS_READ))
}

/// It writes to its second file, and some versions take any word after the first for that.
fn uniq_only_prints(arguments: &[Word]) -> bool {
    let [options @ .., last] = arguments else { return true };
    last.exact().is_some() && options.iter().all(|option| option.is_option() && !option.is("--"))
}

/// `-v` and `%n` assign to a variable, whose subscript can hold a command. So only `%s` passes.
fn printf_only_prints(arguments: &[Word]) -> bool {
    let [Word::Exact(format), ..] = arguments else { return false };
    !format.starts_with('-') && format.split('%').skip(1).all(|conversion| conversion.starts_with('s'))
}

/// Only a program that is written in the command passes, and only `-F` and `-v` before it.
fn awk_only_prints(arguments: &[Word]) -> bool {
    let mut rest = arguments;
    loop {
        rest = match rest {
            [option, Word::Exact(_), rest @ ..] if option.is_among("-F -v") => rest,
            [Word::Exact(option), rest @ ..] if option.starts_with("-F") => rest,
            [Word::Exact(program), files @ ..] => {
                let may_have_option = files.iter().any(|file| file.is_option() || file.may_hide_an_option());
                return !may_have_option && !program.starts_with('-') && is_plain_awk_program(program);
            }
            _ => return false,
        };
    }
}

/// This goes by the characters alone, wherever they stand, and so refuses some programs that only print.
fn is_plain_awk_program(program: &str) -> bool {
    // With `@`, gawk loads code or calls a function by a name that it has put together. Through `ARGV`
    // and `getline` it can open a connection.
    let acts = ["system", "getline", "ARGV", "@", "\\\n"].iter().any(|word| program.contains(word));
    // Only what `print` and `printf` give can be sent to a file or a command.
    let redirects = match program.split_once("print") {
        Some((_, after)) => after.replace(">=", "").replace("||", "").contains(['>', '|']),
        None => false,
    };
    !acts && !redirects
}
