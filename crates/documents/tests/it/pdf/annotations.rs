//! Forms, typed text and comments.

use super::files::{Extras, at, case, page_with};

async fn annotated(content: &str, annotations: &[&str]) -> String {
    let list: String = annotations.iter().map(|entries| format!("<< {entries} >>")).collect();
    page_with(content, &Extras { page: &format!("/Annots [{list}]"), ..Extras::default() }).await
}

#[tokio::test]
async fn a_form_shows_its_answers_in_their_places() {
    let expected = "How will you pay?\n\n○ Cash\n\n◉ Card\n\n○ Cheque\n\n[Form fields: pay: Card]";
    assert_eq!(case("pdf-radio-button").await, expected);

    let labels = at(20, 80, "City:") + &at(20, 50, "Size:") + &at(36, 20, "Gift wrap");
    let fields = [
        "/Subtype /Widget /FT /Tx /T (city) /V <feff004b00f6006c006e> /Rect [44 75 140 91]",
        "/Subtype /Widget /Parent << /FT /Ch /T (size) /V (m) /Opt [[(s) (Small)] [(m) (Medium)]] >> /Rect [46 45 140 61]",
        "/Subtype /Widget /FT /Btn /T (wrap) /V /Yes /Rect [20 17 32 29]",
        "/Subtype /Widget /FT /Tx /T (hidden) /V (no) /F 2 /Rect [200 17 300 29]",
    ];
    let expected = "City: Köln\n\nSize: Medium\n\n☒ Gift wrap\n\n[Form fields: city: Köln; size: Medium; wrap: checked]";
    assert_eq!(annotated(&labels, &fields).await, expected);
}

#[tokio::test]
async fn typed_text_comments_and_links_are_read() {
    assert!(case("pdf-typed-on-page").await.ends_with("Delivery date:  14 March 2024"));
    let notes = [
        "/Subtype /FreeText /Contents (Paid) /Rect [200 45 300 61]",
        "/Subtype /Highlight /T (Ann) /Contents (It is 812) /Rect [43 46 62 60]",
        "/Subtype /Link /A << /URI (https://example.com/) >> /Rect [0 0 9 9]",
    ];
    let expected = "Due: 900 pounds  Paid\n\n[Comment by Ann on \"900\": It is 812]\n\nLinks: https://example.com/";
    assert_eq!(annotated(&at(20, 50, "Due: 900 pounds"), &notes).await, expected);
}
