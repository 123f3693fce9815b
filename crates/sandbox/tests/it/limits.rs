//! Each flood ends by itself, at a size that is harmless if its guard fails.

use sleuth_sandbox::{Backend, Config, Limits};

use crate::support::{Run, after, config, under_each_backend};

under_each_backend!(time_is_limited, memory_is_limited, processes_are_limited, disk_is_limited);

const LOST: &str = "Variables and imports are lost; files are kept.]";

async fn tight(backend: Backend) -> Run {
    let limits =
        Limits { memory_mb: 400, disk_mb: 10, processes: 8, output_bytes: 400, sessions: 8 };
    let run = Run::with(Config { limits, ..config(backend) }, None).await;
    run.output("import os, signal, subprocess, time\nkept = 1").await;
    run
}

async fn time_is_limited(backend: Backend) {
    let run = tight(backend).await;
    let slow = run.session.run("print('so far')\ntime.sleep(60)", after(2.0)).await.unwrap();
    let expected = "so far\nTraceback:\n  call 2, line 2: time.sleep(60)\nKeyboardInterrupt\n\
                    [The code was interrupted: it ran out of time. Variables are kept.]";
    assert_eq!((slow.failed, slow.output.as_str()), (true, expected));
    assert_eq!(run.output("kept").await, "1");

    let deaf = "signal.signal(signal.SIGINT, signal.SIG_IGN)\ntime.sleep(60)";
    let deaf = run.session.run(deaf, after(1.0)).await.unwrap();
    assert_eq!(deaf.output, format!("[Python was stopped: it ran out of time. {LOST}"));
    assert_eq!(run.output("'kept' in dir()").await, "False");
}

async fn memory_is_limited(backend: Backend) {
    let run = tight(backend).await;
    let output = run.failure("bytearray(500 << 20)").await;
    assert!(output.ends_with("MemoryError\nThe code hit the memory limit of 400 MB."), "{output}");
    assert_eq!(run.output("kept").await, "1");

    let together = "for _ in range(4):
    if os.fork() == 0:
        hog = b'x' * (120 << 20)
        break
time.sleep(60)";
    let expected = format!("[Python was stopped: it went over the memory limit of 400 MB. {LOST}");
    assert_eq!(run.failure(together).await, expected);
}

async fn processes_are_limited(backend: Backend) {
    let run = tight(backend).await;
    run.output("few = [subprocess.Popen(['sleep', '60']) for _ in range(7)]").await;
    let flood = "for _ in range(20): os.system('setsid sleep 60 &')";
    let expected = format!("[Python was stopped: it went over the limit of 8 processes. {LOST}");
    assert_eq!(run.failure(flood).await, expected);

    let threads = "import threading, time
threading.stack_size(1 << 18)
for _ in range(150): threading.Thread(target=time.sleep, args=[60]).start()";
    let expected = format!("[Python was stopped: it went over the limit of 128 threads. {LOST}");
    assert_eq!(run.failure(threads).await, expected);
}

async fn disk_is_limited(backend: Backend) {
    let run = tight(backend).await;
    let output = run
        .failure("try: Path('big').write_bytes(bytes(20 << 20))\nfinally: os.remove('big')")
        .await;
    assert!(output.contains("the disk limit of 10 MB"), "{output}");

    let expected = format!(
        "[Python was stopped: it went over the disk limit of 10 MB; delete some files. {LOST}"
    );
    let nameless = "import tempfile
held = [tempfile.TemporaryFile() for _ in range(4)]
for file in held: file.write(bytes(5 << 20))";
    assert_eq!(run.failure(nameless).await, expected);
    assert_eq!(
        run.failure("for n in range(20): Path(f'{n}').write_bytes(bytes(1 << 20))").await,
        expected
    );
    run.output("for file in Path().glob('[0-9]*'): file.unlink()").await;
    assert_eq!(run.folder.files(), []);
}

#[tokio::test]
async fn long_output_keeps_both_ends_and_a_flood_is_stopped() {
    let run = tight(Backend::Auto).await;
    let (head, tail) = ("é".repeat(99), "é".repeat(99));
    let expected = format!("<{head}\n[… 1602 bytes left out …]\n{tail}>");
    assert_eq!(run.output("print('<' + 'é' * 1000, end='>')").await, expected);

    let output = run.failure("for _ in range(200): print('x' * 1_000_000)").await;
    assert!(output.ends_with("the output limit of 50 MB. Variables are kept.]"), "{output}");
    assert!(output.len() < 450);
    assert_eq!(run.output("kept").await, "1");
}
