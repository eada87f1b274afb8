//! Estimates what an accepted change costs, and how far chance may have moved that figure.
//!
//! The figure is a ratio of two sums over the same goals: all that they spent, and how many were accepted.
//! Its error comes from leaving out one goal at a time, which is called the jackknife. Costs are skewed,
//! so that is done on their logarithm.

use schemars::JsonSchema;
use serde::Serialize;

/// With fewer accepted goals than this, there is no interval.
pub const MIN_ACCEPTED: usize = 5;

/// The quantile of the normal distribution for 95% confidence on both sides.
const Z_95: f64 = 1.959_964;

/// What one goal spent, and whether that bought a change.
#[derive(Clone, Copy)]
pub struct Purchase {
    pub spent: f64,
    pub is_accepted: bool,
}

/// A figure with its 95% confidence interval.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct Estimate {
    /// The figure itself.
    pub value: f64,
    /// The lower end. It is null with fewer than five accepted goals.
    pub low: Option<f64>,
    /// The upper end. It is null with fewer than five accepted goals.
    pub high: Option<f64>,
    #[serde(skip)]
    error: Option<Error>,
}

/// The error of a figure's logarithm.
#[derive(Clone, Copy)]
struct Error {
    variance: f64,
    degrees_of_freedom: f64,
}

impl Estimate {
    /// It is `None` if nothing was accepted, or nothing spent.
    pub(super) fn per_accepted(purchases: &[Purchase]) -> Option<Estimate> {
        let spent: f64 = purchases.iter().map(|purchase| purchase.spent).sum();
        let accepted = purchases.iter().filter(|purchase| purchase.is_accepted).count();
        if accepted == 0 || spent <= 0.0 {
            return None;
        }
        let value = spent / accepted as f64;
        if accepted < MIN_ACCEPTED {
            return Some(Estimate::new(value, None));
        }

        let mut without_each = Vec::new();
        for purchase in purchases {
            let others_accepted = accepted - usize::from(purchase.is_accepted);
            without_each.push(((spent - purchase.spent) / others_accepted as f64).ln());
        }
        let count = purchases.len() as f64;
        let mean = without_each.iter().sum::<f64>() / count;
        let squares: f64 = without_each.iter().map(|figure| (figure - mean).powi(2)).sum();
        let error = Error { variance: squares * (count - 1.0) / count, degrees_of_freedom: count - 1.0 };
        // If one goal has spent it all, nothing can be said of the error.
        Some(Estimate::new(value, if error.variance.is_finite() { Some(error) } else { None }))
    }

    /// This figure over another that was measured on other goals.
    pub(super) fn over(self, other: Estimate) -> Estimate {
        let mut error = None;
        if let (Some(one), Some(other)) = (self.error, other.error) {
            // The smaller sample's degrees of freedom err on the side of a wider interval.
            let degrees_of_freedom = one.degrees_of_freedom.min(other.degrees_of_freedom);
            error = Some(Error { variance: one.variance + other.variance, degrees_of_freedom });
        }
        Estimate::new(self.value / other.value, error)
    }

    fn new(value: f64, error: Option<Error>) -> Estimate {
        let factor = error.map(|error| (t_95(error.degrees_of_freedom) * error.variance.sqrt()).exp());
        Estimate {
            value: rounded(value),
            low: factor.map(|factor| rounded(value / factor)),
            high: factor.map(|factor| rounded(value * factor)),
            error,
        }
    }
}

/// Six significant digits are more than any sample supports, and the same on every machine.
fn rounded(figure: f64) -> f64 {
    format!("{figure:.5e}").parse().unwrap_or(figure)
}

/// The quantile of Student's t for 95% on both sides, by the Cornish-Fisher series. From four degrees of
/// freedom on it is right within 0.01.
fn t_95(degrees_of_freedom: f64) -> f64 {
    let z = Z_95;
    let first = (z.powi(3) + z) / 4.0;
    let second = (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / 96.0;
    let third = (3.0 * z.powi(7) + 19.0 * z.powi(5) + 17.0 * z.powi(3) - 15.0 * z) / 384.0;
    z + first / degrees_of_freedom + second / degrees_of_freedom.powi(2) + third / degrees_of_freedom.powi(3)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    const TRIALS: usize = 2_000;
    const ACCEPTANCE: f64 = 0.8;

    /// Goals whose costs are log-normal, so that one in six costs more than 2.7 times the median.
    fn sample(random: &mut fastrand::Rng, goals: usize) -> Option<Estimate> {
        let mut purchases = Vec::new();
        for _ in 0..goals {
            let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
            purchases.push(Purchase { spent: normal.exp(), is_accepted: random.f64() < ACCEPTANCE });
        }
        Estimate::per_accepted(&purchases)
    }

    /// The share of the intervals that hold the truth.
    fn coverage(truth: f64, mut estimate: impl FnMut() -> Option<Estimate>) -> f64 {
        let mut hits = Vec::new();
        for _ in 0..TRIALS {
            if let Some(Estimate { low: Some(low), high: Some(high), .. }) = estimate() {
                hits.push((low..=high).contains(&truth));
            }
        }
        hits.iter().filter(|&&is_hit| is_hit).count() as f64 / hits.len() as f64
    }

    #[test]
    fn intervals_hold_the_truth_about_as_often_as_they_say() {
        let mut random = fastrand::Rng::with_seed(1);
        for (goals, least) in [(8, 0.89), (20, 0.92), (100, 0.94)] {
            let of_figure = coverage(0.5_f64.exp() / ACCEPTANCE, || sample(&mut random, goals));
            let of_ratio =
                coverage(1.0, || Some(sample(&mut random, goals)?.over(sample(&mut random, goals)?)));
            assert!((least..0.98).contains(&of_figure), "{goals}: {of_figure}");
            assert!((0.94..0.99).contains(&of_ratio), "{goals}: {of_ratio}");
        }
    }

    #[test]
    fn the_quantiles_are_those_of_the_tables() {
        for (degrees_of_freedom, quantile) in [(4.0, 2.776), (10.0, 2.228), (100.0, 1.984)] {
            assert!((t_95(degrees_of_freedom) - quantile).abs() < 0.01);
        }
    }
}
