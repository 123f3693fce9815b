use std::path::Path;

use super::questions::{Question, parse, parse_table};
use super::results::Results;
use super::{Report, Row, RowStatus, compare, judge, output, tolerant};
use crate::score::{course, normal_form, official};

#[test]
fn numbers_are_read_as_python_reads_them() {
    let right = [
        ("1_0.0_1", "10.01"),
        ("１２", "12"),
        (".5", "0.5"),
        ("-0", "0"),
        ("\u{a0}7\n", "7"),
        ("x", "Infinity"),
    ];
    let wrong = [
        ("1__0", "10"),
        ("_1", "1"),
        ("1_.0", "1"),
        ("0x10", "16"),
        ("²", "2"),
        ("\x1c7", "7"),
        ("", "0"),
        ("1 0", "10"),
    ];
    assert_eq!(right.map(|(answer, truth)| official(answer, truth)), [true; 6]);
    assert_eq!(wrong.map(|(answer, truth)| official(answer, truth)), [false; 8]);
}

#[test]
fn the_course_forgives_only_case_and_outer_space() {
    let pairs = [(" Oslo\n", "OSLO"), ("a,b", "a, b"), ("12.0", "12"), ("Oslo.", "Oslo")];
    assert_eq!(pairs.map(|(answer, truth)| course(answer, truth)), [true, false, false, false]);
}

#[test]
fn votes_are_pooled_only_where_they_mean_the_same() {
    let groups: [&[&str]; 7] = [
        &["1000", "1,000", "$1,000.00", "1e3"],
        &["1,2", "1, 2", "1.0; 2"],
        &["12", "12%"],
        &["1/2"],
        &["-12"],
        &["Sea gull", "seagull."],
        &["2, 1"],
    ];
    let forms =
        groups.map(|group| group.iter().map(|answer| normal_form(answer)).collect::<Vec<_>>());
    for (group, forms_of_group) in forms.iter().enumerate() {
        assert!(forms_of_group.iter().all(|form| *form == forms_of_group[0]), "{forms_of_group:?}");
        assert_eq!(forms.iter().position(|other| other[0] == forms_of_group[0]), Some(group));
    }
}

const GAIA: &str = r#"{"task_id": "a", "Question": "Größe?", "Level": "2", "Final answer": 12.50, "file_name": "t.csv", "Annotator Metadata": {"Steps": "Look"}}"#;
const COURSE: &str =
    r#"{"task_id": 7, "question": "Why?", "Level": 1.0, "Final answer": "?", "file_name": ""}"#;

#[test]
fn every_layout_gives_the_same_questions() {
    let some = |text: &str| Some(text.to_owned());
    let expected = vec![
        Question {
            id: "a".into(),
            text: "Größe?".into(),
            level: some("2"),
            answer: some("12.50"),
            files: vec!["t.csv".into()],
            steps: some("Look"),
            ..Question::default()
        },
        Question { id: "7".into(), text: "Why?".into(), level: some("1"), ..Question::default() },
    ];
    for text in [
        format!("{GAIA}\n{COURSE}"),
        format!("\r\n{GAIA}\r\n \t\r\n\u{feff}{COURSE}\r\n\r\n"),
        format!("{GAIA}\r{COURSE}\r"),
        format!("[\n  {GAIA},\n  {COURSE}\n]\n"),
    ] {
        assert_eq!(parse("q", &text).as_ref(), Ok(&expected), "{text}");
    }
}

