//! Work on all cores, where there is enough of it to repay starting threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

const WORTHWHILE: usize = 48;

/// Maps in order, like `iter().map()`.
pub fn map<'a, T: Sync, U: Send>(items: &'a [T], work: impl Fn(&'a T) -> U + Sync + Send) -> Vec<U> {
    map_of_size(items.len(), items, work)
}

/// The same for a few items whose cost grows with `size`, such as the number of roles.
pub fn map_of_size<'a, T: Sync, U: Send>(
    size: usize,
    items: &'a [T],
    work: impl Fn(&'a T) -> U + Sync + Send,
) -> Vec<U> {
    if size < WORTHWHILE { items.iter().map(work).collect() } else { items.par_iter().map(work).collect() }
}

/// The same for work that can fail. It gives the first failure in order, and does not wait for the
/// items after that one.
pub fn try_map<'a, T: Sync, U: Send, E: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<U, E> + Sync + Send,
) -> Result<Vec<U>, E> {
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |&(index, item): &(usize, &'a T)| {
        let wanted = index < first_failure.load(Ordering::Relaxed);
        wanted.then(|| work(item).inspect_err(|_| _ = first_failure.fetch_min(index, Ordering::Relaxed)))
    };
    map(&items.iter().enumerate().collect::<Vec<_>>(), attempt).into_iter().flatten().collect()
}
