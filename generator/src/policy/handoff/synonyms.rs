//! The other words by which writers label the usual parts of a form. A model that works in Japanese
//! translates the titles, and does so differently each time.
//!
//! A model wrote the Japanese ones, and no native speaker has reviewed them.

use crate::base::text;

/// The labels of each group mean the same. A `*` stands for any few characters.
const GROUPS: &[&[&str]] = &[
    &["status", "contract status", "readiness", "状態", "ステータス", "契約*状態", "契約ステータス"],
    &["goal", "objective", "purpose", "目的", "目標", "ゴール", "目的と理由"],
    &[
        "non-goals",
        "non-goal",
        "out of scope",
        "対象外",
        "非目標",
        "非ゴール",
        "範囲外",
        "スコープ外",
        "やらないこと",
    ],
    &[
        "acceptance criteria",
        "criteria",
        "acceptance",
        "success criteria",
        "completion conditions",
        "completion condition",
        "done when",
        "受*基準",
        "受*条件",
        "完了条件",
        "完了基準",
        "合格基準",
    ],
    &[
        "allowed change surface",
        "change surface",
        "allowed surface",
        "surface",
        "scope",
        "allowed changes",
        "allowed files",
        "変更*範囲",
        "許*範囲",
        "変更対象",
        "変更してよい*",
        "変更可能*",
        "範囲",
        "作業範囲",
        "スコープ",
    ],
    &["invariants", "不変条件", "変えてはいけない*", "変更してはいけない*", "変更禁止*"],
    &["constraints", "制約", "制約*根拠", "制約事項"],
    &["fixed decisions", "決定事項", "確定事項", "固定*決定", "決定済み*"],
    &["delegated decisions", "委任*", "委譲*"],
    &["assumptions", "前提", "前提条件", "仮定"],
    &[
        "verification plan",
        "verification",
        "test plan",
        "検証",
        "検証計画",
        "検証方法",
        "検証手順",
        "確認方法",
        "テスト計画",
    ],
    &[
        "risk",
        "risk class",
        "risk level",
        "リスク",
        "リスク区分",
        "リスククラス",
        "リスクレベル",
        "リスク分類",
    ],
    &["freedom", "design freedom", "residual design freedom", "residual freedom", "*自由度", "*裁量"],
    &["implementation route", "implement route", "実装*ルート", "実装経路"],
    &["review route", "レビュー*ルート", "レビュー経路"],
    &["escalation conditions", "escalation", "エスカレーション", "エスカレーション*条件", "差し戻し条件"],
    &["approvals", "approval", "承認", "決定と承認"],
    &["evidence", "証拠", "根拠"],
    &[
        "routing facts",
        "facts",
        "other facts",
        "routing",
        "routes",
        "flags",
        "ルーティング*",
        "事実",
        "その他の事実",
    ],
    // These are the usual names of stages.
    &["implement", "implementation", "実装"],
    &["verify", "verification", "検証"],
    &["review", "レビュー"],
    &["plan", "planning", "計画"],
];

/// The groups that a label is in. The label must be folded.
pub fn groups_of(label: &str) -> Vec<&'static [&'static str]> {
    let mut groups = GROUPS.to_vec();
    groups.retain(|group| group.iter().any(|pattern| matches(pattern, label)));
    groups
}

/// Whether one of the groups has this name.
pub fn include(groups: &[&[&str]], name: &str) -> bool {
    let name = text::fold(name);
    groups.iter().any(|group| group.iter().any(|pattern| matches(pattern, &name)))
}

fn matches(pattern: &str, label: &str) -> bool {
    /// More than this would let a whole sentence pass for a label.
    const MAX_WILD_CHARACTERS: usize = 8;
    let Some((start, end)) = pattern.split_once('*') else {
        return pattern.chars().filter(|c| !matches!(c, ' ' | '-')).eq(label.chars());
    };
    let wild = label.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    wild.is_some_and(|wild| wild.chars().count() <= MAX_WILD_CHARACTERS)
}
