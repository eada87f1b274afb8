//! The stable name of each kind of diagnostic. Scripts match on these names, and a policy accepts
//! a warning by listing one under `allow`, so a released name never changes.

use std::fmt;

/// Declares the codes from one table, which is also the manual's list of them.
macro_rules! codes {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
            /// The code that a pack's manifest gives to one of its checks.
            OfPack(String),
        }

        impl Code {
            /// Each of Rolecast's own codes, with what it means.
            pub const ALL: &[(&str, &str)] = &[$(($name, $meaning),)*];

            pub fn as_str(&self) -> &str {
                match self {
                    $(Code::$variant => $name,)*
                    Code::OfPack(name) => name,
                }
            }
        }
    };
}

codes! {
    AccessConflict "access-conflict" "A role's native keys give it more than the policy does.",
    AlreadyExists "already-exists" "A command would replace a policy or a pack.",
    BadExample "bad-example" "An example of the routing does not hold.",
    BadMarkers "bad-markers" "The `rolecast:begin` and `rolecast:end` lines do not make one block.",
    BadName "bad-name" "A name is reserved, or cannot serve as a file's name.",
    BadPack "bad-pack" "A pack's manifest contradicts itself, or its template writes a file that is not valid.",
    BadPath "bad-path" "A path leaves the project, or some system refuses it.",
    BadSettings "bad-settings" "A host's settings file has a key that Rolecast cannot work beside.",
    BadState "bad-state" "The lock or the install record cannot be read.",
    BadTemplate "bad-template" "A template or an expression fails.",
    BadValue "bad-value" "A value has the wrong type, range or place.",
    BrokenInvariant "broken-invariant" "For some facts, an invariant of the routing does not hold.",
    BuiltInCommand "built-in-command" "A command has the name of one that a host has built in.",
    Conflict "conflict" "Something that Rolecast did not write is in an output's way.",
    Credential "credential" "A value looks like a secret, where the name of a variable belongs.",
    DeadRow "dead-row" "A row of the routing can never win.",
    Drift "drift" "The outputs are out of step with the policy.",
    Duplicate "duplicate" "One key or name is given twice.",
    EditedCopy "edited-copy" "A copy in `rolecast.vendor/` is not as it was fetched.",
    EmptyMirror "empty-mirror" "A mirror's glob matches nothing.",
    EndlessLoop "endless-loop" "Recovery can go round for ever.",
    FetchFailed "fetch-failed" "`update` could not fetch a layer from git.",
    FullAccess "full-access" "What `install --full-access` reaches on a host.",
    GuardIdle "guard-idle" "The host does not run the guard.",
    HiddenCommand "hidden-command" "A host finds another command or skill with the name of a command.",
    HiddenRole "hidden-role" "Another agent of the same name may run in a role's place.",
    HiddenSkill "hidden-skill" "A host finds another skill with the name of a mirrored one.",
    HidesFile "hides-file" "An output keeps a host from loading something of the user's.",
    HostExpands "host-expands" "A host would act on a piece of a command's text.",
    HostFailed "host-failed" "A host is missing, too old, or did not finish its run.",
    IgnoredCopy "ignored-copy" "Git ignores the copies of a mirrored file that it tracks, or a copy in `rolecast.vendor/`.",
    IgnoredOutput "ignored-output" "Git ignores an output, so teammates do not get it.",
    IgnoredKey "ignored-key" "The host accepts a native key in that place, and does nothing with it.",
    InheritedModel "inherited-model" "A role has a model on several hosts, and none on another.",
    ImportRepair "import-repair" "`import` read a file in the one way that makes sense, or set a key aside.",
    ImportSkipped "import-skipped" "`import` left a file as it is.",
    ImpossibleHistory "impossible-history" "The outcomes that were given cannot have come in that order.",
    Interrupted "interrupted" "The run was stopped, or a file changed under it.",
    Io "io" "The system refused to read, write or run something.",
    LeftAttached "left-attached" "`detach` left something that names Rolecast, or a hand edit kept it from a change.",
    LegacyModel "legacy-model" "The host has a successor for a model.",
    LinkClash "link-clash" "Links make one file of two things that must differ.",
    LostState "lost-state" "The lock or the install record is gone, so some of the past is unknown.",
    Mismatch "mismatch" "A real host did not do what the policy says.",
    MissingEffort "missing-effort" "An agent has a model and no effort.",
    MissingFact "missing-fact" "The route depends on a fact that was not given.",
    MissingFile "missing-file" "A file that is named is not there.",
    MissingSkill "missing-skill" "A role names a skill that a host does not find.",
    MissingKey "missing-key" "A required key is not there.",
    MissingSource "missing-source" "A mirror's source is not checked out, or git ignores all of it.",
    NativeAppend "native-append" "A host gets a key called `append` or `prepend`, since no list is inherited there.",
    NoLogs "no-logs" "`audit` found nothing to measure.",
    NotASubagent "not-a-subagent" "The routing or a command gives work to an agent that cannot be started.",
    NotEnforced "not-enforced" "Nothing holds a limit that the policy states.",
    NotFetched "not-fetched" "A layer from git has no copy in `rolecast.vendor/`, or the lock pins none or another.",
    NotInstalled "not-installed" "Nothing is installed user-wide.",
    NotLoaded "not-loaded" "The host does not load a file that holds part of the policy.",
    NotProved "not-proved" "`verify` could not try something.",
    OldPrice "old-price" "`update --models` changed a model that has a price.",
    OtherPolicy "other-policy" "The folder's outputs belong to another policy, or it is a user-wide folder.",
    OutputClash "output-clash" "Two outputs claim one path, or an output would replace an input.",
    Overridden "overridden" "A setting or a variable of the user's beats the policy.",
    PackCheck "pack-check" "A pack's check that has no code of its own.",
    PastLimit "past-limit" "An input is past one of the stated limits.",
    PersonalFile "personal-file" "Whether git keeps `rolecast.local.yaml` out of a commit.",
    PresetModel "preset-model" "A tier has no model id for a host, and takes the presets'.",
    PrivateFile "private-file" "A mirror or `include` left out something private, or a text comes from a private file.",
    RateAlert "rate-alert" "A recovery row is used more often than its `alert` allows.",
    RoleMerged "role-merged" "A role looks new, but is merged with a base's role of the same name.",
    RoutingGap "routing-gap" "Some facts or some outcome have no row.",
    SentTwice "sent-twice" "A host gets the routing text, a rule or a skill more than once.",
    SkippedLogs "skipped-logs" "`audit` could not read some lines or files.",
    Syntax "syntax" "A file is not valid UTF-8, YAML, TOML or JSON.",
    TextCutOff "text-cut-off" "An instruction file is longer than its host reads.",
    Unaccepted "unaccepted" "`check --strict` found warnings that the policy does not accept.",
    UnknownKey "unknown-key" "A key is not one that Rolecast or the host knows.",
    UnknownModel "unknown-model" "A model id is not one that the pack or the host knows.",
    UnknownName "unknown-name" "A name refers to nothing.",
    UnreachedRole "unreached-role" "No stage and no recovery row leads to a role.",
    UnsafeProbe "unsafe-probe" "`verify` cannot start the host without risk.",
    UnsupportedEffort "unsupported-effort" "A host or a model lacks an effort.",
    UnusedAllow "unused-allow" "An entry of `allow` matches nothing.",
    UnusedEntry "unused-entry" "An entry for a host reaches no file, `defaults` reach no role, or `only` leaves a target none.",
    Usage "usage" "The command's arguments do not fit together, or do not fit the policy.",
    Version "version" "Another version of Rolecast wrote a file, or is needed to read it.",
    WeakerEscalation "weaker-escalation" "A recovery row hands work to a weaker role.",
    WidensLayer "widens-layer" "The policy widens a role of a layer from git, or weakens that layer's invariants or enforcement.",
    WiderRole "wider-role" "A role would get more than it has on another host, or than the user allows.",
    WithheldSetting "withheld-setting" "`install` left out a setting that needs a flag.",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
