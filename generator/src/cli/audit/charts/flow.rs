//! The chart of how goals went from a route, through an escalation, to a verdict.
//!
//! It has a column of nodes for each of those three. The goals that went the same way are one ribbon
//! across the columns. Heights are in pixels, and widths in percent.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::Serialize;

use super::rounded;
use crate::ops::audit::Goal;
use crate::routing::Destination;

const COLUMNS: usize = 3;

/// The height of all goals together.
const GOALS_HEIGHT: f64 = 220.0;
/// A node takes at least this much room, so that its label fits.
const MIN_NODE_ROOM: f64 = 16.0;
const GAP_BETWEEN_NODES: f64 = 8.0;
/// A thinner ribbon could not be seen.
const MIN_RIBBON_HEIGHT: f64 = 1.0;

/// How many colours the page has for routes.
const COLOURS: usize = 6;

#[derive(Serialize)]
pub struct Flow {
    height: f64,
    nodes: Vec<FlowNode>,
    ribbons: Vec<Ribbon>,
}

#[derive(Serialize)]
struct FlowNode {
    column: usize,
    name: String,
    goals: usize,
    top: f64,
    height: f64,
}

#[derive(Serialize)]
struct Ribbon {
    /// The data of an SVG path.
    outline: String,
    colour: usize,
    title: String,
}

/// The name of a goal's node in each column.
type Way<'a> = [&'a str; COLUMNS];

/// For the nodes of one column from the top down, the height at which the next ribbon meets each.
type RibbonTops<'a> = IndexMap<&'a str, f64>;

/// `routes` are the names of the routes, in the order in which they get their colours.
pub fn flow(goals: &[Goal], routes: &[&str]) -> Option<Flow> {
    if goals.is_empty() {
        return None;
    }
    let mut goals_by_way: IndexMap<Way<'_>, usize> = IndexMap::new();
    for goal in goals {
        let escalation = goal.escalated_to.as_ref().map_or("not escalated", Destination::as_str);
        *goals_by_way.entry([&goal.route, escalation, &goal.verdict]).or_default() += 1;
    }

    let goal_height = GOALS_HEIGHT / goals.len() as f64;
    let mut flow = Flow { height: 0.0, nodes: Vec::new(), ribbons: Vec::new() };
    let mut columns = Vec::new();
    for column in 0..COLUMNS {
        columns.push(flow.add_column(column, &goals_by_way, goal_height));
    }

    // Ribbons that are in the order of their nodes cross each other least.
    goals_by_way.sort_by_cached_key(|way, _| node_positions(way, &columns));
    for (way, &count) in &goals_by_way {
        let height = count as f64 * goal_height;
        let mut tops = [0.0; COLUMNS];
        for column in 0..COLUMNS {
            tops[column] = columns[column][way[column]];
            columns[column][way[column]] += height;
        }
        let route_index = routes.iter().position(|route| *route == way[0]).unwrap_or(0);
        flow.ribbons.push(Ribbon {
            outline: outline(tops, height.max(MIN_RIBBON_HEIGHT)),
            colour: route_index % COLOURS,
            title: format!("{}: {count}", way.join(" → ")),
        });
    }
    Some(flow)
}

impl Flow {
    /// Stacks the nodes of a column, with the largest on top.
    fn add_column<'a>(
        &mut self,
        column: usize,
        goals_by_way: &IndexMap<Way<'a>, usize>,
        goal_height: f64,
    ) -> RibbonTops<'a> {
        let mut goals_by_node: IndexMap<&str, usize> = IndexMap::new();
        for (way, count) in goals_by_way {
            *goals_by_node.entry(way[column]).or_default() += count;
        }
        goals_by_node.sort_by_cached_key(|_, &goals| Reverse(goals));

        let mut ribbon_tops = RibbonTops::new();
        let mut height_so_far = 0.0;
        for (name, goals) in goals_by_node {
            let height = goals as f64 * goal_height;
            let room = height.max(MIN_NODE_ROOM);
            let top = height_so_far + (room - height) / 2.0;
            self.nodes.push(FlowNode {
                column,
                name: name.to_owned(),
                goals,
                top: rounded(top),
                height: rounded(height),
            });
            ribbon_tops.insert(name, top);
            height_so_far += room + GAP_BETWEEN_NODES;
        }
        self.height = self.height.max(height_so_far.ceil());
        ribbon_tops
    }
}

/// The position from the top of each node on a way.
fn node_positions(way: &Way<'_>, columns: &[RibbonTops<'_>]) -> Vec<Option<usize>> {
    columns.iter().zip(way).map(|(nodes, name)| nodes.get_index_of(name)).collect()
}

/// The path goes along the ribbon's top edge from left to right, and back along its bottom edge.
fn outline(tops: [f64; COLUMNS], height: f64) -> String {
    let [left, middle, right] = tops;
    let top_edge =
        format!("M0 {left:.1}C25 {left:.1} 25 {middle:.1} 50 {middle:.1}S75 {right:.1} 100 {right:.1}");
    let [left, middle, right] = tops.map(|top| top + height);
    let bottom_edge =
        format!("V{right:.1}C75 {right:.1} 75 {middle:.1} 50 {middle:.1}S25 {left:.1} 0 {left:.1}Z");
    top_edge + &bottom_edge
}