#[test]
fn a_bad_line_is_named_by_its_number() {
    for (line, fault) in [
        (r#"{"task_id": "b""#, "not valid JSON (EOF while parsing an object at column 15)"),
        ("[1]", "not a JSON object"),
        (r#"{"Question": "Who?"}"#, "there is no `task_id`"),
        (r#"{"task_id": "b", "Question": " "}"#, "there is no `Question`"),
        (GAIA, "line 1 has the id `a` too"),
        (
            r#"{"id": 1, "question": "Who?", "file": "../x"}"#,
            "the file `../x` is outside the set's folder",
        ),
        (
            r#"{"id": 1, "question": "Who?", "file": "/x"}"#,
            "the file `/x` is outside the set's folder",
        ),
        (
            r#"{"id": 1, "question": "Who?", "files": ["a", "."]}"#,
            "the file `.` is outside the set's folder",
        ),
    ] {
        let problem = parse("q", &format!("{GAIA}\r\n\r\n{line}\r\n{COURSE}")).unwrap_err();
        assert_eq!(problem.message, format!("q, line 3: {fault}"));
    }
    assert_eq!(parse("q", "\n").unwrap_err().message, "q holds no questions");
}

#[test]
fn a_damaged_line_never_costs_a_question_in_silence() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..2_000 {
        let mut line: Vec<char> = COURSE.chars().collect();
        let at = random.usize(..line.len());
        line[at] = random.choice("{}[]\":,\\é0 ".chars().collect::<Vec<_>>()).unwrap();
        match parse("q", &format!("{GAIA}\n{}", String::from_iter(line))) {
            Ok(questions) => assert_eq!(questions.len(), 2),
            Err(problem) => assert!(problem.message.starts_with("q, line 2: "), "{problem}"),
        }
    }
}

fn report(right: usize, total: usize) -> Report {
    let row = |n| Row {
        status: if n < right { RowStatus::Answered } else { RowStatus::Failed },
        answer: (n < right).then(|| "1".into()),
        expected: Some("1".into()),
        ..Row::default()
    };
    let mut report =
        Report { format: 1, tasks: (0..total).map(row).collect(), ..Report::default() };
    report.refresh();
    report
}

#[test]
fn the_interval_is_wilsons() {
    let interval =
        |right, total| report(right, total).totals.interval.unwrap().map(|x| format!("{x:.4}"));
    assert_eq!(interval(81, 263), ["0.2553", "0.3662"]);
    assert_eq!(interval(0, 20), ["0.0000", "0.1611"]);
    assert_eq!(interval(1, 29), ["0.0061", "0.1718"]);
}

#[test]
fn a_folder_has_one_writer_and_a_newer_report_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let folder: &Path = folder.path();
    let claimed = [output::Output::lock(folder).unwrap()];
    let busy = format!("another evaluation is writing to {}", folder.display());
    assert_eq!(output::Output::lock(folder).err().unwrap().message, busy);

    output::save(&claimed, &mut report(1, 2)).unwrap();
    assert_eq!(output::load(folder).unwrap().unwrap().tasks, report(1, 2).tasks);
    output::save(&claimed, &mut Report { format: 2, ..report(1, 2) }).unwrap();
    let newer = format!("{}/report.json was written by a newer Sleuth", folder.display());
    assert_eq!(output::load(folder).unwrap_err().message, newer);
}

#[tokio::test]
async fn a_journal_cut_anywhere_loses_only_its_last_row_and_an_old_one_is_ignored() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, answered) = (folder.path(), report(1, 1).tasks.remove(0));
    let results = Results::new(vec![output::Output::lock(folder).unwrap()], report(0, 100));
    results.save().await.unwrap();
    for place in [7, 3] {
        results.put(place, &answered, None).await.unwrap();
    }
    let path = folder.join("report.journal");
    let (journal, count) =
        (std::fs::read(&path).unwrap(), || output::load(folder).unwrap().unwrap().totals.answered);
    for length in (0..journal.len() - 1).step_by(37).chain([journal.len()]) {
        std::fs::write(&path, &journal[..length]).unwrap();
        assert_eq!(
            count(),
            journal[..=length.min(journal.len() - 1)].iter().filter(|byte| **byte == b'\n').count()
        );
    }

    results.put(3, &Row::default(), None).await.unwrap();
    drop(results);
    assert!(!path.exists());
    std::fs::write(&path, journal).unwrap();
    assert_eq!(count(), 1);
}

#[test]
fn the_tolerant_scorer_forgives_form_and_nothing_else() {
    #[rustfmt::skip]
    let right = [
        ("-22.2222", "-22.22"), ("2.675", "2.68"), ("1496.5", "$1,496.5"), ("13.04", "13.0%"), ("(94)", "-94"),
        ("\u{2212}5 €", "-5"), ("2017, 2019; 2018", "2019, 2018, 2017"), ("57768,73260", "73,260, 57,768"),
        ("772,795", "795, 772"), ("b, A.", "a,b"), ("Board of Directors", "the Board of Directors"),
        ("1.54e-7", "1.5e-7"), ("x, 2.349", "2.35, x"), ("Sea-Gull.", "seagull"),
    ];
    #[rustfmt::skip]
    let wrong = [
        ("22.22", "-22.22"), ("22.2", "22.22"), ("2.686", "2.68"), ("130", "13.0%"), ("0.13", "13%"),
        ("2019", "2019, 2018"), ("a, a, b", "a, b, b"), ("200,100", "100,200"), ("1.6e-7", "1.5e-7"),
        ("5 or 6", "5"), ("", "0"), ("260, 73, 57, 768", "73,260, 57,768"), ("100.6", "100"),
    ];
    for (pairs, expected) in [(&right[..], true), (&wrong[..], false)] {
        for (answer, truth) in pairs {
            assert_eq!(tolerant::is_right(answer, truth, 0.0), expected, "{answer} for {truth}");
        }
    }
    assert_eq!(
        ["-101", "-99", "-101.1"].map(|n| tolerant::is_right(n, "-100", 0.01)),
        [true, true, false]
    );
}

