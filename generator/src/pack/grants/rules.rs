//! Ordered rules that allow or deny tools, of which the last match wins.

use serde_json::{Map, Value};

use crate::pack::{GrantKeys, RuleKeys, Tools};

pub(super) const ALLOW: &str = "allow";
pub(super) const DENY: &str = "deny";

const ANY: &str = "*";

#[derive(Default)]
pub struct Rules(pub(super) Vec<Rule>);

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rule {
    pub tool: String,
    pub argument: String,
    pub action: String,
}

/// What the rules leave of one tool.
#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Unlimited,
    /// It is denied for any other argument. With none, it is denied outright.
    Only(Vec<String>),
}

impl Rules {
    /// The rules among the keys of a role's file or of a settings file.
    pub fn of(tools: &Tools, facts: &GrantKeys, keys: &Map<String, Value>) -> Rules {
        let mut rules = Rules(Vec::new());
        let Some(RuleKeys { key, switches, .. }) = &facts.rules else { return rules };
        if let Some(Value::Object(switches)) = switches.as_ref().and_then(|key| keys.get(key)) {
            for (tool, is_on) in switches {
                // One rule governs all the tools that edit.
                let rule_name = facts.takes().edit.first().filter(|_| tools.edit.contains(tool));
                rules.push(rule_name.unwrap_or(tool), ANY, if is_on == false { DENY } else { ALLOW });
            }
        }
        match keys.get(key) {
            Some(Value::String(action)) => rules.push(ANY, ANY, action),
            Some(Value::Object(by_tool)) => {
                for (tool, rule) in by_tool {
                    if let Value::String(action) = rule {
                        rules.push(tool, ANY, action);
                    }
                    for (argument, action) in rule.as_object().into_iter().flatten() {
                        rules.push(tool, argument, action.as_str().unwrap_or(ALLOW));
                    }
                }
            }
            _ => {}
        }
        rules
    }

    fn push(&mut self, tool: &str, argument: &str, action: &str) {
        self.0.push(Rule { tool: tool.to_owned(), argument: argument.to_owned(), action: action.to_owned() });
    }

    pub fn has_grants(&self) -> bool {
        self.0.iter().any(|rule| !rule.denies())
    }

    pub fn has_denials(&self) -> bool {
        self.0.iter().any(Rule::denies)
    }

    pub fn extend(&mut self, later: Rules) {
        self.0.extend(later.0);
    }

    pub(super) fn verdict(&self, tool: &str) -> Verdict {
        let mut verdict = Verdict::Unlimited;
        for rule in self.0.iter().filter(|rule| matches(&rule.tool, tool)) {
            match &mut verdict {
                _ if rule.argument == ANY && rule.denies() => verdict = Verdict::Only(Vec::new()),
                _ if rule.argument == ANY => verdict = Verdict::Unlimited,
                Verdict::Only(arguments) if rule.denies() => {
                    arguments.retain(|argument| !matches(&rule.argument, argument));
                }
                Verdict::Only(arguments) => arguments.push(rule.argument.clone()),
                Verdict::Unlimited => {}
            }
        }
        verdict
    }

    /// Whether a tool that is given for any argument has exceptions, or waits for a person's yes.
    /// `naming` is the rule by which the pack names the tool, and is no exception.
    pub(super) fn restrains(&self, tool: &str, naming: Option<&Value>) -> bool {
        let mut is_restrained = false;
        for rule in self.0.iter().filter(|rule| matches(&rule.tool, tool)) {
            if rule.argument == ANY {
                is_restrained = false;
            }
            let only_names = naming.is_some_and(|naming| naming.get(&rule.argument).is_some());
            is_restrained |= rule.action != ALLOW && !only_names;
        }
        is_restrained
    }

    /// Whether some call gets further under these rules than under `other`. The calls that are tried
    /// are the patterns of both, each taken as plain text.
    pub(super) fn allows_more_than(&self, other: &Rules) -> bool {
        let all = || self.0.iter().chain(&other.0);
        all().any(|Rule { tool, .. }| {
            all().any(|Rule { argument, .. }| self.leeway(tool, argument) > other.leeway(tool, argument))
        })
    }

    /// Rises from a denial, through a question and no rule at all, to an `allow`, which also overrides
    /// the user's own rules.
    fn leeway(&self, tool: &str, argument: &str) -> u8 {
        let last = self.0.iter().rfind(|rule| matches(&rule.tool, tool) && matches(&rule.argument, argument));
        match last.map(|rule| rule.action.as_str()) {
            Some(DENY) => 0,
            Some(ALLOW) => 3,
            Some(_) => 1,
            None => 2,
        }
    }

    /// The denials among `earlier` that these rules would take back, each as `tool` or `tool: argument`.
    pub fn overridden_denials(&self, earlier: &Rules) -> Vec<String> {
        let mut overridden = Vec::new();
        for grant in self.0.iter().filter(|rule| !rule.denies()) {
            let mut in_force: Vec<&Rule> = Vec::new();
            for rule in &earlier.0 {
                if rule.denies() && rule.overlaps(grant) {
                    in_force.push(rule);
                } else if !rule.denies() {
                    in_force.retain(|denial| !rule.covers(grant) && !rule.covers(denial));
                }
            }
            for denial in in_force {
                let mut name = denial.tool.clone();
                if denial.argument != ANY {
                    name += &format!(": {}", denial.argument);
                }
                if !overridden.contains(&name) {
                    overridden.push(name);
                }
            }
        }
        overridden
    }
}

impl Rule {
    pub fn denies(&self) -> bool {
        self.action == DENY
    }

    fn covers(&self, other: &Rule) -> bool {
        matches(&self.tool, &other.tool) && matches(&self.argument, &other.argument)
    }

    fn overlaps(&self, other: &Rule) -> bool {
        let either_matches = |one: &str, other: &str| matches(one, other) || matches(other, one);
        either_matches(&self.tool, &other.tool) && either_matches(&self.argument, &other.argument)
    }
}

/// `*` stands for any text and `?` for any one character.
fn matches(pattern: &str, name: &str) -> bool {
    wildmatch::WildMatch::new(pattern).matches(name)
}
