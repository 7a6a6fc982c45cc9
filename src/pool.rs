//! The thread pool. Rayon's global one hangs in a forked child, so each process builds its own.

use std::sync::Mutex;

use rayon::{ThreadPool, ThreadPoolBuilder};

static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);

/// Runs `job` where its parallel iterators use this process's pool.
pub fn install<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    let process = std::process::id();
    let mut slot = POOL.lock().expect("nothing panics while holding the pool");
    let pool = match *slot {
        Some((owner, pool)) if owner == process => pool,
        // Leaked, because dropping a parent's pool would signal threads that a child lacks.
        _ => &*Box::leak(Box::new(ThreadPoolBuilder::new().build().expect("threads can start"))),
    };
    *slot = Some((process, pool));
    drop(slot);
    pool.install(job)
}
