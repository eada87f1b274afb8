//! Checks that each price belongs to a tier and is not negative.

use indexmap::IndexMap;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;
use crate::policy::{Layers, Price, syntax};

/// The prices by tier and then by host. Each tier is spelled as it is under `models`.
pub fn prices(
    written: &syntax::Policy,
    layers: &Layers,
    problems: &mut Diagnostics,
) -> IndexMap<String, IndexMap<String, Price>> {
    let mut prices = IndexMap::new();
    for (name, by_host) in &written.prices {
        let place = layers.place(&["prices", name]).key();
        if by_host.values().any(is_negative) {
            problems.push(Diagnostic::error(Code::BadValue, "a price cannot be negative").at(place));
            continue;
        }
        match text::pick("tier", name, written.models.keys()) {
            Ok(tier) => {
                prices.insert(tier.to_owned(), by_host.clone());
            }
            Err(problem) => problems.push(problem.at(place)),
        }
    }
    prices
}

fn is_negative(price: &Price) -> bool {
    let amounts = [price.input, price.output, price.cached.unwrap_or(0.0), price.cache_write.unwrap_or(0.0)];
    amounts.iter().any(|&amount| amount < 0.0)
}
