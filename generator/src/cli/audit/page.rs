//! Lays out an audit's report as a web page, which has no script and fetches nothing.

use minijinja::value::{Serde, Value};
use minijinja::{Environment, UndefinedBehavior, context};

use super::{charts, tables, words};
use crate::base::text;
use crate::ops::audit::Report;

const TEMPLATE: &str = include_str!("page.html");

/// How many of the latest goals are listed. JSON and CSV have them all.
const GOALS_SHOWN: usize = 20;

pub fn html(report: &Report) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let context = context! {
        coverage => words::coverage(report),
        tables => Value::from(Serde(tables::tables(report, GOALS_SHOWN))),
        charts => Value::from(Serde(charts::charts(report))),
    };
    // The `.html` in the template's name is what turns escaping on.
    let page = environment.render_named_str("page.html", &text::lf(TEMPLATE), context);
    page.expect("the tests render every part of the page") + "\n"
}
