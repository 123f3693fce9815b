//! Stata and SPSS files.

use sleuth_documents::Options;

use crate::support::{Fixture, previewing, survives_damage};

#[tokio::test]
async fn a_plain_dataset_is_read_and_loads() {
    let files: [(&str, &[u8]); 2] = [
        ("plots.dta", include_bytes!("../cases/plots.dta")),
        ("plots.sav", include_bytes!("../cases/plots.sav")),
    ];
    let (fixture, mut tables) = (Fixture::new(), Vec::new());
    for (name, bytes) in files {
        let document = fixture.read_with(name, bytes, &previewing()).await.unwrap();
        assert!(document.markdown.contains("| b | 22.25 |"), "{}", document.markdown);
        tables.extend(document.tables);
        survives_damage(name, bytes, 40).await;
    }
    let loaded = fixture.loaded(&tables).await;
    assert!(loaded.iter().all(|table| table.contains("\nb,22.25")), "{loaded:?}");
}

const SURVEYS: &str = r#"
import pyreadstat
frame = pd.DataFrame({
    "sex": [1, 2] * 500,
    "pay": [0.1, 99.0, None, 2.5] * 250,
    "town": ["Köln", ""] * 500,
    "day": pd.to_datetime(["1959-12-31", "2024-02-29"] * 500),
})
labels, codes = {"sex": "Sex at birth", "pay": "Pay in €"}, {"sex": {1: "male", 2: "female"}}
for version in (114, 117, 118):
    frame.astype({"pay": "float32"}).assign(month=pd.Timestamp("2020-03-01")).to_stata(
        f"{version}.dta", version=version, write_index=False, value_labels=codes,
        variable_labels={"sex": labels["sex"]}, convert_dates={"day": "td", "month": "tm"},
        **({"convert_strl": ["town"]} if version > 114 else {}))
frame["day"] = frame["day"].dt.date
for name, options in {"a.sav": {}, "b.sav": {"row_compress": True}, "c.zsav": {"compress": True}}.items():
    pyreadstat.write_sav(frame, name, column_labels=labels, variable_value_labels=codes,
                         missing_ranges={"pay": [99]}, **options)
"#;

#[tokio::test]
async fn labels_dates_and_missing_codes_are_shown() {
    let (fixture, mut tables) = (Fixture::new(), Vec::new());
    fixture.python(SURVEYS).await;
    let stata = "| 1 | 0.1 | Köln | 1959-12-31 | 2020-03-01 |\n| 2 | 99 | | 2024-02-29 | 2020-03-01 |\n| 1 | | Köln";
    let spss =
        "| 1 | 0.1 | Köln | 1959-12-31 |\n| 2 | [missing: 99] | | 2024-02-29 |\n| 1 | | Köln";
    for name in ["114.dta", "117.dta", "118.dta", "a.sav", "b.sav", "c.zsav"] {
        let document = fixture.open(name, &previewing()).await.unwrap();
        let rows = if name.ends_with("dta") { stata } else { spss };
        for part in ["1000 rows", rows, "- sex: Sex at birth; 1 = male, 2 = female\n"] {
            assert!(document.markdown.contains(part), "{name}: {}", document.markdown);
        }
        assert!(!document.complete);
        let whole = fixture.open(name, &Options::default()).await.unwrap();
        assert_eq!(whole.markdown.matches("| Köln |").count(), 500);
        tables.extend(document.tables);
    }
    assert!(fixture.markdown("a.sav").await.ends_with("- pay: Pay in €; loaded as missing: 99\n"));
    let loaded = fixture.loaded(&tables).await;
    assert!(loaded[2].starts_with("sex,pay,town,day,month\n1,0.1,Köln,1959-12-31,2020-03-01\n"));
    assert!(loaded[5].starts_with("sex,pay,town,day\n1.0,0.1,Köln,1959-12-31\n2.0,,,2024-02-29\n"));
}
