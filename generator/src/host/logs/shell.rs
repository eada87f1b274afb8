//! Finds the files that a shell script prints. For a model, to print a file is to read it.
//!
//! This runs on every command in the logs, so it only splits words and does not parse the script.

use std::path::PathBuf;

use super::fingerprint;

const PRINTERS: [&str; 5] = ["cat", "head", "tail", "nl", "sed"];

/// The fingerprint of each file that a plain `cat`, `head`, `tail`, `nl` or `sed -n` names.
pub fn reads(cwd: &str, script: &str) -> Vec<u64> {
    let mut folder = PathBuf::from(cwd);
    let mut reads = Vec::new();
    let mut splitter = CommandSplitter::default();
    for command in script.split(|c| splitter.ends_command(c)) {
        // What follows is the text of a here-document, and not commands.
        if command.contains("<<") {
            break;
        }
        let Some((program, rest)) = command.trim_start().split_once(' ') else { continue };
        if program == "cd" {
            if let Some(target) = arguments(rest).iter().find(|word| is_operand(word)) {
                folder.push(target);
            }
        } else if PRINTERS.contains(&program) {
            for file in printed_files(program, &arguments(rest)) {
                reads.push(fingerprint::of_path(&folder, file));
            }
        }
    }
    reads
}

/// The words after a program's name, without any redirection of standard error.
fn arguments(text: &str) -> Vec<String> {
    let mut words = shlex::split(text).unwrap_or_default();
    words.retain(|word| !word.starts_with("2>"));
    words
}

/// Whether a word is neither an option nor the count that follows one, as in `head -n 5`.
fn is_operand(word: &str) -> bool {
    !word.starts_with(['-', '+']) && word.parse::<u64>().is_err()
}

fn printed_files<'a>(program: &str, arguments: &'a [String]) -> Vec<&'a String> {
    // Output that goes to a file never reaches the model.
    if arguments.iter().any(|word| word.contains('>')) {
        return Vec::new();
    }
    let mut operands = arguments.iter().filter(|word| is_operand(word));
    if program == "sed" {
        if arguments.first().map(String::as_str) != Some("-n") {
            return Vec::new();
        }
        // The first operand is the script.
        operands.next();
    }
    // Only the shell knows which file a variable, a glob or a redirection stands for.
    operands.filter(|word| !word.contains(['$', '*', '<'])).collect()
}

/// Finds the operators that stand outside quotes, a character at a time.
#[derive(Default)]
struct CommandSplitter {
    open_quote: Option<char>,
    /// The character before this one, unless that was escaped.
    previous: Option<char>,
}

impl CommandSplitter {
    fn ends_command(&mut self, c: char) -> bool {
        let previous = self.previous.replace(c);
        let is_escaped = previous == Some('\\') && self.open_quote != Some('\'');
        if is_escaped {
            self.previous = None;
            return false;
        }
        if let Some(quote) = self.open_quote {
            if c == quote {
                self.open_quote = None;
            }
            return false;
        }
        match c {
            '\'' | '"' => {
                self.open_quote = Some(c);
                false
            }
            '\n' | ';' | '|' => true,
            // In `2>&1` it is a part of the redirection.
            '&' => previous != Some('>'),
            _ => false,
        }
    }
}
