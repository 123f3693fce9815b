use axum::http::HeaderMap;
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use serde_json::{Value, json};
use sleuth_platform::Folder;
use sleuth_web::{Action, Browsed, Limits, WebSession};

use crate::chromium::{body, limits, pages, render, run, session, session_with};
use crate::site::{Site, allowing, folder, later, text};

struct Visitor {
    site: Site,
    session: WebSession,
    folder: Folder,
    _keep: tempfile::TempDir,
}

impl Visitor {
    async fn to(routes: axum::Router) -> Self {
        let (site, (_keep, folder)) = (Site::serve(routes).await, folder());
        let small = Limits { max_bytes: 1_000, ..limits() };
        Self { session: session_with(allowing(&[&site]), small).await, site, folder, _keep }
    }

    async fn browse(&self, path: Option<&str>, actions: Value) -> Browsed {
        let actions: Vec<Action> = serde_json::from_value(actions).unwrap();
        let url = path.map(|path| self.site.url(path));
        self.session.browse(url.as_ref(), &actions, &self.folder, later()).await.unwrap()
    }
}

async fn cookies(headers: HeaderMap) -> Html<String> {
    let header = headers.get("cookie").map_or("", |value| value.to_str().unwrap());
    let mut pairs: Vec<_> = header.split("; ").collect();
    pairs.sort_unstable();
    Html(format!("<body>{}", pairs.join(" ")))
}

#[test]
fn a_login_form_is_filled_in_and_its_cookie_reaches_fetches() {
    let form = "<form method=post action=/login><label>User <input name=user value=old></label>
        <input type=password name=pw placeholder=Password><input type=date name=day>
        <label>Team <select name=team><option>Red<option value=b>Blue</select></label>
        <label><input type=checkbox name=keep hidden> Remember</label><button>Log in</button></form>
        <a href=/help>Help</a><button hidden>Unseen</button>";
    let login = async |form: String| {
        ([("set-cookie", format!("form={form}; HttpOnly"))], Redirect::to("/me"))
    };
    run(async move {
        let routes = pages(&[("/", form)]).route("/login", post(login)).route("/me", get(cookies));
        let visitor = Visitor::to(routes).await;
        let outline = visitor.browse(Some("/"), json!([])).await.outline;
        let expected = [
            r#"[1] text input "User" = "old""#,
            r#"[2] password input "Password""#,
            r#"[3] date input "day""#,
            r#"[4] select "Team" = "Red" of "Red", "Blue""#,
            r#"[5] checkbox input "Remember""#,
            r#"[6] button "Log in""#,
            r#"[7] link "Help" -> /help"#,
        ];
        assert_eq!(outline, expected.join("\n"));
        let actions = json!([
            {"action": "type", "target": 1, "value": "ann.é"},
            {"action": "type", "target": "[name=day]", "value": "2024-01-31"},
            {"action": "select", "target": "team", "value": "blue"},
            {"action": "click", "target": "[5]", "value": null},
            {"action": "type", "target": "Password", "text": "a'b $1"},
            {"action": "press", "value": "enter"},
        ]);
        let done = visitor.browse(None, actions).await;
        let steps = [
            r#"typed into text input "User""#,
            r#"typed into date input "day""#,
            r#"selected "Blue" in select "Team""#,
            r#"clicked checkbox input "Remember""#,
            r#"typed into password input "Password""#,
            "pressed enter",
        ];
        assert_eq!(
            (done.steps, done.page.url),
            (steps.map(String::from).into(), visitor.site.url("/me"))
        );
        let sent = "<body>form=user=ann.%C3%A9&pw=a%27b+%241&day=2024-01-31&team=b&keep=on";
        assert_eq!(text(&visitor.session, visitor.site.get("/me")).await, sent);
    });
}

#[test]
fn cookies_and_their_removal_pass_both_ways_and_stay_in_their_run() {
    let script = "<body>a<script>document.cookie = 'page=1; max-age=999'; document.cookie = 'b=; max-age=0'</script>";
    let set = async |uri: axum::http::Uri| [("set-cookie", uri.query().unwrap().to_owned())];
    run(async move {
        let routes = pages(&[("/", script)]).route("/set", get(set)).route("/me", get(cookies));
        let site = Site::serve(routes).await;
        let (ours, theirs) = (session(&[&site]).await, session(&[&site]).await);
        for cookie in ["a=1;HttpOnly", "b=2", "c=3;Max-Age=999;SameSite=Strict", "d=4;Path=/other"]
        {
            text(&ours, site.get(&format!("/set?{cookie}"))).await;
        }
        assert_eq!(body(&render(&ours, &site, "/me").await), "a=1 b=2 c=3");
        render(&ours, &site, "/").await;
        assert_eq!(text(&ours, site.get("/me")).await, "<body>a=1 c=3 page=1");
        text(&ours, site.get("/set?page=;Max-Age=0")).await;
        text(&ours, site.get("/set?a=9")).await;
        assert_eq!(body(&render(&ours, &site, "/me").await), "a=9 c=3");
        assert_eq!(body(&render(&theirs, &site, "/me").await), "");
    });
}

