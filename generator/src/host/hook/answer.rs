//! What a hook prints for its host. The hosts define this shape.

use schemars::JsonSchema;
use serde::Serialize;

use super::Arguments;

/// The guard's answer to a hook event.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Answer(AnswerBody);

#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum AnswerBody {
    /// The answer to a call that an agent is about to make, or to the start of a session.
    Specific {
        /// What is to become of the event.
        hook_specific_output: EventOutput,
    },
    /// The answer to a child that is about to end.
    End(EndDecision),
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "hookEventName", rename_all_fields = "camelCase")]
enum EventOutput {
    /// An agent is about to make a call.
    PreToolUse(CallDecision),
    /// A session begins, or goes on after a pause or a compaction.
    SessionStart {
        /// What the main agent is told.
        additional_context: String,
    },
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "permissionDecision", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum CallDecision {
    /// The call is refused.
    Deny {
        /// Why, in words for the model.
        permission_decision_reason: String,
    },
    /// The call goes on in a narrower form. The host still asks its user whatever it would ask.
    Allow {
        /// The call's new arguments.
        updated_input: Arguments,
    },
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "decision", rename_all = "lowercase")]
enum EndDecision {
    /// The child may not end yet.
    Block {
        /// What it has yet to do, in words for the model.
        reason: String,
    },
}

impl Answer {
    pub fn refuse(reason: String) -> Answer {
        Answer::to_call(CallDecision::Deny { permission_decision_reason: reason })
    }

    pub fn rewrite(arguments: Arguments) -> Answer {
        Answer::to_call(CallDecision::Allow { updated_input: arguments })
    }

    pub fn send_back(reason: String) -> Answer {
        Answer(AnswerBody::End(EndDecision::Block { reason }))
    }

    pub fn greet(additional_context: String) -> Answer {
        Answer(AnswerBody::Specific {
            hook_specific_output: EventOutput::SessionStart { additional_context },
        })
    }

    fn to_call(decision: CallDecision) -> Answer {
        Answer(AnswerBody::Specific { hook_specific_output: EventOutput::PreToolUse(decision) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(answer: Answer, expected: &str) {
        assert_eq!(serde_json::to_string(&answer).unwrap(), expected);
    }

    #[test]
    fn each_answer_is_written_as_the_hosts_read_it() {
        check(
            Answer::refuse("no".into()),
            r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"no"}}"#,
        );
        check(
            Answer::rewrite(Arguments::from_iter([("a".into(), 1.into())])),
            r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{"a":1}}}"#,
        );
        check(Answer::send_back("again".into()), r#"{"decision":"block","reason":"again"}"#);
    }
}
