//! A `postgresql://` URL, split into its password and a form that is safe to show and store.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;
use sleuth_agent::Problem;

/// The parameters of libpq that are understood, and the variables that give their defaults.
const PARAMETERS: [(&str, Option<&str>); 17] = [
    ("host", Some("PGHOST")),
    ("port", Some("PGPORT")),
    ("user", Some("PGUSER")),
    ("dbname", Some("PGDATABASE")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("options", Some("PGOPTIONS")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("password", None),
    ("hostaddr", None),
    ("sslnegotiation", None),
    ("connect_timeout", None),
    ("application_name", None),
    ("target_session_attrs", None),
    ("load_balance_hosts", None),
];
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/').remove(b',');
/// With the spellings of JDBC and SQLAlchemy.
const SCHEME: &str = r"(?i:(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://)";

static START: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&format!("^{SCHEME}")).ok());
static ANYWHERE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(&format!(r"({SCHEME}[^\s:/]*):\S*(@)|({SCHEME}\S*?[?&]password=)[^\s&]*")).ok()
});

/// It has no `Debug`, and its `Display` leaves the password out.
#[derive(Clone)]
pub struct Address {
    pub(crate) parameters: BTreeMap<String, String>,
    pub(crate) password: Option<String>,
}

pub fn is_address(text: &str) -> bool {
    after_scheme(text).is_some()
}

fn after_scheme(text: &str) -> Option<&str> {
    let text = text.trim();
    text.get(START.as_ref()?.find(text)?.end()..)
}

/// `text`, such as a question, without the passwords of the database URLs in it.
pub fn without_passwords(text: &str) -> String {
    let Some(passwords) = ANYWHERE.as_ref() else { return text.to_owned() };
    // A URL may hold one in both places.
    let once = passwords.replace_all(text, "$1$2$3");
    passwords.replace_all(&once, "$1$2$3").into_owned()
}

impl Address {
    /// What the URL leaves out comes from libpq's variables. No error quotes the URL.
    pub fn parse(url: &str) -> Result<Self, Problem> {
        let rest = after_scheme(url).ok_or_else(|| invalid("it must start with postgresql://"))?;
        let (login, rest) = split_login(rest);
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, dbname) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let mut given = vec![
            ("user", user),
            ("password", password),
            ("host", hosts.as_str()),
            ("port", ports.as_str()),
            ("dbname", dbname),
        ];
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            given.push(pair.split_once('=').filter(|(key, _)| is_parameter(key)).ok_or_else(
                || {
                    Problem::new("the database's URL has a parameter that Sleuth does not know")
                        .hint(format!("use only {}", PARAMETERS.map(|(key, _)| key).join(", ")))
                },
            )?);
        }
        let defaults = PARAMETERS
            .iter()
            .filter_map(|(key, variable)| Some((*key, std::env::var((*variable)?).ok()?)));
        let mut parameters: BTreeMap<_, _> = defaults
            .chain(given.into_iter().map(|(key, value)| (key, decoded(value).into_owned())))
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key.to_owned(), value))
            .collect();
        let password = parameters.remove("password");
        let address = Self { parameters, password }.completed();
        // An unusable port is most often the start of a password.
        let is_port = |port: &str| port.is_empty() || port.parse::<u16>().is_ok();
        if address.get("port").unwrap_or_default().split(',').all(is_port) {
            Ok(address)
        } else {
            Err(invalid("its port is not a number up to 65535"))
        }
    }

    /// Spells out what would differ for a follow-up in another folder or shell.
    fn completed(mut self) -> Self {
        if self.get("host").or(self.get("hostaddr")).is_none() {
            let socket = format!(".s.PGSQL.{}", self.get("port").unwrap_or("5432"));
            let has_socket = |folder: &&str| Path::new(folder).join(&socket).exists();
            let host = ["/var/run/postgresql", "/tmp"].into_iter().find(has_socket);
            self.parameters.insert("host".into(), host.unwrap_or("localhost").into());
        }
        for (key, value) in &mut self.parameters {
            if ["sslrootcert", "sslcert", "sslkey"].contains(&key.as_str())
                && value != "system"
                && let Ok(path) = std::path::absolute(&*value)
            {
                *value = path.display().to_string();
            }
        }
        self
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.parameters.get(key).map(String::as_str)
    }

    /// The database's name, which by default is the user's.
    pub fn name(&self) -> &str {
        self.get("dbname").or(self.get("user")).unwrap_or("postgres")
    }

    /// Whether both lead to one database, whatever the login.
    pub fn is_same_database(&self, other: &Self) -> bool {
        let place = |it: &Self| {
            [it.get("host").or(it.get("hostaddr")), it.get("port").or(Some("5432"))]
                .map(|part| part.map(str::to_owned))
        };
        place(self) == place(other) && self.name() == other.name()
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut rest = self.parameters.clone();
        let encoded = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let is_one_name = self.get("host").is_some_and(|host| !host.contains(['/', ',', ':']));
        f.write_str("postgresql://")?;
        for (key, before, after) in
            [("user", "", "@"), ("host", "", ""), ("port", ":", ""), ("dbname", "/", "")]
        {
            if (is_one_name || !["host", "port"].contains(&key))
                && let Some(value) = rest.remove(key)
            {
                write!(f, "{before}{}{after}", encoded(&value).replace('/', "%2F"))?;
            }
        }
        for (place, (key, value)) in rest.iter().enumerate() {
            write!(f, "{}{key}={}", if place == 0 { '?' } else { '&' }, encoded(value))?;
        }
        Ok(())
    }
}

fn is_parameter(key: &str) -> bool {
    PARAMETERS.iter().any(|(known, _)| *known == key)
}

/// People paste passwords that hold `@`, `/` or `?` unescaped, and no part of one may be taken for
/// a host. So the login runs to the last `@` before the parameters.
fn split_login(rest: &str) -> (&str, &str) {
    let starts_parameters = |at: &usize| {
        let pairs = rest.split_at(at + 1).1.split('&');
        let before_any_at_sign = pairs.scan(false, |seen, pair| {
            (!std::mem::replace(seen, pair.contains('@'))).then_some(pair)
        });
        before_any_at_sign.filter_map(|pair| pair.split_once('=')).any(|(key, _)| is_parameter(key))
    };
    let end = rest.match_indices('?').map(|(at, _)| at).find(starts_parameters);
    match rest.split_at(end.unwrap_or(rest.len())).0.rfind('@') {
        Some(at) => (rest.split_at(at).0, rest.split_at(at + 1).1),
        None => ("", rest),
    }
}

fn split_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, port)) => (host, port.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8().unwrap_or(Cow::Borrowed(text))
}

pub(crate) fn invalid(why: &str) -> Problem {
    Problem::new(format!("the database's URL cannot be used: {why}"))
        .hint("write it as postgresql://USER@HOST:PORT/DATABASE, and set PGPASSWORD")
}
