//! Locks between processes. The system frees one when its holder dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::time::Instant;

const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// An exclusive lock on a file, held until dropped.
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Makes the file if need be. `None` if somebody else holds the lock.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        let file = File::options().append(true).create(true).open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// `None` if somebody else still holds the lock after `limit`.
    pub async fn acquire(path: &Path, limit: Duration) -> io::Result<Option<Self>> {
        let (deadline, mut pause) = (Instant::now() + limit, Duration::from_millis(1));
        loop {
            let lock = Self::try_acquire(path)?;
            if lock.is_some() || Instant::now() >= deadline {
                return Ok(lock);
            }
            tokio::time::sleep_until(deadline.min(Instant::now() + pause)).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// As `acquire`, for a thread that may block.
    pub fn acquire_blocking(path: &Path, limit: Duration) -> io::Result<Option<Self>> {
        let deadline = Instant::now() + limit;
        loop {
            match Self::try_acquire(path)? {
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(2)),
                lock => return Ok(lock),
            }
        }
    }
}

/// Closing is not enough: a child that is just starting shares the open file for a moment.
impl Drop for FileLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
