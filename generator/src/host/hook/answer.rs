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
    /// The answer to any event but an end.
    Specific {
        /// What is to become of the event.
        hook_specific_output: EventOutput,
    },
    /// The answer to an agent that is about to end its turn.
    End(EndDecision),
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct EventOutput {
    /// The event that is answered.
    hook_event_name: String,
    /// What is to become of a call that an agent is about to make.
    #[serde(flatten)]
    decision: Option<CallDecision>,
    /// What the agent is told.
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_context: Option<String>,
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
    /// It may not end yet.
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

    /// Gives the agent of an event something to read.
    pub fn tell(event: &str, text: String) -> Answer {
        let output =
            EventOutput { hook_event_name: event.to_owned(), additional_context: Some(text), decision: None };
        Answer(AnswerBody::Specific { hook_specific_output: output })
    }

    fn to_call(decision: CallDecision) -> Answer {
        let hook_event_name = "PreToolUse".to_owned();
        let output = EventOutput { hook_event_name, decision: Some(decision), additional_context: None };
        Answer(AnswerBody::Specific { hook_specific_output: output })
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
