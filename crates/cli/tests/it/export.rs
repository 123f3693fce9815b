//! `runs export` and `runs replay`, and the files that Sleuth hands over.

use crate::support::model::{Model, answer, code};
use crate::support::{Sleuth, assert_holds};

const SALES: &str = "city,units\nOslo,12\nLima,30\nLima,4\n";

/// Two turns. The first has a cell that fails halfway, and the second answers inside a loop.
async fn conversation() -> (Sleuth, Model, String) {
    let model = Model::playing([
        code("unused = 1\nprint(never_defined)"),
        code("sales = pd.read_csv('sales.csv')\nsales['double'] = sales.units * 2\nsales['typo'].sum()"),
        code("answer(np.int64(sales['double'].sum()))\nprint('not reached')"),
        code("for limit in range(1, 99):\n    answer(sales.groupby('city')['double'].sum().reset_index())"),
    ])
    .await;
    let sleuth = Sleuth::with(&model).await;
    sleuth
        .write("sales.csv", SALES)
        .run(&["ask", "Twice the units?", "-f", "sales.csv"])
        .await
        .exits(0);
    let table = sleuth.run(&["ask", "--continue", "By city?"]).await.exits(0).stdout;
    assert_eq!(table, "[{\"city\":\"Lima\",\"double\":68},{\"city\":\"Oslo\",\"double\":24}]\n");
    (sleuth, model, table)
}

#[tokio::test]
async fn an_export_gives_the_same_answers_in_a_fresh_environment() {
    let (sleuth, _, table) = conversation().await;
    let run = sleuth.last_run().await;
    let export =
        async |form| sleuth.run(&["runs", "export", &run, "--as", form]).await.exits(0).stdout;
    let script = export("script").await;
    assert_holds(&script, "SALES_CSV = 'sales.csv'");
    assert!(
        ["unused", "typo", "not reached"].iter().all(|word| !script.contains(word)),
        "{script}"
    );
    assert_holds(&export("html").await, "By city?");

    let install = script.lines().find_map(|line| line.split_once("after: pip ")).unwrap().1;
    let steps = format!(
        "python3 -m venv fresh && . fresh/bin/activate && pip {install} --quiet --no-compile >&2 && python work.py && \
         pip install --quiet --no-compile nbconvert ipykernel >&2 && \
         jupyter nbconvert --execute --to markdown --stdout work.ipynb > work.md"
    );
    sleuth.write("work.py", &script).write("work.ipynb", export("notebook").await);
    assert_eq!(
        sleuth.run_program("sh", &["-c", &steps]).await.exits(0).stdout,
        format!("92\n{table}")
    );
    assert_holds(
        &std::fs::read_to_string(sleuth.path().join("work.md")).unwrap(),
        &format!("    {table}"),
    );
}

#[tokio::test]
async fn a_replay_gives_the_new_files_answer_with_no_model_or_says_why_not() {
    let (sleuth, model, _) = conversation().await;
    let (run, calls) = (sleuth.last_run().await, model.asked().len());
    let replay = async |name: &str, content: &str| {
        sleuth.write(name, content).run(&["runs", "replay", &run, "-f", name]).await
    };

    for content in ["city,units\nQuito,5\n", "Sales in August\n\ncity;units\nQuito;2\nQuito;3\n"] {
        assert_eq!(
            replay("august.csv", content).await.exits(0).stdout,
            "[{\"city\":\"Quito\",\"double\":10}]\n"
        );
    }
    let error = replay("august.csv", "city,count\nQuito,5\n").await.exits(1).error();
    assert_holds(&error, "lacks columns that the code uses: units. It has: city, count");
    assert_holds(&replay("august.json", "[]").await.exits(2).error(), "another kind of file");
    assert_eq!(model.asked().len(), calls);

    for stated in [answer(46), code("total = 46\nanswer(total)")] {
        let sleuth = Sleuth::with(&Model::playing([stated]).await).await;
        sleuth.run(&["ask", "How many?"]).await.exits(0);
        let ran = sleuth.run(&["runs", "replay", &sleuth.last_run().await]).await;
        assert_holds(&ran.exits(1).error(), "was not computed by code");
    }
}

#[tokio::test]
async fn reports_need_no_install_and_text_in_them_stays_text() {
    let program = "import docx, duckdb, openpyxl, seaborn, statsmodels.api\n\
        notes = pd.DataFrame({'note': ['=1+1', '-5', 'a, b'], 'n': [-1, 2, 3]})\n\
        notes.to_markdown(); docx.Document().save('report.docx'); notes.to_csv('notes.csv', index=False)\n\
        for engine in ['openpyxl', 'xlsxwriter']: notes.to_excel(f'{engine}.xlsx', index=False, engine=engine)\n\
        answer([openpyxl.load_workbook(f'{e}.xlsx').active['A2'].data_type for e in ['openpyxl', 'xlsxwriter']])";
    let sleuth = Sleuth::with(&Model::playing([code(program)]).await).await;
    assert_eq!(
        sleuth.run(&["ask", "Report", "--out", "out"]).await.exits(0).stdout,
        "[\"s\",\"s\"]\n"
    );
    let csv = std::fs::read_to_string(sleuth.path().join("out/notes.csv")).unwrap();
    assert_eq!(csv, "note,n\n'=1+1,-1\n-5,2\n\"a, b\",3\n");
}
