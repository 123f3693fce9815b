use std::time::Duration;

use sleuth_platform::FileLock;

#[tokio::test]
async fn a_wait_for_a_lock_ends_at_its_limit_or_when_the_lock_is_freed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lock");
    let held = FileLock::try_acquire(&path).unwrap().unwrap();
    assert!(FileLock::acquire(&path, Duration::from_millis(30)).await.unwrap().is_none());

    let free = async {
        tokio::time::sleep(Duration::from_millis(30)).await;
        drop(held);
    };
    let (lock, ()) = tokio::join!(FileLock::acquire(&path, Duration::from_secs(60)), free);
    assert!(lock.unwrap().is_some());
}
