//! Work on all cores, where there is enough of it to repay starting threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

/// Fewer items than this are done sooner than the threads are started.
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

/// The same for items of which each one repays a thread.
pub fn map_slow<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    items.into_par_iter().map(work).collect()
}

/// The same for work that can fail. It gives the first failure in order, and does not wait for the
/// items after that one.
pub fn try_map<'a, T: Sync, U: Send, E: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<U, E> + Sync + Send,
) -> Result<Vec<U>, E> {
    let first_failure = AtomicUsize::new(usize::MAX);
    let numbered: Vec<_> = items.iter().enumerate().collect();
    let results = map(&numbered, |&(index, item)| {
        if index > first_failure.load(Ordering::Relaxed) {
            return None;
        }
        let result = work(item);
        if result.is_err() {
            first_failure.fetch_min(index, Ordering::Relaxed);
        }
        Some(result)
    });
    results.into_iter().flatten().collect()
}
