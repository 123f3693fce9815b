//! libpq's password file, whose lines are `host:port:database:user:password`.

use std::io::Read;
use std::path::PathBuf;

use crate::Address;

const MAX_BYTES: u64 = 1 << 20;

pub(crate) fn password_for(address: &Address) -> Option<String> {
    let named = std::env::var_os("PGPASSFILE").map(PathBuf::from);
    let path = named.or_else(|| Some(std::env::home_dir()?.join(".pgpass")))?;
    let (file, mut text) =
        (path.is_file().then(|| std::fs::File::open(path))?.ok()?, String::new());
    file.take(MAX_BYTES).read_to_string(&mut text).ok()?;

    let host = address.get("host").filter(|host| !host.starts_with('/')).unwrap_or("localhost");
    let user = address.get("user").map(str::to_owned).or_else(|| std::env::var("USER").ok())?;
    let wanted = [host, address.get("port").unwrap_or("5432"), address.name(), &user];
    let fits = |fields: &Vec<String>| {
        fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted)
    };
    text.lines().map(fields).filter(fits).find_map(|fields| fields.into_iter().nth(4))
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut chars) = (Vec::new(), String::new(), line.chars());
    while let Some(c) = chars.next() {
        match c {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(chars.next()),
            _ => field.push(c),
        }
    }
    fields.push(field);
    fields
}
