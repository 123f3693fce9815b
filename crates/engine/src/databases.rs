//! The databases that this process's own user has attached. Their passwords live only here, in
//! memory. The server attaches none, so no request to it can reach one, not even by repeating a run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use sleuth_agent::Problem;
use sleuth_agent::lock;
use sleuth_postgres::{Address, Database, Limits};
use sleuth_session::Databases;
use sleuth_store::Store;
use sleuth_workflows::ask::{AskJob, AttachedDatabase};

use crate::Settings;

/// By their URLs, as a job has them.
#[derive(Default)]
pub(crate) struct Attached(Mutex<HashMap<String, Arc<Database>>>);

impl Attached {
    pub(crate) fn of(&self, job: &AskJob) -> Result<Arc<Databases>, Problem> {
        let find = |AttachedDatabase { name, url }: &AttachedDatabase| {
            let database = self.all().get(url).cloned().ok_or_else(|| {
                Problem::new(format!("only a local user may attach the database {name}"))
                    .hint("ask with `sleuth ask -f URL` on this machine")
            })?;
            Ok((name.clone(), database))
        };
        Ok(Arc::new(Databases(job.databases.iter().map(find).collect::<Result<_, Problem>>()?)))
    }

    fn all(&self) -> MutexGuard<'_, HashMap<String, Arc<Database>>> {
        lock(&self.0)
    }

    pub(crate) async fn attach(
        &self,
        job: &mut AskJob,
        urls: &[String],
        store: &Store,
        settings: &Settings,
    ) -> Result<(), Problem> {
        if job.databases.is_empty()
            && let Some(earlier) = job.follows.as_ref().or(job.replays.as_ref())
        {
            job.databases = store.job::<AskJob>(earlier).await?.databases;
        }
        let mut given = Vec::new();
        for url in urls {
            let address = Address::parse(url)?;
            let place = place_for(&address, job, &given)?;
            let url = address.to_string();
            self.connect(&url, address.clone(), settings).await?;
            match job.databases.get_mut(place) {
                Some(known) => known.url = url,
                None => {
                    job.databases.push(AttachedDatabase { name: free_name(&address, job), url })
                }
            }
            given.push(place);
        }
        for AttachedDatabase { url, .. } in &job.databases {
            if !self.all().contains_key(url) {
                self.connect(url, Address::parse(url)?, settings).await?;
            }
        }
        Ok(())
    }

    async fn connect(
        &self,
        url: &str,
        address: Address,
        settings: &Settings,
    ) -> Result<(), Problem> {
        let password = settings.database_password.as_ref().map(|it| it.expose().to_owned());
        let limits =
            Limits { time: settings.database_timeout, rows: settings.database_rows.0 as usize };
        let database = Database::open(address, password, limits).await?;
        self.all().insert(url.to_owned(), Arc::new(database));
        Ok(())
    }
}

/// A database that is given again keeps its place. In a replay another takes the place of the old
/// one with its name, or else of the next in order.
fn place_for(address: &Address, job: &AskJob, given: &[usize]) -> Result<usize, Problem> {
    let is_same = |known: &AttachedDatabase| {
        Address::parse(&known.url).is_ok_and(|known| known.is_same_database(address))
    };
    if let Some(place) = job.databases.iter().position(is_same) {
        return Ok(place);
    }
    let Some(run) = &job.replays else { return Ok(job.databases.len()) };
    let mut free = job.databases.iter().enumerate().filter(|(place, _)| !given.contains(place));
    let found = free.clone().find(|(_, known)| known.name == address.name()).or(free.next());
    found.map(|(place, _)| place).ok_or_else(|| {
        Problem::new(format!("run {run} has no database for {address} to take the place of"))
            .hint("ask the question again with it")
    })
}

fn free_name(address: &Address, job: &AskJob) -> String {
    let (mut name, mut number) = (address.name().to_owned(), 1);
    while job.databases.iter().any(|known| known.name == name) {
        number += 1;
        name = format!("{}-{number}", address.name());
    }
    name
}
