use serde_json::json;

use super::server::{PASSWORD, Postgres};
use super::{TOTAL, running};
use crate::api_client::Exchange;
use crate::support::{Sleuth, assert_holds};

#[tokio::test]
async fn the_password_is_nowhere() {
    let postgres = Postgres::start();
    let look = "import glob, os
print(dict(os.environ))
for name in glob.glob('/proc/*/cmdline') + glob.glob('/proc/*/environ'):
    try: print(open(name).read())
    except OSError: pass
";
    let (sleuth, model) = running(&format!("{look}{TOTAL}")).await;
    let sleuth = sleuth.env("SLEUTH_LOG__LEVEL", "trace").env("PGPASSWORD", PASSWORD);
    let (url, mut seen) = (postgres.url(), String::new());
    let mut run = async |arguments: &[&str], code| {
        let ran = sleuth.run(arguments).await.exits(code);
        seen += &format!("{}{}", ran.stdout, ran.stderr);
    };
    run(&["ask", &format!("What is the total in {url} ?"), "-f", &url], 0).await;
    let id = sleuth.last_run().await;
    run(&["runs", "show", &id, "--json"], 0).await;
    for form in ["script", "notebook", "html"] {
        run(&["runs", "export", &id, "--as", form], 0).await;
    }
    let escaped = "Kq7%2Fzebra%40lantern%3F%239";
    let as_parameter =
        format!("postgres://127.0.0.1:{}/shop?user=postgres&password={escaped}", postgres.port);
    run(&["ask", "Total?", "-f", &as_parameter], 0).await;
    for mistaken in [
        format!("{url}s"),
        format!("{url}?sslmode=require"),
        format!("{url}?colour=blue"),
        url.replace("#9", "#8"),
        url.replace("/shop", "x/shop"),
    ] {
        run(&["ask", "Total?", "-f", &mistaken], 2).await;
    }
    run(&["ask", "Total?", &url], 2).await;
    run(&["read", &url], 2).await;

    seen.extend(model.asked().into_iter().map(|asked| asked.raw));
    for file in sleuth_platform::files::walk(&sleuth.home()) {
        seen += &String::from_utf8_lossy(&std::fs::read(file.path).unwrap_or_default());
    }
    assert_holds(&seen, &format!("postgresql://postgres@127.0.0.1:{}/shop", postgres.port));
    let leak = seen
        .lines()
        .find(|line| ["Kq7/", "Kq7%", "zebra", "lantern"].iter().any(|it| line.contains(it)));
    assert_eq!(leak, None);
}

#[tokio::test]
async fn a_follow_up_a_replay_and_an_export_connect_again() {
    let postgres = Postgres::start();
    let (sleuth, model) = running(&TOTAL.replace("orders'", "orders', 'shop'")).await;
    let url = postgres.url();
    assert_eq!(sleuth.run(&["ask", "Total?", "-f", &url]).await.exits(0).stdout, "14.75\n");
    let id = sleuth.last_run().await;
    let error = sleuth.run(&["ask", "--continue", "Again?"]).await.exits(2).error();
    assert_holds(&error, "Sleuth stores no password: set PGPASSWORD");
    assert_eq!(
        sleuth.run(&["ask", "--continue", "Again?", "-f", &url]).await.exits(0).stdout,
        "14.75\n"
    );
    assert_eq!(model.asked()[1].text().matches("PostgreSQL database of").count(), 1);

    postgres.shell("createdb -T shop august");
    postgres.sql("update orders set total = 1");
    sleuth.write("pgpass", format!("# a note\n*:1:*:*:no\n127.0.0.1:*:shop:postgres:{PASSWORD}\n"));
    assert_eq!(sleuth.run(&["runs", "replay", &id]).await.exits(0).stdout, "3.0\n");
    let august = url.replace("/shop", "/august");
    assert_eq!(
        sleuth.run(&["runs", "replay", &id, "-f", &august]).await.exits(0).stdout,
        "14.75\n"
    );

    let script = sleuth.run(&["runs", "export", &id]).await.exits(0).stdout;
    let install = script.lines().find_map(|line| line.split_once("after: pip ")).unwrap().1;
    let steps = format!(
        "python3 -m venv v && v/bin/pip {install} -q --no-compile >&2 && v/bin/python work.py"
    );
    let sleuth = sleuth.env("PGPASSWORD", PASSWORD);
    assert_eq!(
        sleuth.write("work.py", &script).run_program("sh", &["-c", &steps]).await.exits(0).stdout,
        "3.0\n"
    );
}

#[tokio::test]
async fn a_chat_keeps_its_databases_and_takes_more() {
    let postgres = Postgres::start();
    postgres.shell("createdb -T shop august");
    let (sleuth, model) = running(&TOTAL.replace("orders'", "orders', 'shop'")).await;
    let august = postgres.url().replace("/shop", "/august");
    sleuth.write("questions", format!("Total?\n/file '{august}'\nAnd now?\n"));
    let chat = ["-c", "$0 chat -f $1 < questions", env!("CARGO_BIN_EXE_sleuth"), &postgres.url()];
    let ran = sleuth.run_program("sh", &chat).await.exits(0);
    assert_eq!(ran.stdout.matches("14.75\n").count(), 2);
    let news = model.asked()[1].news();
    assert!(news.contains("database='august'") && !news.contains("database='shop'"), "{news}");
}

#[tokio::test]
async fn neither_the_server_nor_pythons_own_socket_reaches_a_database() {
    let postgres = Postgres::start();
    let direct =
        format!("import socket\nsocket.create_connection(('127.0.0.1', {}))", postgres.port);
    let replies = [direct.as_str(), TOTAL].map(crate::support::model::code);
    let model = crate::support::model::Model::playing(replies).await;
    let sleuth = Sleuth::with(&model).await.env("PGPASSWORD", PASSWORD);
    sleuth.run(&["ask", "Total?", "-f", &postgres.url()]).await.exits(0);
    assert_holds(&model.asked()[1].news(), "The sandbox refuses direct connections");

    let (id, server) = (sleuth.last_run().await, sleuth.serve().await);
    let again = server.post(&format!("/api/runs/{id}/again?wait=true")).json(&json!({}));
    assert_holds(&again.reply().await.text().await.unwrap(), "only a local user may attach");
    assert_eq!(model.asked().len(), 2);
}
