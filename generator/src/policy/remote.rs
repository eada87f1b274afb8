//! A git repository that a layer comes from: what may be written for it, and the folder of its copy.

use std::fmt;

use sha2::{Digest, Sha256};

use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::path::{self, VENDOR};
use crate::base::source::Origin;

/// For any other scheme git would start a helper program of that name.
const SCHEMES: [&str; 7] = ["https", "http", "ssh", "git", "file", "git+ssh", "ssh+git"];

/// The most characters of a repository's name that go into its folder's name.
const MAX_NAME_LENGTH: usize = 32;

/// A repository at one ref. Neither text can be taken for an option, a refspec or a command.
#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    /// A relative path starts at the policy's folder.
    url: String,
    reference: Option<String>,
}

impl Remote {
    /// The default branch of the repository that the file `written_in` calls `url`. `parent` is where
    /// that file was itself fetched from.
    pub fn new(url: &str, written_in: &Origin, parent: Option<&Remote>) -> Result<Remote, Diagnostic> {
        check_url(url)?;
        let url = match parent {
            Some(parent) if is_relative(url) => parent.url_beside(url)?,
            Some(parent) if is_local(url) && !is_local(&parent.url) => {
                let message = "a layer from another machine cannot extend a repository on this one";
                return Err(Diagnostic::error(Code::BadPath, message).help("give the repository's URL"));
            }
            None if is_relative(url) => written_in.resolve(url)?,
            _ => url.to_owned(),
        };
        let url = if url.is_empty() { ".".to_owned() } else { url };
        check_url(&url)?;
        Ok(Remote { url, reference: None })
    }

    /// The same repository at a branch, a tag or a commit.
    pub(super) fn at(self, reference: &str) -> Result<Remote, Diagnostic> {
        let is_special = |c: char| c.is_control() || c.is_whitespace() || "~^:?*[\\".contains(c);
        if reference.is_empty()
            || reference.starts_with(['-', '+'])
            || reference.contains(is_special)
            || reference.contains("..")
            || reference.contains("@{")
        {
            let message =
                format!("`{}` is not the name of a branch, a tag or a commit", reference.escape_debug());
            return Err(
                Diagnostic::error(Code::BadValue, message).help("leave `ref` out for the default branch")
            );
        }
        Ok(Remote { reference: Some(reference.to_owned()), ..self })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// `None` for the default branch.
    pub fn reference(&self) -> Option<&str> {
        self.reference.as_deref()
    }

    /// Whether the URL is a path from the policy's folder.
    pub fn is_relative(&self) -> bool {
        is_relative(&self.url)
    }

    /// Where the copy of its files lies, such as `rolecast.vendor/agents-1f0c9a7e52d3`. The name follows
    /// from the URL and the ref, so that no command can read a copy that was made for others.
    pub fn folder(&self) -> String {
        let url = self.url.trim_end_matches(['/', '\\']);
        let digest = Sha256::digest(format!("{url}\n{}", self.reference().unwrap_or_default()));
        let digits: String = digest[..6].iter().map(|byte| format!("{byte:02x}")).collect();

        let url = url.trim_end_matches(".git").trim_end_matches(['/', '\\']);
        let last_part = url.rsplit(['/', '\\', ':']).next().unwrap_or_default();
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        let name: String = last_part.chars().filter(is_plain).take(MAX_NAME_LENGTH).collect();
        let name = if name.is_empty() { "layer" } else { &name };
        format!("{VENDOR}/{}-{digits}", name.to_ascii_lowercase())
    }

    /// Follows a relative URL from this one, as git does for a submodule: `../base.git` is a neighbour.
    fn url_beside(&self, relative: &str) -> Result<String, Diagnostic> {
        let (server, own_path) = self.url.split_at(server_length(&self.url));
        let joined = path::beside(&format!("{}/", own_path.trim_matches('/')), relative);
        if joined.starts_with("..") && !self.is_relative() {
            return Err(Diagnostic::error(Code::BadPath, format!("`{relative}` leads above {}", self.url)));
        }
        let root = if own_path.starts_with('/') { "/" } else { "" };
        Ok(format!("{server}{root}{joined}"))
    }
}

/// The URL, and the ref in brackets.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reference {
            Some(reference) => write!(f, "{} ({reference})", self.url),
            None => f.write_str(&self.url),
        }
    }
}

/// The parts of a URL that are, or may be, a password or a token.
pub fn credentials(url: &str) -> Vec<&str> {
    let Some((scheme, rest)) = url.split_once("://") else {
        // In `user@host:path` there is no place for a password, but people try.
        let start = url.split('/').next().unwrap_or_default();
        return match start.rsplit_once('@') {
            Some((user, host)) if user.contains(':') && host.contains(':') => vec![user],
            _ => Vec::new(),
        };
    };
    if scheme.eq_ignore_ascii_case("file") {
        return Vec::new();
    }
    let mut found = Vec::new();
    let server = rest.split('/').next().unwrap_or_default();
    // A `/` in a password makes the start of that password look like a port.
    let has_odd_port = !server.contains(['@', '['])
        && server.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    if let Some((user, _)) = if has_odd_port { rest } else { server }.rsplit_once('@') {
        // Over HTTP, a token is often given as the user's name.
        let is_ssh = scheme.to_ascii_lowercase().contains("ssh");
        if user.contains(':') || !is_ssh {
            found.push(user);
        }
    }
    if let Some((_, query)) = rest.split_once('?') {
        found.push(query);
    }
    found
}

