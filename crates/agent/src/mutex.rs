use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in one run must not fail the others that share the mutex.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
