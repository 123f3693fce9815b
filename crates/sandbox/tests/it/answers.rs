use sleuth_agent::{Answer, Json, Solution};
use sleuth_sandbox::{Backend, Execution};

use crate::support::Run;

fn json(text: &str) -> Answer {
    Answer::Json(Json::parse(text).unwrap())
}

const IMPORTS: &str = "import datetime, io
from decimal import Decimal
from fractions import Fraction
from PIL import Image
table = pd.DataFrame({'city': ['a', 'b', 'a'], 'n': [1, 2, 3], 'x': [0.5, 1.0, 2.0]})";

#[tokio::test]
async fn values_keep_their_types() {
    let run = Run::new(Backend::Auto).await;
    run.output(IMPORTS).await;
    let huge = format!("1{}", "0".repeat(5000));
    for (value, expected) in [
        ("30064", "30064"),
        ("30064.0", "30064.0"),
        ("10**5000", &huge),
        ("'007'", r#""007""#),
        ("''", r#""""#),
        ("'é\\n\"'", r#""é\n\"""#),
        ("np.bool_(False)", "false"),
        ("np.uint64(2**64 - 1)", "18446744073709551615"),
        ("np.float32(0.1)", "0.1"),
        ("np.float64(0.1) + 0.2", "0.30000000000000004"),
        ("Decimal('12345678901234567890.10')", "12345678901234567890.10"),
        ("Decimal('1E+3')", "1000"),
        ("[Fraction(1, 4), Fraction(6, 3)]", "[0.25,2]"),
        ("datetime.date(2024, 2, 29)", r#""2024-02-29""#),
        ("datetime.datetime(2024, 2, 29, 8, 5)", r#""2024-02-29T08:05:00""#),
        (
            "[pd.Timestamp('2024-02-29'), np.datetime64('2024-03-01')]",
            r#"["2024-02-29","2024-03-01"]"#,
        ),
        ("({10, 9}, (None,), range(2))", "[[9,10],[null],[0,1]]"),
        ("{np.int64(1): True, 'b': []}", r#"{"1":true,"b":[]}"#),
        ("np.arange(4).reshape(2, 2)", "[[0,1],[2,3]]"),
        ("np.array(7)", "7"),
        ("table.city.unique()", r#"["a","b"]"#),
        ("table[table.n > 1].n", "[2,3]"),
        ("table.groupby('city').n.sum()", r#"{"a":4,"b":2}"#),
        ("pd.DataFrame([[7, 1]]).groupby(0)[1].sum()", r#"{"7":1}"#),
        ("table.head(1)", r#"[{"city":"a","n":1,"x":0.5}]"#),
        ("table.groupby('city')[['n']].sum()", r#"[{"city":"a","n":4},{"city":"b","n":2}]"#),
    ] {
        let expected = Execution { solution: Some(json(expected).into()), ..Execution::default() };
        // Given by way of a call, so that it counts as computed.
        let value = format!("(lambda: {value})()");
        assert_eq!(run.run(&format!("answer({value})")).await, expected, "{value}");
    }
}

#[tokio::test]
async fn random_numbers_arrive_exactly() {
    let run = Run::new(Backend::Auto).await;
    let code = "r = np.random.default_rng(1)
bits = r.integers(0, 2**62, 500)
answer([[b, f] for b, f in zip(bits, bits.view('float64'))])";
    let text = run.run(code).await.solution.unwrap().answer.plain();
    let numbers: Vec<_> = text.split(['[', ']', ',']).filter(|n| !n.is_empty()).collect();
    assert_eq!(numbers.len(), 1000);
    for pair in numbers.chunks(2) {
        assert_eq!(pair[1].parse::<f64>().unwrap().to_bits(), pair[0].parse::<u64>().unwrap());
    }
}

#[tokio::test]
async fn what_is_no_answer_raises_an_error_that_says_why() {
    let run = Run::new(Backend::Auto).await;
    for (arguments, expected) in [
        ("None", "the answer is None"),
        ("pd.NA", "the answer is <NA>"),
        ("np.nan", "nan, which is not a finite number"),
        ("{'a': [float('inf')]}", "inf, which is not a finite number"),
        ("[pd.NaT]", "drop or fill the missing values"),
        ("len", "a builtin_function_or_method cannot be an answer"),
        ("Path('absent.png')", "absent.png, which is not a file"),
        ("plt.figure()", "a figure with nothing drawn on it"),
        ("1, 2", "answer() takes one value"),
        ("'a', 'b'", "answer() takes one value"),
        ("'x' * 9_000_000", "the answer is too large"),
    ] {
        let output = run.failure(&format!("answer({arguments})")).await;
        assert!(output.contains(expected), "{arguments}: {output}");
    }
}

#[tokio::test]
async fn files_and_pictures_are_saved_in_the_folder() {
    let run = Run::new(Backend::Auto).await;
    run.output(IMPORTS).await;
    for (code, name, start) in [
        (
            "os.mkdir('o'); table.to_csv('o/t.csv', index=False); answer(Path('o/t.csv').resolve())",
            "o/t.csv",
            &b"city,n,x"[..],
        ),
        ("answer(b'%PDF-1')", "answer.pdf", b"%PDF-1"),
        ("answer(io.BytesIO(b'raw'))", "answer.bin", b"raw"),
        ("answer(Image.new('CMYK', (2, 2)))", "answer.png", b"\x89PNG"),
        ("answer(table.plot())", "answer-2.png", b"\x89PNG"),
        ("plt.show(); answer(plt.gcf())", "answer-3.png", b"\x89PNG"),
    ] {
        let execution = run.run(&format!("import os\n{code}")).await;
        assert_eq!(execution.solution, Some(Answer::File(name.into()).into()), "{execution:?}");
        assert!(run.folder.read(name, 1 << 20).unwrap().starts_with(start), "{name}");
    }
}

#[tokio::test]
async fn an_answer_stops_the_code() {
    let run = Run::new(Backend::Auto).await;
    let code =
        "try:\n    answer(1, submit_url='/submit')\nexcept Exception:\n    pass\nprint('on')";
    let solution = Some(Solution { answer: json("1"), submit_url: Some("/submit".into()) });
    assert_eq!(run.run(code).await, Execution { solution, ..Execution::default() });
    let swallowed = run.run("try:\n    answer(2)\nexcept:\n    answer('error')").await;
    assert_eq!(swallowed.solution, Some(json("2").into()));
}

#[tokio::test]
async fn near_misses_are_reported_and_answer_is_restored() {
    let run = Run::new(Backend::Auto).await;
    let expected = Execution {
        output: "6".into(),
        assigned_answer: Some(json("5")),
        last_value: Some(json("6")),
        ..Execution::default()
    };
    assert_eq!(run.run("answer = np.int64(5)\nanswer + 1").await, expected);
    assert_eq!(run.run("[1]").await, Execution { output: "[1]".into(), ..Execution::default() });
    assert_eq!(run.run("answer(7)").await.solution, Some(json("7").into()));
    assert_eq!(run.run("answer = 8\nanswer(answer)").await.solution, Some(json("8").into()));
}