#[test]
fn more_is_loaded_by_a_button_in_a_frame_and_by_scrolling() {
    let list = "<p id=rows></p><div onclick='more()'>Load more</div><script>
        const more = async () => rows.append(await (await fetch('/row')).json())</script>";
    // A screenshot resizes the view, so the end may come into it twice.
    let feed = "<div style='height: 300px'></div><iframe src=/list></iframe><p id=end style='margin-top: 5000px'>.</p>
        <script>new IntersectionObserver(([seen]) => seen.isIntersecting && (end.textContent = '.fed')).observe(end)</script>";
    run(async move {
        let visitor =
            Visitor::to(pages(&[("/", feed), ("/list", list)]).route("/row", get(r#""row""#)))
                .await;
        let actions = json!([
            {"action": "click", "target": "load more"},
            {"action": "click", "target": "Load"},
            {"action": "wait", "value": "rowrow"},
            {"action": "scroll", "value": "bottom"},
            {"action": "screenshot"},
        ]);
        let done = visitor.browse(Some("/"), actions).await;
        assert_eq!(
            done.steps[2..],
            ["\"rowrow\" appeared", "scrolled to the bottom", "took a screenshot"]
        );
        for loaded in [">rowrow</p>", ">.fed</p>"] {
            assert!(done.page.html.contains(loaded), "no {loaded} in {}", done.page.html);
        }
        assert_eq!((done.page.fetched.len(), done.page.screenshot.is_some()), (2, true));
        assert_eq!(done.outline, r#"[1] clickable "Load more""#);
    });
}

#[test]
fn downloads_land_in_the_folder_and_a_pdf_is_one() {
    let links =
        "<a href=/a.csv>table</a> <a href=/b.pdf target=_blank>report</a> <a href=/big.csv>big</a>
        <a href='data:,made' download=../c.txt>made</a>";
    let file = |media_type, body: String| get(([("content-type", media_type)], body));
    run(async move {
        let routes = pages(&[("/", links)])
            .route("/a.csv", file("text/csv", "1,2".into()))
            .route("/b.pdf", file("application/pdf", "%PDF-1.4".into()))
            .route("/big.csv", file("text/csv", "9".repeat(2_000)));
        let visitor = Visitor::to(routes).await;
        let clicks = ["table", "report", "big", "made"]
            .map(|link| json!({"action": "click", "target": link}));
        let done = visitor.browse(Some("/"), json!(clicks)).await;
        assert_eq!(done.downloads, ["a.csv", "b.pdf", "_c.txt"], "{done:?}");
        assert_eq!(done.page.url, visitor.site.url("/"));
        let refusal = "big.csv was not downloaded: it is larger than the limit of 1 kB";
        assert!(done.page.notes.contains(&refusal.into()), "{done:?}");
        assert_eq!(visitor.browse(Some("/b.pdf"), json!([])).await.downloads, ["b-2.pdf"]);
        assert_eq!(visitor.folder.read("a.csv", 9).unwrap(), b"1,2");
        assert_eq!(visitor.folder.files().len(), 4);
    });
}

#[test]
fn dialogs_and_pop_ups_are_followed_and_left() {
    let opener = "<body><button onclick=\"confirm('Sure?') && window.open('/pop')\">Open</button>
        <a href=/pop target=_blank>Tab</a><a href=/pop>Here</a>";
    let pop =
        "<body><button onclick=\"opener.document.title = 'told'; window.close()\">Done</button>
        <script>setTimeout(() => document.body.append('late'), 200)</script>";
    run(async move {
        let visitor = Visitor::to(pages(&[("/", opener), ("/pop", pop)])).await;
        let click = |target| json!({"action": "click", "target": target});
        let opened = visitor.browse(Some("/"), json!([click("Open")])).await;
        assert!(body(&opened.page).ends_with("late"), "{opened:?}");
        let closed = visitor.browse(None, json!([click("Done")])).await;
        assert!(closed.page.html.contains("<title>told</title>"), "{closed:?}");
        assert!(closed.page.notes.contains(&"a dialog (confirm) was accepted: Sure?".into()));

        let back = json!({"action": "back"});
        let done =
            visitor.browse(None, json!([click("Tab"), back, click("Here"), back, back])).await;
        let (home, pop) = (visitor.site.url("/"), visitor.site.url("/pop"));
        let steps = [
            &format!("clicked link \"Tab\"; now in the window of {pop}"),
            &format!("closed the window; now in the window of {home}"),
            "clicked link \"Here\"",
            "went back",
            "failed: there is no earlier page",
        ];
        assert_eq!((done.steps, done.page.url), (steps.map(String::from).into(), home));
    });
}

#[test]
fn a_failed_action_says_why_and_stops_the_rest() {
    let page =
        "<p>99 bottles</p><button disabled>Send</button><select name=size><option>S</select>";
    run(async move {
        let visitor = Visitor::to(pages(&[("/", page)])).await;
        let unopened = visitor.session.browse(None, &[], &visitor.folder, later()).await;
        assert_eq!(unopened.unwrap_err().to_string(), "no page is open\nhint: give a url");
        for (action, target, why) in [
            ("click", "99", r#"nothing on the page matches "99""#),
            ("click", "send", r#"button "Send" is disabled"#),
            ("type", "size", r#"select "size" does not take text"#),
            ("select", "size", r#"select "size" has no such option, only "S""#),
            ("scroll", "", "the value must be down, up, top or bottom"),
        ] {
            let actions =
                json!([{"action": action, "target": target, "value": "XL"}, {"action": "back"}]);
            let steps = visitor.browse(Some("/"), actions).await.steps;
            assert_eq!(steps, [&format!("failed: {why}"), "skipped"]);
        }
    });
}
