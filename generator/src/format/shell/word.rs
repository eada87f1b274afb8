//! A word of a command, as far as it can be known without running the script.

/// One word as it is written, which the shell may turn into several.
#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    /// The program gets just this text.
    Exact(String),
    /// It gets any number of words, none of which starts with a dash.
    Operands,
    /// It gets the names of files that fit this pattern, and a file can be named like an option.
    Pattern(String),
    /// It gets any words at all.
    Unknown,
}

impl Word {
    pub fn exact(&self) -> Option<&str> {
        match self {
            Word::Exact(text) => Some(text),
            Word::Operands | Word::Pattern(_) | Word::Unknown => None,
        }
    }

    pub fn is(&self, text: &str) -> bool {
        self.exact() == Some(text)
    }

    /// `list` is one text, with spaces between the names.
    pub fn is_among(&self, list: &str) -> bool {
        self.exact().is_some_and(|text| is_listed(list, text))
    }

    /// Whether it is written as an option. A lone `-` stands for a file.
    pub fn is_option(&self) -> bool {
        self.exact().is_some_and(|text| text.starts_with('-') && text != "-")
    }

    /// Whether it may become an option that is not written in the script.
    pub fn may_hide_an_option(&self) -> bool {
        matches!(self, Word::Pattern(_) | Word::Unknown)
    }
}

/// `list` is one text, with spaces between the names.
pub fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}
