use std::io::{Cursor, Write};

use sleuth_documents::Options;

use crate::support::{Fixture, preview, read, survives_damage};

const DELIVERY: &str = include_str!("../cases/mail-base64.eml");

#[tokio::test]
async fn a_mail_is_decoded_however_it_was_saved() {
    let start = "From: a@example.org\nTo: b@example.org\nSubject: Lieferung für März\n\n\
        Der Preis beträgt 1.250 € für zwölf Kisten. Kennwort: Pflaume.\n\n\
        1 attachment, unpacked into ";
    let windows = DELIVERY.replace('\n', "\r\n");
    let mac = DELIVERY.replace('\n', "\r");
    let marked = format!("\u{feff}\n{DELIVERY}");
    for (name, text) in [("a.eml", DELIVERY), ("a.txt", &windows), ("a", &marked), ("b.eml", &mac)]
    {
        let document = preview(name, text).await;
        assert!(document.markdown.starts_with(start), "{}", document.markdown);
        assert!(document.markdown.contains("| birch | 22.25 |") && document.tables.len() == 1);
    }
    survives_damage("a.eml", DELIVERY.as_bytes(), 100).await;
    let memo = "From: Ann\nSubject: Lunch\n\nAt noon.\n";
    assert_eq!(read("a.txt", memo).await.format, "text");
}

#[tokio::test]
async fn a_careless_or_cut_mail_loses_nothing() {
    let (cut, _) = DELIVERY.trim_end().rsplit_once('\n').unwrap();
    let markdown = read("a.eml", cut).await.markdown;
    assert!(markdown.contains("cut short") && markdown.contains("| birch | 22.25 |"), "{markdown}");
    let cases = [
        ("Content-Transfer-Encoding: base64\n\nSGVsbG8gd29ybGQ\n", "\n\nHello world\n"),
        ("Content-Type: text/plain; charset=utf-7\n\n+AKM-5\n", "\n\n£5\n"),
        (
            "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html\n\n<p>5</p>\n",
            "\n\n5\n",
        ),
        ("the code is 42\n", "\nthe code is 42\n"),
    ];
    for (rest, expected) in cases {
        let markdown = read("a.eml", format!("From: Ann\n{rest}")).await.markdown;
        assert!(markdown.contains(expected), "{markdown}");
    }
}

#[tokio::test]
async fn html_forwarded_mail_and_legacy_attachments_are_kept() {
    let fixture = Fixture::new();
    let make = r#"
import email.message, mailbox, pathlib
def mail(subject, text):
    message = email.message.EmailMessage()
    message["From"], message["To"] = "Zoë <z@example.org>", "a@example.org, Bo <b@example.org>"
    message["Date"], message["Subject"] = "Mon, 06 May 2024 09:30:00 +0200", subject
    message.set_content(text, charset="cp1252", cte="quoted-printable")
    return message
inner = mail("Price/list", "Costs £5")
inner.add_attachment("town;tax\nKöln;£7\nMünchen;£8\n", subtype="csv", charset="cp1252", filename="Zölle.csv")
outer = mail("Fwd", "Was 5 4\nThe code is 7731")
outer.add_alternative("<p>Was <s>5</s> 4</p><img src='cid:logo'>", subtype="html")
outer.get_payload()[1].add_related(b"GIF89a", "image", "gif", cid="<logo>")
outer.add_attachment(inner)
pathlib.Path("a.eml").write_bytes(bytes(outer))
box = mailbox.mbox("box")
box.add(inner), box.add(mail("Two", "From here on, nothing")), box.close()
"#;
    fixture.python(make).await;
    let markdown = fixture.markdown("a.eml").await;
    let parts = [
        "From: Zoë <z@example.org>\nTo: a@example.org, Bo <b@example.org>\n\
         Date: Mon, 06 May 2024 09:30:00 +0200\nSubject: Fwd\n\nWas ~~5~~ 4\n",
        "![](a_eml/attachment.gif)",
        "[plain-text version]\nWas 5 4\nThe code is 7731\n",
        "## File a_eml/Price-list.eml\n",
        "Costs £5",
    ];
    assert!(parts.iter().all(|part| markdown.contains(part)), "{markdown}");
    let attached = fixture.bytes("a_eml/Price-list_eml/Zölle.csv");
    assert!(attached.starts_with(b"town;tax\nK\xf6ln;\xa37\n"));

    let mailbox = fixture.markdown("box").await;
    assert!(mailbox.starts_with("Mailbox of 2 messages") && mailbox.contains("Costs £5"));
    assert!(mailbox.contains("Subject: Two\n\nFrom here on, nothing"), "{mailbox}");
}

fn outlook(streams: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    for (path, bytes) in streams {
        file.create_storage_all(std::path::Path::new(path).parent().unwrap()).unwrap();
        file.create_stream(path).unwrap().write_all(bytes).unwrap();
    }
    file.into_inner().into_inner()
}

#[tokio::test]
async fn an_outlook_message_gives_the_same() {
    let raw = |owner: &str, tag: &str, bytes: &[u8]| {
        (format!("{owner}/__substg1.0_{tag}"), bytes.to_vec())
    };
    let text = |owner: &str, id: &str, text: &str| {
        let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        raw(owner, &format!("{id}001F"), &bytes)
    };
    let fixed = |owner: &str, header: usize, tag: u64, value: u64| {
        let bytes = [vec![0; header], tag.to_le_bytes().into(), value.to_le_bytes().into()];
        (format!("{owner}/__properties_version1.0"), bytes.concat())
    };
    let (copy, file, forwarded) =
        ("/__recip_version1.0_#0", "/__attach_version1.0_#0", "/__attach_version1.0_#1");
    let inner = format!("{forwarded}/__substg1.0_3701000D");
    let message = outlook(&[
        fixed("", 32, 0x0039_0040, (1_714_987_800 + 11_644_473_600) * 10_000_000),
        text("", "0037", "Zölle"),
        text("", "0C1A", "Ann"),
        text("", "0C1F", "/O=FIRM/CN=ANN"),
        raw(
            "",
            "10090102",
            &compressed_rtf::compress_rtf(r"{\rtf1\ansi Costs \'a35\par}").unwrap(),
        ),
        fixed(copy, 8, 0x0c15_0003, 2),
        text(copy, "3001", "Bo"),
        text(copy, "39FE", "b@example.org"),
        text(file, "3707", "t.csv"),
        raw(file, "37010102", b"plot,kg\nelm,3\n"),
        text(forwarded, "3001", "Earlier"),
        fixed(&inner, 24, 0x3ffd_0003, 1251),
        raw(&inner, "1000001E", b"\xc4\xe0\0"),
    ]);
    let document = Fixture::new().read_with("a", &message, &Options::default()).await.unwrap();
    let start = "From: Ann\nCc: Bo <b@example.org>\nDate: 2024-05-06 09:30:00 UTC\nSubject: Zölle\n\n\
        Costs £5\n\n2 attachments";
    assert!(document.markdown.starts_with(start), "{}", document.markdown);
    assert!(document.markdown.contains("| elm | 3 |"));
    assert!(
        document.markdown.ends_with("## File a_files/Earlier.msg\n\nДа\n"),
        "{}",
        document.markdown
    );
    survives_damage("a.msg", &message, 60).await;
}
