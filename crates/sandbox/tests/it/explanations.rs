//! What comes with an answer, and ending without one.

use sleuth_sandbox::{Backend, Execution};

use crate::support::{Run, under_each_backend};

under_each_backend!(an_answer_carries_its_explanation, cannot_answer_ends_the_code);

async fn an_answer_carries_its_explanation(backend: Backend) {
    let run = Run::new(backend).await;
    let code =
        "answer(2 + 3, 'Added both rows.', [{'source': 'a.pdf', 'quote': 'two'}], ['No tax'])";
    let execution = run.run(code).await;
    let expected = Execution {
        solution: execution.solution.clone(),
        explanation: Some("Added both rows.".into()),
        sources: vec![("a.pdf".into(), "two".into())],
        assumptions: vec!["No tax".into()],
        ..Execution::default()
    };
    assert_eq!(execution, expected);
    assert_eq!(execution.solution.unwrap().answer.plain(), "5");

    for (sources, quote) in [
        ("{'source': 'a.pdf', 'quote': 'two'}", "two"),
        ("('a.pdf', 'two')", "two"),
        ("[(Path('a.pdf'), 'two', 7)]", "two"),
        ("{'a.pdf': 'two'}", "two"),
        ("[{'file': 'a.pdf', 'page': 3}, None]", ""),
        ("'a.pdf'", ""),
    ] {
        let code =
            format!("answer(value=1, explanation='sum', sources={sources}, assumptions='One')");
        let Execution { sources, assumptions, explanation, .. } = run.run(&code).await;
        assert_eq!(sources, [("a.pdf".into(), quote.into())], "{code}");
        assert_eq!((assumptions, explanation), (vec!["One".into()], Some("sum".into())));
    }

    for code in ["answer(1, '/submit')", "answer(x=1, submit_url='/submit')"] {
        let Execution { solution, explanation, .. } = run.run(code).await;
        assert_eq!((solution.unwrap().submit_url, explanation), (Some("/submit".into()), None));
    }

    let long = run.run("s = 'é ' * 10**6\nanswer(1, s, [(s, s)] * 999, [s] * 999)").await;
    assert_eq!((long.sources.len(), long.assumptions.len()), (20, 20));
    assert!(long.explanation.unwrap().len() <= 4_000 && long.sources[0].1.len() <= 2_000);
}

async fn cannot_answer_ends_the_code(backend: Backend) {
    let run = Run::new(backend).await;
    let code = "try:\n    cannot_answer('The file has no prices.')\nexcept:\n    answer(0)";
    let cannot_answer = Some("The file has no prices.".into());
    assert_eq!(run.run(code).await, Execution { cannot_answer, ..Execution::default() });
    assert!(run.failure("cannot_answer('')").await.contains("needs the reason"));
}

#[tokio::test]
async fn a_typed_answer_is_told_from_a_computed_one() {
    let run = Run::new(Backend::Auto).await;
    run.output("earlier = 4\nrows = [1, 2]").await;
    for (code, is_literal) in [
        ("answer(-42.5)", true),
        ("answer(value={'a': [1, 'b']}, explanation=f'{len(rows)} rows')", true),
        ("total = 42\nprint(total, sum(rows))\nanswer(f'{total} kg')", true),
        ("a, b = 1, 2\nboth: list = [a, b]\nprint(both)\nanswer(both)", true),
        ("answer = '7'\nanswer(int(answer))", true),
        ("n = sum(rows)\nn = 3\nanswer(n)", true),
        ("answer(pd.DataFrame({'a': [1]}))", true),
        ("answer(6 * 7)", false),
        ("answer(earlier)", false),
        ("answer([1, sum(rows)])", false),
        ("n = 3\nn = sum(rows)\nanswer(n)", false),
        ("n = 0\nfor row in rows: n += row\nanswer(n)", false),
        ("found = []\nfor row in rows: found.append(row)\nanswer(found)", false),
        ("found = {}\nfound['n'] = len(rows)\nanswer(found)", false),
        ("word = 'no'\nif rows: word = 'yes'\nanswer(word)", false),
        ("if not rows: answer('none')\nanswer('some')", false),
        ("Path('r.txt').write_text('r')\nanswer(Path('r.txt'))", false),
    ] {
        let execution = run.run(code).await;
        assert!(execution.solution.is_some(), "{code}: {execution:?}");
        assert_eq!(execution.answer_is_literal, is_literal, "{code}");
    }
}
