use sleuth_sandbox::Backend;

use crate::support::{Run, after, under_each_backend};

under_each_backend!(
    state_lasts_and_output_keeps_its_order,
    every_ready_package_does_real_work,
    reports_need_no_install
);

#[tokio::test]
async fn code_runs_unconfined_when_asked() {
    state_lasts_and_output_keeps_its_order(Backend::None).await;
}

async fn state_lasts_and_output_keeps_its_order(backend: Backend) {
    let run = Run::new(backend).await;
    run.folder.save("data.csv", b"a\n1\n2\n").unwrap();
    assert_eq!(run.output("table = pd.read_csv('data.csv')").await, "");
    let code = "import os, sys\nprint('out')\nprint('err', file=sys.stderr)\n\
                os.system('echo child')\nprint('end', end='')\ntable.a.sum()";
    assert_eq!(run.output(code).await, "out\nerr\nchild\nend\n3");
    let other = run.task("other").run("table", after(120.0)).await.unwrap();
    assert!(other.output.ends_with("NameError: name 'table' is not defined"), "{other:?}");
}

#[tokio::test]
async fn a_traceback_shows_only_the_models_lines_and_the_files_there_are() {
    let run = Run::new(Backend::Auto).await;
    run.sandbox.warm().await.unwrap();
    run.folder.save("sales.csv", b"").unwrap();
    run.output("def load():\n    return pd.read_csv('data.csv')").await;
    assert_eq!(
        run.failure("print('before')\nload()").await,
        "before\nTraceback:\n  call 2, line 2: load()\n  \
         call 1, line 2: return pd.read_csv('data.csv')\n\
         FileNotFoundError: [Errno 2] No such file or directory: 'data.csv'\n\
         The folder holds: sales.csv"
    );
}

async fn every_ready_package_does_real_work(backend: Backend) {
    let run = Run::new(backend).await;
    let code = "import asyncio, bs4, networkx, pptx, scipy.stats, shutil, sqlite3, xlrd, yaml, zipfile
from sklearn.ensemble import RandomForestClassifier
table = pd.DataFrame({'a': [1, 2]})
table.to_parquet('t.parquet'); table.to_excel('t.xlsx')
table.to_sql('t', sqlite3.connect('t.db'))
cells = ['string\" office:string-value=\"a', 'float\" office:value=\"3']
rows = ''.join(f'<table:table-row><table:table-cell office:value-type=\"{c}\"/></table:table-row>' for c in cells)
with zipfile.ZipFile('t.ods', 'w') as ods:
    ods.writestr('mimetype', 'application/vnd.oasis.opendocument.spreadsheet')
    ods.writestr('META-INF/manifest.xml', '<manifest/>')
    ods.writestr('content.xml', f'<table:table table:name=\"s\">{rows}</table:table>')
shutil.copy2('t.ods', 'u.ods')
tables = pd.read_parquet('t.parquet'), pd.read_excel('t.xlsx'), pd.read_excel('u.ods')
print([t.a.sum() for t in tables], pd.Timestamp(0, tz='Asia/Kolkata').hour)
pptx.Presentation().save('t.pptx')
print(RandomForestClassifier(3, bootstrap=False).fit(table, [0, 1]).predict(table))
print(bs4.BeautifulSoup('<b>x', 'lxml').b.text, yaml.safe_load('[1]'))
asyncio.run(asyncio.sleep(0, scipy.stats.norm.cdf(0)))";
    assert_eq!(run.output(code).await, "[3, 3, 3] 5\n[0 1]\nx [1]\n0.5");
}

#[tokio::test]
async fn process_pools_and_tmp_work_under_bubblewrap() {
    let run = Run::new(Backend::Bubblewrap).await;
    let code = "import multiprocessing
def double(n): return 2 * n
with multiprocessing.Pool(2) as pool: Path('/tmp/out.txt').write_text(str(pool.map(double, [1, 2])))
answer(Path('/tmp/out.txt'))";
    assert_eq!(run.run(code).await.solution.unwrap().answer.plain(), "out.txt");
    assert_eq!(run.folder.read("out.txt", 99).unwrap(), b"[2, 4]");
}

#[tokio::test]
async fn plots_that_a_call_saved_or_showed_are_named() {
    let run = Run::new(Backend::Auto).await;
    run.folder.save("given.png", b"").unwrap();
    let shown = run.run("plt.bar(['a'], [1], color='red')\nplt.show()").await;
    assert_eq!((shown.output.as_str(), shown.images), ("", vec!["plot.png".to_owned()]));
    assert_eq!(run.run("plt.savefig('late.png')").await.images, ["late.png"]);
    assert_eq!(
        run.output("plt.imread('late.png')[240, 320]").await,
        "array([1., 0., 0., 1.], dtype=float32)"
    );
}

#[tokio::test]
async fn sessions_share_no_random_state() {
    let run = Run::new(Backend::Auto).await;
    let code =
        "import random\nprint(random.random(), np.random.rand(), np.random.default_rng().random())";
    let (one, other) =
        (run.output(code).await, run.task("other").run(code, after(120.0)).await.unwrap().output);
    assert!(one.split(' ').zip(other.split(' ')).all(|(a, b)| a != b), "{one} {other}");
}

#[tokio::test]
async fn odd_code_gets_a_plain_result() {
    let run = Run::new(Backend::Auto).await;
    for (code, failed, end) in [
        ("", false, ""),
        ("  x = 1\n  x + 1", false, "2"),
        ("\u{feff}x\u{a0}= 1", true, "invalid non-printable character U+00A0"),
        ("x = (", true, "SyntaxError: '(' was never closed"),
        ("input()", true, "EOFError: EOF when reading a line"),
        ("import sys; sys.exit()", false, ""),
        ("sys.exit(3)", true, "SystemExit: 3"),
        ("def f(): f()\nf()", true, "RecursionError: maximum recursion depth exceeded"),
        ("import os; _ = os.write(1, b'\\xff')", false, "\u{fffd}"),
        ("raise ValueError('\\ud800')", true, "ValueError: ?"),
        ("if os.fork(): print(os.wait()[1])", false, "0\n"),
        ("Path('answers.py').write_text('n = 4'); import answers; answers.n", false, "4"),
        ("sys.stdout.close(); x", false, "1"),
        ("import io; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(7)", false, "7\n"),
        ("print(x)", false, "1\n"),
    ] {
        let execution = run.run(code).await;
        assert!(
            execution.failed == failed && execution.output.ends_with(end),
            "{code}: {execution:?}"
        );
    }
}

async fn reports_need_no_install(backend: Backend) {
    let run = Run::new(backend).await;
    let code = "import docx, seaborn, statsmodels.formula.api as smf
table = pd.DataFrame({'x': [1, 2, 3], 'y': [3, 5, 7]})
report = docx.Document(); report.add_heading('Sales'); report.save('r.docx')
table.to_excel('a.xlsx', engine='xlsxwriter'); table.style.highlight_max().to_excel('b.xlsx')
print(docx.Document('r.docx').paragraphs[0].text, [pd.read_excel(f'{n}.xlsx').y.sum() for n in 'ab'])
print(table.to_markdown(index=False).splitlines()[0], round(smf.ols('y ~ x', table).fit().params['x']))
answer(seaborn.barplot(table, x='x', y='y'))";
    let execution = run.run(code).await;
    assert_eq!(execution.output, "Sales [15, 15]\n|   x |   y | 2\n");
    assert_eq!(execution.solution.unwrap().answer.plain(), "answer.png");
}
