use std::path::Path;

use super::questions::{Question, parse};
use super::{Report, Row, RowStatus, output};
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
            file: some("t.csv"),
            steps: some("Look"),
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
    Report::new("run", "set", (0..total).map(row).collect())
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
    let claimed = output::Output::lock(folder).unwrap();
    let busy = format!("another evaluation is writing to {}", folder.display());
    assert_eq!(output::Output::lock(folder).err().unwrap().message, busy);

    claimed.save(&report(1, 2)).unwrap();
    assert_eq!(output::load(folder).unwrap().unwrap().tasks, report(1, 2).tasks);
    claimed.save(&Report { format: 2, ..report(1, 2) }).unwrap();
    let newer = format!("{}/report.json was written by a newer Sleuth", folder.display());
    assert_eq!(output::load(folder).unwrap_err().message, newer);
}
