//! A follow-up in a new process.

use sleuth_sandbox::{Backend, Config, Limits, Restored, Sandbox};

use crate::support::{Run, after, config, under_each_backend};

under_each_backend!(variables_come_back_in_a_new_process, a_full_folder_does_not_stop_a_save);

/// As after a restart: nothing is shared but the folders.
fn restarted(run: Run, config: Config) -> Run {
    let sandbox = Sandbox::new(config);
    let workspace = sandbox.workspace(run.home.path().join("packages"), None);
    Run { session: workspace.session(run.folder.clone()), workspace, sandbox, ..run }
}

async fn variables_come_back_in_a_new_process(backend: Backend) {
    let run = Run::new(backend).await;
    run.workspace.add_packages(&["roman>=4".into()], after(300.0)).await.unwrap();
    let code = "import roman, sqlite3, xml.dom.minidom
from dataclasses import dataclass
with open('log.txt', 'a') as log: log.write('ran')
table = pd.DataFrame({'n': [1, 2]})
rate = 2
def total():
    return int(table.n.sum()) * rate
@dataclass
class Item:
    n: int
    def price(self): return self.n * rate
item = Item(5)
huge = pd.DataFrame(np.zeros((15_000_000, 1)), copy=False)
nested = {'huge': huge}
def rows(): return len(huge)
connection = sqlite3.connect(':memory:')";
    run.output(code).await;
    run.session.save_variables(after(60.0)).await.unwrap();
    assert!(run.folder.read(".variables", 100_000).is_ok());
    assert_eq!(run.folder.files(), [("log.txt".into(), 3)]);

    // A process that runs no code leaves the file as it is.
    let run = restarted(run, config(backend));
    run.session.save_variables(after(60.0)).await.unwrap();
    assert_eq!(run.workspace.added_packages(), ["roman>=4"]);
    let Restored { restored, lost } = run.session.restore_variables(after(120.0)).await.unwrap();
    assert_eq!(restored.join(" "), "roman sqlite3 xml dataclass table rate total Item item rows");
    assert_eq!(lost, ["huge", "nested", "connection"]);
    let code = "rate = 10
total(), item.price(), item == Item(5), roman.toRoman(4), xml.dom.minidom.__name__";
    assert_eq!(run.output(code).await, "(30, 50, True, 'IV', 'xml.dom.minidom')");
    let failure = run.failure("rows()").await;
    assert!(failure.ends_with("name 'huge' is not defined"), "{failure}");
    assert_eq!(run.folder.read("log.txt", 99).unwrap(), b"ran");

    run.session.save_variables(after(60.0)).await.unwrap();
    let run = restarted(run, config(backend));
    run.session.restore_variables(after(120.0)).await.unwrap();
    assert_eq!(run.output("total(), item.price()").await, "(30, 50)");
}

async fn a_full_folder_does_not_stop_a_save(backend: Backend) {
    let tight = Config { limits: Limits { disk_mb: 10, ..Limits::default() }, ..config(backend) };
    let run = Run::with(tight.clone(), None).await;
    run.folder.save("input.bin", &vec![1; 11 << 20]).unwrap();
    run.output("data = bytes(8 << 20)\nmore = bytes(9 << 20)\nPath('out').write_bytes(data)").await;
    run.session.save_variables(after(60.0)).await.unwrap();
    let names = restarted(run, tight);
    let expected = Restored { restored: vec!["data".into()], lost: vec!["more".into()] };
    assert_eq!(names.session.restore_variables(after(120.0)).await, Ok(expected));
}

#[tokio::test]
async fn a_slow_variable_is_lost_and_a_dead_process_leaves_no_stale_ones() {
    let run = Run::new(Backend::Auto).await;
    assert_eq!(run.session.restore_variables(after(0.0)).await, Ok(Restored::default()));
    let code = "import time
class Slow:
    def __reduce__(self): time.sleep(60)
a, z = 1, Slow()";
    run.output(code).await;
    run.session.save_variables(after(3.0)).await.unwrap();
    assert_eq!(run.output("a").await, "1");

    let run = restarted(run, config(Backend::Auto));
    assert_eq!(run.session.restore_variables(after(120.0)).await.unwrap().lost, ["z"]);
    run.failure("import os\na = 2\nos._exit(1)").await;
    run.session.save_variables(after(60.0)).await.unwrap();
    assert_eq!(run.session.restore_variables(after(120.0)).await, Ok(Restored::default()));

    std::fs::write(run.folder.path().join(".variables"), "not a saved namespace").unwrap();
    let problem = run.session.restore_variables(after(120.0)).await.unwrap_err();
    assert!(problem.message.starts_with("cannot restore Python's variables"), "{problem}");
    assert_eq!(run.output("1").await, "1");
}

#[tokio::test]
async fn an_unused_process_gives_way_and_its_variables_come_back() {
    let limits = Limits { sessions: 1, ..Limits::default() };
    let run = Run::with(Config { limits, ..config(Backend::Auto) }, None).await;
    run.output("import math\ntable = pd.DataFrame({'a': [4, 5]})\nrows = (n for n in [1])").await;
    let other = run.task("other");
    assert_eq!(other.run("mine = 2\nmine", after(120.0)).await.unwrap().output, "2");
    assert_eq!(
        run.output("math.sqrt(table.a.sum())").await,
        "[Python was restarted before this call. Variables and imports are kept, except rows.]\n3.0"
    );
    // One that is parked has saved all there is.
    other.save_variables(after(120.0)).await.unwrap();
    let restored = run.task("other").restore_variables(after(120.0)).await.unwrap();
    assert_eq!(restored.restored, ["mine"]);
}
