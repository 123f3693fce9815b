//! Where runs are kept and done: on this machine, or in the cluster that the settings name.

use std::sync::Arc;

use sleuth_agent::Problem;
use sleuth_providers::SharedQuotas;
use sleuth_store::Store;
use sleuth_workflows::Cluster;
use url::Url;

use crate::Settings;

pub(crate) struct Backend {
    pub(crate) store: Store,
    pub(crate) cluster: Option<Arc<dyn Cluster>>,
    pub(crate) quotas: Option<Arc<dyn SharedQuotas>>,
}

/// The store alone, for commands that need no model.
pub fn open_store(settings: &Settings) -> Result<Store, Problem> {
    Ok(Backend::new(settings)?.store)
}

impl Backend {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Problem> {
        match (&settings.temporal_url, &settings.cluster_database_url, &settings.files_url) {
            (None, None, None) => {
                Ok(Self { store: Store::in_home(&settings.home()?), cluster: None, quotas: None })
            }
            (Some(temporal), Some(database), Some(files)) => {
                Self::in_cluster(settings, temporal, database.expose(), files)
            }
            (temporal, database, _) => {
                let missing = match (temporal, database) {
                    (None, _) => "temporal_url",
                    (_, None) => "database_url",
                    _ => "files_url",
                };
                Err(Problem::new(format!("a cluster needs cluster.{missing} too"))
                    .hint("set all of cluster.temporal_url, cluster.database_url and cluster.files_url, or none"))
            }
        }
    }

    #[cfg(feature = "cluster")]
    fn in_cluster(
        settings: &Settings,
        temporal: &Url,
        database: &str,
        files: &str,
    ) -> Result<Self, Problem> {
        let servers = sleuth_cluster::Servers::new(sleuth_cluster::Config {
            temporal_url: temporal.clone(),
            database_url: database.to_owned(),
            files: sleuth_cluster::BucketConfig {
                url: files.to_owned(),
                access_key: settings.files_access_key.clone(),
                secret_key: settings.files_secret_key.as_ref().map(|key| key.expose().to_owned()),
            },
            home: settings.home()?,
        })?;
        Ok(Self {
            store: servers.store(),
            quotas: Some(servers.quotas()),
            cluster: Some(Arc::new(servers)),
        })
    }

    #[cfg(not(feature = "cluster"))]
    fn in_cluster(_: &Settings, _: &Url, _: &str, _: &str) -> Result<Self, Problem> {
        Err(Problem::new("this Sleuth was built without the feature `cluster`")
            .hint("build it with `make build`, or unset the cluster settings"))
    }
}
