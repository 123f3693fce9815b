use sleuth_platform::child;

#[tokio::test]
async fn a_child_inherits_no_variable() {
    let output = child::command(child::find(&["env"]).unwrap()).output().await.unwrap();
    assert_eq!((output.status.code(), output.stdout), (Some(0), Vec::new()));
}

#[tokio::test]
async fn a_child_leads_its_own_process_group() {
    let sleeper = child::command("/bin/sleep").arg("60").spawn().unwrap();
    let pid = rustix::process::Pid::from_raw(sleeper.id().unwrap() as i32);
    assert_eq!(rustix::process::getpgid(pid).ok(), pid);
}

#[test]
fn the_first_name_that_exists_is_found() {
    assert!(child::find(&["sleuth-absent", "sh", "env"]).unwrap().ends_with("sh"));
    assert_eq!(child::find(&["sleuth-absent"]), None);
}
