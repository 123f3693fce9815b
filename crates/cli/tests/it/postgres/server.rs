//! A real PostgreSQL on loopback, with a database `shop` and a superuser who needs a password.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) const PASSWORD: &str = "Kq7/zebra@lantern?#9";
const NOBODY: u32 = 65534;
const SHOP: &str = "create table orders (id int primary key, city text, total numeric(8, 2));
    insert into orders values (1, 'Oslo', 10.25), (2, 'Lima', 4.5), (3, 'Lima', null)";

pub(crate) struct Postgres {
    programs: PathBuf,
    folder: tempfile::TempDir,
    /// PostgreSQL refuses to run as root.
    as_nobody: bool,
    pub(crate) port: u16,
}

impl Postgres {
    pub(crate) fn start() -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/install-postgres.sh");
        let programs = output_of(Command::new(script).arg("--find")).unwrap().into();
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let as_nobody = folder.path().metadata().unwrap().uid() == 0;
        if as_nobody {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut postgres = Self { programs, folder, as_nobody, port: 0 };
        postgres
            .shell("initdb -U postgres -E UTF8 -N --auth-local trust --auth-host scram-sha-256");
        // Another test may take the port before the server does.
        let is_started = (0..5).any(|_| {
            let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
            postgres.port = free.port();
            let start = r#"pg_ctl start -t 300 -l log -o "-F -h 127.0.0.1 -k $PGHOST""#;
            output_of(&mut postgres.command(start)).is_ok()
        });
        assert!(is_started, "{}", postgres.shell("cat log"));
        postgres.shell("createdb shop");
        postgres.sql(&format!("alter role postgres password '{PASSWORD}'; {SHOP}"));
        postgres
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// With the password as a user would paste it, unescaped.
    pub(crate) fn url(&self) -> String {
        format!("postgresql://postgres:{PASSWORD}@127.0.0.1:{}/shop", self.port)
    }

    pub(crate) fn sql(&self, sql: &str) -> String {
        output_of(self.command(r#"psql -qAtX -d shop -c "$0""#).arg(sql)).unwrap()
    }

    /// Runs `script` as the server's owner, in its folder.
    pub(crate) fn shell(&self, script: &str) -> String {
        output_of(&mut self.command(script)).unwrap()
    }

    fn command(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-ec", script]).current_dir(self.path()).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", self.programs.display()));
        command.env("PGDATA", self.path().join("data")).env("PGHOST", self.path());
        command.env("PGUSER", "postgres").env("PGPORT", self.port.max(1).to_string());
        if self.as_nobody {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl stop -m immediate").output();
    }
}

fn output_of(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
