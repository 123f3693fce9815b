//! The objects that hold runs' files, in a shared folder or in S3.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use sleuth_agent::Problem;
use tokio::io::AsyncWriteExt;
use url::Url;

const RETRY_TIME: Duration = Duration::from_secs(60);
/// For one request, which may bring gigabytes.
const REQUEST_TIME: Duration = Duration::from_secs(900);
const CHECK_TIME: Duration = Duration::from_secs(10);
const FORMS: &str = "use file:///FOLDER, s3://BUCKET or https://HOST/BUCKET";

pub struct BucketConfig {
    pub url: String,
    pub access_key: Option<String>,
    pub secret_key: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Bucket {
    objects: Arc<dyn ObjectStore>,
    root: Path,
    url: Url,
}

impl Bucket {
    pub(crate) fn new(config: BucketConfig) -> Result<Self, Problem> {
        let invalid = || Problem::new("cluster.files_url is not valid").hint(FORMS);
        let folder = || Url::from_file_path(&config.url);
        let url = Url::parse(&config.url).or_else(|_| folder()).map_err(|()| invalid())?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(
                invalid().hint("give the keys as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
            );
        }
        let (host, path) = (url.host_str(), url.path().trim_matches('/'));
        let (bucket, rest) = path.split_once('/').unwrap_or((path, ""));
        let options = ClientOptions::new().with_timeout(REQUEST_TIME).with_allow_http(true);
        let s3 = AmazonS3Builder::from_env().with_client_options(options);
        let (s3, root) = match (url.scheme(), host) {
            ("file", None) => (None, path),
            ("s3", Some(bucket)) => (Some(s3.with_bucket_name(bucket)), path),
            ("http" | "https", Some(_)) if !bucket.is_empty() => {
                let endpoint = url.origin().ascii_serialization();
                (Some(s3.with_endpoint(endpoint).with_bucket_name(bucket)), rest)
            }
            _ => return Err(invalid()),
        };
        let objects: Arc<dyn ObjectStore> = match (s3, config.access_key.zip(config.secret_key)) {
            (None, _) => Arc::new(LocalFileSystem::new()),
            (Some(s3), Some((access, secret))) => {
                let retry = RetryConfig {
                    retry_timeout: RETRY_TIME,
                    max_retries: 20,
                    ..RetryConfig::default()
                };
                let s3 =
                    s3.with_access_key_id(access).with_secret_access_key(secret).with_retry(retry);
                Arc::new(s3.build().map_err(|error| Problem::caused(invalid().message, &error))?)
            }
            // Otherwise the client would ask the machine's metadata service for some.
            (Some(_), None) => {
                return Err(Problem::new(
                    "cluster.files_url names a bucket, but there are no keys for it",
                )
                .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
            }
        };
        Ok(Self { objects, root: Path::from_url_path(root).map_err(|_| invalid())?, url })
    }

    fn path(&self, parts: &[&str]) -> Path {
        self.root.parts().chain(parts.iter().map(|part| (*part).into())).collect()
    }

    pub(crate) async fn upload(&self, run: &str, object: &str, file: File) -> Result<(), Problem> {
        let mut writer =
            BufWriter::new(Arc::clone(&self.objects), self.path(&["runs", run, object]));
        let copied = tokio::io::copy(&mut tokio::fs::File::from_std(file), &mut writer).await;
        match copied {
            Ok(_) => writer.shutdown().await.map_err(|error| self.explain(&error)),
            Err(error) => {
                let _ = writer.abort().await;
                Err(self.explain(&error))
            }
        }
    }

    /// Says whether there is such an object.
    pub(crate) async fn download(
        &self,
        run: &str,
        object: &str,
        file: File,
    ) -> Result<bool, Problem> {
        let mut chunks = match self.objects.get(&self.path(&["runs", run, object])).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(false),
            found => found.map_err(|error| self.explain(&error))?.into_stream(),
        };
        let mut file = tokio::fs::File::from_std(file);
        let unwritten = |error| Problem::caused(format!("cannot copy a file of run {run}"), &error);
        while let Some(chunk) = chunks.try_next().await.map_err(|error| self.explain(&error))? {
            file.write_all(&chunk).await.map_err(unwritten)?;
        }
        file.flush().await.map(|()| true).map_err(unwritten)
    }

    pub(crate) async fn delete(&self, run: &str, objects: &[&str]) -> Result<(), Problem> {
        self.delete_paths(objects.iter().map(|object| self.path(&["runs", run, object])).collect())
            .await
    }

    pub(crate) async fn delete_run(&self, run: &str) -> Result<(), Problem> {
        let listed = self.objects.list(Some(&self.path(&["runs", run]))).map_ok(|it| it.location);
        self.delete_paths(listed.try_collect().await.map_err(|error| self.explain(&error))?).await
    }

    async fn delete_paths(&self, paths: Vec<Path>) -> Result<(), Problem> {
        let mut deleted = self.objects.delete_stream(futures::stream::iter(paths).map(Ok).boxed());
        while let Some(result) = deleted.next().await {
            match result {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(self.explain(&error)),
            }
        }
        Ok(())
    }

    /// Writes, reads and deletes a small object.
    pub(crate) async fn check(&self) -> Result<String, Problem> {
        let path = self.path(&[&format!("check-{:x}", fastrand::u64(..))]);
        let exchange = async {
            self.objects.put(&path, "check".into()).await?;
            self.objects.get(&path).await?.bytes().await?;
            self.objects.delete(&path).await
        };
        let result = tokio::time::timeout(CHECK_TIME, exchange).await;
        result.map_err(|late| self.explain(&late))?.map_err(|error| self.explain(&error))?;
        Ok(self.url.to_string())
    }

    fn explain(&self, error: &dyn std::error::Error) -> Problem {
        Problem::caused(format!("cannot keep files in {}", self.url), error)
            .hint("check that the folder can be written to, or that the server runs, the bucket exists and the keys are right")
    }
}