fn check_url(url: &str) -> Result<(), Diagnostic> {
    let refuse = |flaw: &str| {
        Err(Diagnostic::error(Code::BadValue, format!("this URL {flaw}"))
            .help("use `https://host/path`, `ssh://host/path`, `user@host:path` or a repository's folder"))
    };
    if url.trim().is_empty() || url.trim() != url || url.contains(char::is_control) {
        return refuse("is empty, or has a line break or a space at its end");
    }
    let server = &url[..server_length(url)];
    if url.starts_with('-') || server.contains("//-") || server.contains("@-") || server.contains("[-") {
        return refuse("could be taken for an option");
    }
    let is_known = match url.split_once(':') {
        Some((scheme, rest)) if !is_relative(url) && !scheme.contains(['/', '[']) => {
            !rest.starts_with(':') && (!rest.starts_with("//") || SCHEMES.contains(&scheme))
        }
        _ => true,
    };
    if is_known { Ok(()) } else { refuse("names a transport that would run a program") }
}

/// The length of `https://host` or `user@host:` at the start of a URL. A path has none.
fn server_length(url: &str) -> usize {
    let Some((before, after)) = url.split_once(':') else { return 0 };
    if before.contains(['/', '\\']) || has_drive(url) {
        return 0;
    }
    match after.strip_prefix("//") {
        Some(rest) => url.len() - rest.len() + rest.find('/').unwrap_or(rest.len()),
        None => before.len() + 1,
    }
}

fn has_drive(url: &str) -> bool {
    matches!(url.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

fn is_local(url: &str) -> bool {
    server_length(url) == 0 || url.starts_with("file://")
}

fn is_relative(url: &str) -> bool {
    server_length(url) == 0 && !url.starts_with(['/', '\\', '~']) && !has_drive(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remote(url: &str, parent: Option<&Remote>) -> Option<Remote> {
        Remote::new(url, &Origin::File("teams/web.yaml".to_owned()), parent).ok()
    }

    #[test]
    fn a_relative_url_starts_at_the_file_or_the_repository_that_has_it() {
        assert_eq!(remote("../../company", None).unwrap().url(), "../company");
        for (parent, expected) in [
            ("https://example.com/acme/team.git", "https://example.com/acme/base.git"),
            ("git@example.com:acme/team.git", "git@example.com:acme/base.git"),
            ("ssh://git@example.com:22/acme/team/", "ssh://git@example.com:22/acme/base.git"),
            ("/srv/team", "/srv/base.git"),
        ] {
            let parent = remote(parent, None).unwrap();
            assert_eq!(remote("../base.git", Some(&parent)).unwrap().url(), expected);
            assert_eq!(remote("../../../base.git", Some(&parent)), None);
        }
    }

    #[test]
    fn a_password_or_a_token_is_a_credential_and_an_ssh_user_is_not() {
        for (url, expected) in [
            ("https://me:pw@example.com/a", &["me:pw"][..]),
            ("https://token@example.com/a", &["token"]),
            ("https://me:p/w@example.com/a", &["me:p/w"]),
            ("https://example.com/a?token=1", &["token=1"]),
            ("ssh://me:pw@example.com/a", &["me:pw"]),
            ("ssh://git@example.com/a", &[]),
            ("git@example.com:a", &[]),
            ("https://example.com:8443/@acme/a", &[]),
        ] {
            assert_eq!(credentials(url), expected, "{url}");
        }
    }

    #[test]
    fn no_url_of_a_fetched_layer_is_an_option_a_helper_or_a_folder_of_this_machine() {
        const PIECES: [&str; 14] =
            ["..", ".", "/", "\\", ":", "::", "://", "-", "@", "~", "ext", "file", "ssh", "a"];
        let parent = remote("https://example.com/acme/team", None).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let written: String = (0..rng.usize(1..7)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
            let Some(found) = remote(&written, Some(&parent)) else { continue };
            let url = found.url();
            // Git takes a URL for a path unless a colon comes before the first slash.
            let (start, rest) = url.split_once(':').expect(url);
            assert!(!start.contains('/') && !url.starts_with('-') && !url.starts_with("file://"), "{url}");
            assert!(
                !rest.starts_with(':')
                    && (!rest.starts_with("//") || start.contains("ssh") || start == "https"),
                "{url}"
            );
            assert!(path::RelPath::new(&found.folder()).is_ok(), "{url}");
        }
    }
}
