//! The files that a shell script prints. For a model, that is reading them.

use super::recorder::path_key;

const PRINTERS: [&str; 5] = ["cat", "head", "tail", "nl", "sed"];

/// A key for each file that a plain `cat`, `head`, `tail`, `nl` or `sed -n` names.
pub fn reads(cwd: &str, script: &str) -> Vec<u64> {
    let (mut folder, mut reads) = (std::path::PathBuf::from(cwd), Vec::new());
    for command in commands(script) {
        // What follows is the text of a here-document, not commands.
        if command.contains("<<") {
            break;
        }
        let Some((program, rest)) = command.trim_start().split_once(' ') else { continue };
        if program != "cd" && !PRINTERS.contains(&program) {
            continue;
        }
        let mut words = shlex::split(rest).unwrap_or_default();
        words.retain(|word| !word.starts_with("2>"));
        let mut operands =
            words.iter().filter(|word| !word.starts_with(['-', '+']) && word.parse::<u64>().is_err());
        match program {
            "cd" => folder.extend(operands.next()),
            _ if words.iter().any(|word| word.contains('>')) => {}
            "sed" if words.first().is_none_or(|first| first != "-n") => {}
            _ => {
                let files = operands
                    .skip(usize::from(program == "sed"))
                    .filter(|word| !word.contains(['$', '*', '<']));
                reads.extend(files.map(|file| path_key(&folder.to_string_lossy(), file)));
            }
        }
    }
    reads
}

/// Splits at the operators that stand outside quotes.
fn commands(script: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut previous) = (None, ' ');
    script.split(move |c: char| {
        let escaped = previous == '\\' && quote != Some('\'');
        let ends =
            quote.is_none() && !escaped && (matches!(c, '\n' | ';' | '|') || c == '&' && previous != '>');
        if matches!(c, '\'' | '"') && !escaped && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
        previous = if escaped { ' ' } else { c };
        ends
    })
}
