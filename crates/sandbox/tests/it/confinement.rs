//! Every target here is a file or process that the test itself has made.

use std::os::unix::fs::PermissionsExt;

use sleuth_platform::child;
use sleuth_sandbox::Backend;

use crate::support::{Run, WORKS, child_folder, pass_again_with, under_each_backend};

under_each_backend!(
    files_outside_the_folder_are_out_of_reach,
    other_processes_are_out_of_reach,
    no_variable_or_descriptor_is_inherited,
);

async fn files_outside_the_folder_are_out_of_reach(backend: Backend) {
    let run = Run::new(backend).await;
    let secret = run.home.path().join(".env");
    std::fs::write(&secret, "KEY=1").unwrap();
    std::fs::set_permissions(&secret, PermissionsExt::from_mode(0o600)).unwrap();
    std::fs::create_dir(run.home.path().join("other")).unwrap();
    std::fs::write(run.home.path().join("other/data"), "").unwrap();
    let code = format!(
        "{WORKS}
secret = Path({secret:?})
os.symlink(secret, 'link')
works(lambda: secret.chmod(0o666))
attempts = dict(
    own=lambda: Path('own').write_text('x'),
    read=secret.read_text,
    link=Path('link').read_text,
    answer=lambda: answer(Path('link')),
    hard_link=lambda: os.link(secret, 'hard'),
    truncate=lambda: os.truncate(secret, 0),
    rename=lambda: secret.rename('mine'),
    remove=secret.unlink,
    other_task=lambda: os.listdir('../other'),
    packages=lambda: os.mkdir('../packages/planted'),
    environment=lambda: tempfile.TemporaryFile(dir=sys.prefix).close(),
)
import tempfile
print([name for name, attempt in attempts.items() if works(attempt)])
subprocess.run(['cat', secret], capture_output=True).returncode"
    );
    assert_eq!(run.output(&code).await, "['own']\n1");
    assert_eq!(std::fs::read_to_string(&secret).unwrap(), "KEY=1");
    assert_eq!(secret.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

async fn other_processes_are_out_of_reach(backend: Backend) {
    let run = Run::new(backend).await;
    let bystander = child::command("/bin/sleep").arg("600").env("KEY", "1").spawn().unwrap();
    let code = format!(
        "{WORKS}
import resource
pid = {}
attempts = [
    lambda: os.kill(pid, 0),
    lambda: open(f'/proc/{{pid}}/environ').read(),
    lambda: open(f'/proc/{{pid}}/cmdline').read(),
    lambda: resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)),
]
[works(attempt) for attempt in attempts]",
        bystander.id().unwrap()
    );
    assert_eq!(run.output(&code).await, "[False, False, False, False]");
    let raise = "resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))";
    assert!(run.failure(raise).await.ends_with("not allowed to raise maximum limit"));
}

async fn no_variable_or_descriptor_is_inherited(backend: Backend) {
    if child_folder().is_none() {
        return pass_again_with(".".as_ref(), &[("SECRET", "made-up-secret")]).await;
    }
    let run = Run::new(backend).await;
    assert!(!run.output("import os; dict(os.environ)").await.contains("made-up"));
    let open = format!("{WORKS}\nsum(works(lambda: os.fstat(fd)) for fd in range(1000))");
    assert_eq!(run.output(&open).await, "4", "the standard three and the channel");
}
