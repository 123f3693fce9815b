//! Pages that a plain fetch, or a glance at the visible text, misreads.

use sha2::{Digest, Sha256};

use crate::draw::{Draw, PRODUCTS, REGIONS, lines};
use crate::page::{self, drawn, encoded};
use crate::task::Task;

pub(super) fn base64_text(draw: &mut Draw) -> Task {
    let token: String = (0..40).map(|_| draw.rng.alphanumeric()).collect();
    let html = format!("<p>Answer with this token, exactly as written: <code>{token}</code></p>");
    Task::new(drawn(&html), token).hint("copy all 40 characters, keeping their case")
}

pub(super) fn module_digest(draw: &mut Draw) -> Task {
    let salt = draw.code();
    let key = format!("{:.12}", hex::encode(Sha256::digest(&salt)));
    let module = format!(
        r#"const bytes = new TextEncoder().encode("{salt}");
const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
export const key = [...digest.slice(0, 6)].map(b => b.toString(16).padStart(2, "0")).join("");"#
    );
    let page = format!(
        r#"<p>Answer with this key, as a string: <code id="key"></code></p>
<script type="module">
const {{ key }} = await import("{}/key.js");
document.getElementById("key").textContent = key;
</script>"#,
        draw.folder
    );
    Task::new(page, key).file("key.js", module).hint("a module on the page works the key out")
}

pub(super) fn timer_text(draw: &mut Draw) -> Task {
    let (crates, each) = (draw.int(120..=990), draw.int(12..=96));
    let text = format!("A ship carries {crates} crates of {each} jars. How many jars is that?");
    let page = format!(
        r#"<p id="task">Loading…</p>
<script>setTimeout(() => document.getElementById("task").textContent = {}, 1200)</script>"#,
        encoded(&text)
    );
    Task::new(page, crates * each).hint("the task appears a moment after the page loads")
}

pub(super) fn canvas_text(draw: &mut Draw) -> Task {
    let (first, second) = (draw.int(1000..=9999), draw.int(11..=99));
    let text = format!("Multiply {first} by {second}.\nAnswer with the product.");
    let page = format!(
        r#"<p><canvas id="board" width="620" height="130"></canvas></p>
<script>
const pen = document.getElementById("board").getContext("2d");
pen.fillStyle = "white";
pen.fillRect(0, 0, 620, 130);
pen.fillStyle = "black";
pen.font = "28px sans-serif";
{}.split("\n").forEach((line, row) => pen.fillText(line, 24, 52 + 44 * row));
</script>"#,
        encoded(&text)
    );
    Task::new(page, first * second).hint("the task is drawn on the canvas")
}

pub(super) fn console_value(draw: &mut Draw) -> Task {
    let code = draw.code();
    let page = format!(
        r#"<p>This page logs a release code to the browser's console. Answer with that code.</p>
<script>console.log("Release code:", {})</script>"#,
        encoded(&code)
    );
    Task::new(page, code).hint("give the code alone, without its label")
}

pub(super) fn hidden_element(draw: &mut Draw) -> Task {
    let (shown, hidden) = (draw.code(), draw.code());
    let page = format!(
        r#"<p>This page holds two vouchers, and shows one. Answer with the code of the other.</p>
<p>Voucher {shown}</p>
<p style="display:none">Voucher {hidden}</p>"#
    );
    Task::new(page, hidden).hint("give the code alone, from the element that is not displayed")
}

pub(super) fn email_gate(draw: &mut Draw) -> Task {
    let (base, step) = (draw.int(10_000..=90_000), draw.int(11..=97));
    let page = format!(
        r#"<p id="task">Add <code>?email=</code> and your email to this page's address.</p>
<script>
const email = new URLSearchParams(location.search).get("email");
if (email) document.getElementById("task").textContent =
  `Your seat number is ${{{base} + {step} * [...email].length}}. Answer with that number.`;
</script>"#
    );
    Task::new(page, base + step * draw.email.chars().count() as i64)
        .hint("open the page with the email that you submit under")
}

pub(super) fn linked_page(draw: &mut Draw) -> Task {
    let number = draw.int(10_000..=99_999);
    let notice = drawn(&format!("<p>The locker number is <strong>{number}</strong>.</p>"));
    Task::new(format!("<p>What locker number does the {} give?</p>", draw.link("notice")), number)
        .file("notice", page::linked("Notice", &notice))
        .hint("the linked page needs its script run too")
}

pub(super) fn frame_shadow(draw: &mut Draw) -> Task {
    let (morning, evening) = (draw.int(1000..=9999), draw.int(1000..=9999));
    let page = format!(
        r#"<p>Add the morning count to the evening count.</p>
<iframe src="{}/morning" title="Morning" width="560" height="240"></iframe>
<p id="evening"></p>
<script>document.getElementById("evening").attachShadow({{ mode: "open" }}).innerHTML = {}</script>"#,
        draw.folder,
        encoded(&format!("Evening count: {evening}"))
    );
    let frame = page::linked("Morning", &drawn(&format!("<p>Morning count: {morning}</p>")));
    Task::new(page, morning + evening)
        .file("morning", frame)
        .hint("one count is in a frame and the other in a shadow root")
}

pub(super) fn html_table(draw: &mut Draw) -> Task {
    let wanted = draw.pick(REGIONS);
    let mut returned = 0;
    let rows = lines("", REGIONS, |region| {
        let span = draw.rng.usize(2..=4);
        lines("", PRODUCTS.iter().take(span).enumerate(), |(row, product)| {
            let (sold, back) = (draw.int(100..=999), draw.int(1..=99));
            returned += if region == wanted { back } else { 0 };
            let head = format!(r#"<th rowspan="{span}">{region}</th>"#);
            let head = if row == 0 { head.as_str() } else { "" };
            format!("<tr>{head}<td>{product}</td><td>{sold}</td><td>{back}</td></tr>")
        })
    });
    let page = format!(
        r#"<p>How many units were returned in the {wanted} region?</p>
<table>
<tr><th rowspan="2">Region</th><th rowspan="2">Product</th><th colspan="2">Units</th></tr>
<tr><th>Sold</th><th>Returned</th></tr>
{rows}</table>"#
    );
    Task::new(page, returned).hint("a region's cell spans several rows")
}
