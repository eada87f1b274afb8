//! On Windows npm installs a program as a `.cmd` file. `cmd.exe` takes only 8,191 characters and no line
//! break, and asks a question after Ctrl-C, so a launch starts what that file would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// How npm's shims name a path beside themselves.
const OWN_FOLDER: &str = "\"%dp0%\\";

/// `None` for a program that is no such file. Any other `.cmd` is left to the standard library's quoting.
pub(super) fn command_behind(program: &Path) -> Option<Command> {
    if !program.extension()?.eq_ignore_ascii_case("cmd") {
        return None;
    }
    let text = fs::read_to_string(program).ok()?;
    let folder = program.parent()?;
    let (before, after) = text.rsplit_once(OWN_FOLDER)?;
    let (path, rest) = after.split_once('"')?;
    let target: PathBuf = folder.iter().chain(path.split('\\').map(AsRef::as_ref)).collect();
    if rest.trim() != "%*" || !target.is_file() {
        return None;
    }
    if before.ends_with('\n') && path.ends_with(".exe") {
        return Some(Command::new(target));
    }
    if !before.trim_end().ends_with("\"%_prog%\"") || !text.contains("SET \"_prog=node\"") {
        return None;
    }
    let node_beside = folder.join("node.exe");
    let mut command = Command::new(if node_beside.is_file() { node_beside } else { "node".into() });
    command.arg(target);
    Some(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "@ECHO off\r\nGOTO start\r\n:find_dp0\r\nSET dp0=%~dp0\r\nEXIT /b\r\n:start\r\nSETLOCAL\r\nCALL :find_dp0\r\n";
    const FINDS_NODE: &str = "\r\nIF EXIST \"%dp0%\\node.exe\" (\r\n  SET \"_prog=%dp0%\\node.exe\"\r\n) ELSE (\r\n  SET \"_prog=node\"\r\n)\r\n\r\nendLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & \"%_prog%\"";

    #[test]
    fn only_a_plain_shim_of_npm_is_looked_through() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("bin")).unwrap();
        let [native, script] = ["acme.exe", "acme.js"].map(|name| folder.path().join("bin").join(name));
        fs::write(&native, "").unwrap();
        fs::write(&script, "").unwrap();
        let cases = [
            ("\"%dp0%\\bin\\acme.exe\"   %*".to_owned(), Some(vec![native])),
            (format!("{FINDS_NODE}  \"%dp0%\\bin\\acme.js\" %*"), Some(vec!["node".into(), script])),
            (format!("{FINDS_NODE} --inspect \"%dp0%\\bin\\acme.js\" %*"), None),
            ("\"%dp0%\\bin\\acme.exe\" --fast %*".to_owned(), None),
            ("\"%dp0%\\bin\\gone.exe\" %*".to_owned(), None),
            ("acme.exe %*".to_owned(), None),
        ];
        for (last_lines, expected) in cases {
            let shim = folder.path().join("acme.CMD");
            fs::write(&shim, format!("{HEAD}{last_lines}\r\n")).unwrap();
            let words = command_behind(&shim).map(|command| {
                [command.get_program()]
                    .into_iter()
                    .chain(command.get_args())
                    .map(PathBuf::from)
                    .collect::<Vec<_>>()
            });
            assert_eq!(words, expected, "{last_lines}");
        }
    }
}
