//! Questions about a real PostgreSQL database.

mod address;
mod attaching;
mod queries;
pub(crate) mod server;
mod tls;

use crate::support::Sleuth;
use crate::support::model::{Model, code};

const TOTAL: &str = "answer(sql('select sum(total) as n from orders').n[0])";

async fn running(python: &str) -> (Sleuth, Model) {
    let model = Model::playing([code(python)]).await;
    let sleuth = Sleuth::with(&model).await.without("PGPASSWORD").env("PGPASSFILE", "pgpass");
    (sleuth, model)
}
