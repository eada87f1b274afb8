//! The way to a value through nested maps, such as `agents.enabled`.

use std::fmt;
use std::ops::Deref;

use serde_json::Value;

/// It derefs to its keys, the outermost first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyPath(Vec<String>);

impl KeyPath {
    /// Splits at every dot, as a manifest and a policy's `settings` are read.
    pub fn dotted(text: &str) -> KeyPath {
        text.split('.').collect()
    }

    /// This path with one more key.
    pub fn child(&self, key: &str) -> KeyPath {
        self.iter().map(String::as_str).chain([key]).collect()
    }

    /// All keys but the last.
    pub fn parent(&self) -> &[String] {
        &self[..self.len().saturating_sub(1)]
    }

    /// The path of its first `length` keys.
    pub fn prefix(&self, length: usize) -> KeyPath {
        self[..length].iter().collect()
    }

    /// Whether this is at or below a dotted `pattern`, in which `*` matches any one key.
    pub fn is_within(&self, pattern: &str) -> bool {
        let mut keys = self.iter();
        pattern.split('.').all(|part| keys.next().is_some_and(|key| part == "*" || part == key))
    }

    /// Whether this is the very key that such a pattern names.
    pub fn matches(&self, pattern: &str) -> bool {
        self.len() == pattern.split('.').count() && self.is_within(pattern)
    }

    /// The value that this path leads to.
    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        let mut value = root;
        for key in self.iter() {
            value = value.get(key)?;
        }
        Some(value)
    }
}

impl Deref for KeyPath {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl<T: AsRef<str>> FromIterator<T> for KeyPath {
    fn from_iter<I: IntoIterator<Item = T>>(keys: I) -> KeyPath {
        KeyPath(keys.into_iter().map(|key| key.as_ref().to_owned()).collect())
    }
}

/// As TOML writes a dotted key: one that is not a bare word stands in quotes.
impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, key) in self.iter().enumerate() {
            if index > 0 {
                f.write_str(".")?;
            }
            let is_bare = !key.is_empty()
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            if is_bare {
                f.write_str(key)?;
            } else {
                // TOML reads every escape of JSON's, and needs one more.
                f.write_str(&Value::from(key.as_str()).to_string().replace('\u{7f}', "\\u007f"))?;
            }
        }
        Ok(())
    }
}
