//! A goal from one prompt to the next, and the end of a turn.

use rolecast::internals::TokenUsage;

use super::{
    HOSTS, POLICY, START, assert_not_told, assert_told, ends, heard, ledger, play, play_in, repository,
    resume, story, told, works,
};
use crate::support::hosts::{Host, Hosts, Script};

const REMINDER: &str = "The work as it is now has not passed its review.";

fn a_stop_before_the_review_is_held_once_and_a_side_question_not_at_all() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let first = play(&sandbox, host, Script::new().shell(START).spawn("implementer", works("two")));
        assert_eq!(first.endings, 2, "{host:?}");
        assert_told(&first, host, REMINDER);

        let question = resume(&sandbox, host, Script::new().spawn("code_mapper", ends("COMPLETE")));
        assert_eq!(question.endings, 1, "{host:?}");
        assert_told(
            &question,
            host,
            "A goal is open, with freedom=LOCAL risk=NORMAL status=READY. Next: do `verify`",
        );
        assert_not_told(&question.children[0], host, "Rolecast: ");

        // A commit changes no file, and an edit does.
        let commit = "git -c user.name=T -c user.email=t@example.com commit -qam work";
        let passed = resume(&sandbox, host, Script::new().spawn("test_reviewer", ends("PASS")).shell(commit));
        assert_eq!(passed.endings, 1, "{host:?}: {}", told(&passed));
        assert!(heard(&passed.children[0]).contains("+two"), "{host:?}");
        assert_eq!(story(&ledger(&sandbox)[0]), "implementer:COMPLETE test_reviewer:PASS done", "{host:?}");
    }
}

fn an_edit_after_the_pass_needs_another() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let script = Script::new()
            .shell(START)
            .spawn("implementer", works("two"))
            .spawn("test_reviewer", ends("PASS"));
        let main = play(&sandbox, host, script.shell("echo three >> src/app.txt"));
        assert_eq!(main.endings, 2, "{host:?}");
        assert_told(&main, host, REMINDER);
    }
}

fn after_a_refusal_the_person_has_the_last_word() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let mut script = Script::new().shell(START);
        for line in ["two", "three"] {
            script =
                script.spawn("implementer", works(line)).spawn("test_reviewer", ends("FAIL_IMPLEMENTATION"));
        }
        let refused = play(&sandbox, host, script.spawn("implementer", works("refused")));
        assert_told(&refused, host, "`implementer` has had all its tries. Next: start `implementer_deep`");
        assert_eq!(refused.endings, 1, "{host:?}");

        resume(
            &sandbox,
            host,
            Script::new().spawn("implementer", works("four")).spawn("test_reviewer", ends("PASS")),
        );
        assert_eq!(sandbox.read("src/app.txt"), "one\ntwo\nthree\nfour\n", "{host:?}");
        assert_eq!(ledger(&sandbox)[0]["end"], "done", "{host:?}");
    }
}

fn strict_refuses_until_the_person_says_go_on() {
    for host in HOSTS {
        let sandbox = repository(&format!("{POLICY}routing: {{ hold: strict }}\n"));
        let script = Script::new()
            .spawn("implementer", works("no-goal"))
            .shell(START)
            .spawn("code_mapper", ends("COMPLETE"))
            .spawn("implementer_cheap", works("wrong-role"))
            .spawn("implementer", works("no-contract"));
        let refused = play(&sandbox, host, script);
        for reason in
            ["no goal is open", "it is not the turn of `implementer_cheap`", "the goal has no contract"]
        {
            assert_told(&refused, host, reason);
        }
        assert!(refused.children[1].has_started(), "{host:?}");
        resume(&sandbox, host, Script::new().spawn("implementer_strong", works("two")));
        assert_eq!(sandbox.read("src/app.txt"), "one\ntwo\n", "{host:?}");
        assert_eq!(ledger(&sandbox)[0]["followed"], false, "{host:?}");
    }
}

fn an_abandoned_goal_binds_neither_the_next_nor_another_session() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let with_contract = |text: &str| format!("echo 'Goal: {text}' | {START} --contract -");
        let script = Script::new()
            .shell(&with_contract("the first"))
            .spawn("implementer", ends("ENVIRONMENT_BLOCKED"));
        let stopped = play(&sandbox, host, script);
        assert_told(&stopped, host, "Next: stop, and ask the user");
        assert_eq!(stopped.endings, 1, "{host:?}");

        let next = resume(
            &sandbox,
            host,
            Script::new().shell(&with_contract("the second")).spawn("implementer", works("two")),
        );
        assert!(next.results[0].contains("The goal before this one was not done"), "{host:?}");
        assert!(heard(&next.children[0]).contains("Goal: the second"), "{host:?}");

        let other = play(
            &sandbox,
            host,
            Script::new().shell("rolecast goal").spawn("implementer_deep", works("three")),
        );
        assert!(other.results[0].contains("No goal is open"), "{host:?}");
        assert!(!heard(&other.children[0]).contains("Goal: the"), "{host:?}");
        assert_told(&other, host, "No goal was open, so one was opened with no facts.");
        let stories: Vec<_> = ledger(&sandbox).iter().map(story).collect();
        let expected = [
            "implementer:ENVIRONMENT_BLOCKED abandoned",
            "implementer:COMPLETE open",
            "implementer_deep:COMPLETE open",
        ];
        assert_eq!(stories, expected, "{host:?}");
    }
}

fn after_a_compaction_the_main_agent_is_told_where_it_stands() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let hosts = Hosts::of(&sandbox);
        let session = match host {
            Host::Claude => hosts.session(host).env("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "1"),
            Host::Codex | Host::CodexV1 => {
                hosts.session(host).args(&["-c", "model_auto_compact_token_limit=40000"])
            }
        };
        let usage = TokenUsage { input: 50_000, ..TokenUsage::default() };
        let main = play_in(session, Script::new().uses(usage).shell(START).shell("true").shell("true"));
        let is_compacted = |request: &&rolecast::internals::ModelRequest| {
            request.parts().any(|part| part.contains("A summary of"))
        };
        let request =
            main.requests.iter().rfind(is_compacted).unwrap_or_else(|| panic!("{host:?} did not compact"));
        let stand = "A goal is open, with freedom=LOCAL risk=NORMAL status=READY. Next: start `implementer`";
        assert!(request.parts().any(|part| part.contains(stand)), "{host:?}: {}", told(&main));
    }
}

crate::tests! {
    a_stop_before_the_review_is_held_once_and_a_side_question_not_at_all needs Hosts,
    an_edit_after_the_pass_needs_another needs Hosts,
    after_a_refusal_the_person_has_the_last_word needs Hosts,
    strict_refuses_until_the_person_says_go_on needs Hosts,
    an_abandoned_goal_binds_neither_the_next_nor_another_session needs Hosts,
    after_a_compaction_the_main_agent_is_told_where_it_stands needs Hosts,
}