#[test]
fn any_list_is_right_in_any_order_and_wrong_without_an_item() {
    let mut random = fastrand::Rng::with_seed(16);
    let items = ["1,234", "567", "-0.5", "$12.50", "é", "New York", "7%", "1e3", "(3)", "€"];
    for _ in 0..500 {
        let mut list: Vec<_> =
            (0..random.usize(2..6)).map(|_| random.choice(items).unwrap()).collect();
        let truth = list.join(", ");
        random.shuffle(&mut list);
        assert!(tolerant::is_right(&list.join(", "), &truth, 0.0), "{list:?} for {truth}");
        assert!(!tolerant::is_right(&list[1..].join(", "), &truth, 0.0), "{list:?} for {truth}");
    }
}

#[test]
fn only_the_end_of_a_judges_reply_is_its_verdict() {
    for (said, right) in [
        ("The same.\nVERDICT: right", Some(true)),
        ("It says VERDICT: right, but differs. **Verdict:** Incorrect.\n", Some(false)),
        ("Wrong", Some(false)),
        ("VERDICT: not right", None),
        ("I cannot tell whether it is right", None),
    ] {
        assert_eq!(judge::verdict(said).map(|(right, _)| right), right, "{said}");
    }
}

#[test]
fn the_sign_test_is_exact() {
    let p = [(0, 0), (5, 0), (0, 7), (9, 1), (7, 7), (1_050, 950)]
        .map(|(a, b)| format!("{:.4}", compare::sign_test(a, b)));
    assert_eq!(p, ["1.0000", "0.0625", "0.0156", "0.0215", "1.0000", "0.0268"]);
}

const TABLE: &str = "task_id,Question,Final answer,files,Topic\n\
    a,\"Two, on\ntwo lines?\",\"['x', \"\"it's\"\"]\",\"[\"\"t.csv\"\", \"\"n.txt\"\"]\",tax\n\
    b,Why?,12.50\n";

#[test]
fn a_table_gives_the_same_questions_however_it_was_saved() {
    let lines = r#"{"id": "a", "question": "Two, on\ntwo lines?", "answer": ["x", "it's", ""], "files": ["t.csv", "n.txt"], "Topic": "tax"}
        {"id": "b", "question": "Why?", "answer": 12.50}"#;
    let expected = parse("q", lines).unwrap();
    assert_eq!((expected[0].answer.as_deref(), expected[0].files.len()), (Some("x, it's"), 2));
    let with = |delimiter: &str| {
        TABLE.replace(", ", "\u{1}").replace(',', delimiter).replace('\u{1}', ", ")
    };
    for text in [
        TABLE.into(),
        TABLE.replace('\n', "\r\n"),
        format!("Our questions, 2026\n\n{TABLE},,,,\n"),
        format!("sep=;\n{}", with(";")),
        with("\t").replace("Final answer", " FINAL_ANSWER "),
    ] {
        assert_eq!(parse_table("q", &text).as_ref(), Ok(&expected), "{text}");
    }
    let ids = |text| parse_table("q", text).unwrap().into_iter().map(|q| q.id).collect::<Vec<_>>();
    assert_eq!(ids("question\nWho?\nWhy?")[1..], ids("question,answer\nWhy?,1"));
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for (text, fault) in [
        (
            format!("{TABLE}\nc,\"Open?,1\nd,Next?,2\n"),
            "q, line 6: a quotation mark is never closed",
        ),
        (format!("{TABLE}c,A, b, c, d, e?,1"), "q, line 5: there are more cells than columns"),
        (format!("{TABLE}c,,1"), "q, line 5: there is no `Question`"),
        (
            "question;answer\nHow much?;12,5".into(),
            "q, line 2: the answer `12,5` may be a number or a list",
        ),
        ("id,prompt\n1,Why?".into(), "q has no column `Question`"),
    ] {
        assert_eq!(parse_table("q", &text).unwrap_err().message, fault);
    }
}
