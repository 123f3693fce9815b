//! Every setting, declared once. Key `a.b` is variable `SLEUTH_A__B`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_providers::{ModelId, ModelPrice, Thinking};
use sleuth_sandbox::Backend;
use sleuth_web::HostPort;
use tracing::level_filters::LevelFilter;
use url::Url;

use super::value::{self, Count, Dollars, LogFormat, Secret, Temperature};
use super::values::{Declared, Values};
use super::{McpServer, mcp, reported};

macro_rules! settings {
    ($(#[doc = $help:literal] $key:literal $(or $alias:literal)? => $field:ident: $type:ty = $default:literal;)+) => {
        #[derive(Debug, Clone)]
        pub struct Settings {
            $(#[doc = $help] pub $field: $type,)+
            /// The keys of model providers, by variable.
            pub provider_keys: BTreeMap<String, Secret>,
            /// Other addresses for search sources, by name.
            pub source_urls: BTreeMap<String, Url>,
            pub mcp_servers: Vec<McpServer>,
            /// What an evaluation's report says of these, by key.
            pub(crate) reported: BTreeMap<String, String>,
        }

        pub const DECLARED: &[Declared] = &[$(Declared {
            key: $key,
            alias: { let aliases: &[&str] = &[$($alias)?]; aliases.first().copied() },
            default: $default,
            help: $help.trim_ascii(),
            secret: <$type as value::Value>::SECRET,
        },)+];

        impl Settings {
            pub(super) fn from_values(values: &Values) -> Result<Self, Problem> {
                Ok(Self {
                    $($field: values.get($key, $default)?,)+
                    provider_keys: values.provider_keys(DECLARED)?,
                    source_urls: values.source_urls()?,
                    mcp_servers: mcp::servers(values)?,
                    reported: reported::settings(values, DECLARED),
                })
            }
        }
    };
}

settings! {
    /// The address that quiz answers are submitted under
    "email" or "EMAIL" => email: Option<String> = "";
    /// The quiz secret. Every grader sees it
    "secret" or "SECRET" => secret: Option<Secret> = "";
    /// Opens the web pages and `/api`. Made up and shown at start when unset
    "admin_token" => admin_token: Option<Secret> = "";
    /// For downloads from the Hugging Face hub, and `hf:` models when one is named
    "hub.token" or "HF_TOKEN" => hub_token: Option<Secret> = "";
    /// Another address for the Hugging Face hub
    "hub.endpoint" or "HF_ENDPOINT" => hub_endpoint: Option<String> = "";
    /// Key for Tavily search
    "tavily_api_key" or "TAVILY_API_KEY" => tavily_key: Option<Secret> = "";
    /// Key for Brave search
    "brave_api_key" or "BRAVE_API_KEY" => brave_key: Option<Secret> = "";

    /// `provider:id`. Unset, the first key present picks the provider; with no key the embedded model runs
    "model" => model: Option<ModelId> = "";
    /// Address of that model's provider, with its `/v1` or `/v1beta`
    "base_url" => base_url: Option<Url> = "";
    /// Key for that model's provider
    "api_key" => api_key: Option<Secret> = "";
    /// Tried in order when a model is spent or down; `none` turns fallback off
    "fallback_models" => fallback_models: Option<Vec<ModelId>> = "";
    /// Answers `analyze_image`. Unset, the provider's own choice
    "vision_model" => vision_model: Option<ModelId> = "";
    /// Puts GAIA answers into form. Unset, the solver does
    "formatter_model" => formatter_model: Option<ModelId> = "";
    /// For each model, over a sliding minute. Unset, what a 429 states; 0 is no limit
    "requests_per_minute" => requests_per_minute: Option<u32> = "";
    /// `default`, `off`, `low`, `medium` or `high`
    "thinking" => thinking: Thinking = "default";
    /// From 0 to 2, for hosted models but Anthropic's
    "temperature" => temperature: Option<Temperature> = "";
    /// Whether `openai:` models are asked through Responses. Unset, only at OpenAI's own address
    "responses_api" => responses_api: Option<bool> = "";
    /// Each is `provider:id=INPUT/OUTPUT`, in US dollars for a million tokens
    "prices" => prices: Vec<ModelPrice> = "";
    /// The model's context, where it differs from the provider's usual one
    "context_tokens" => context_tokens: Option<Count> = "";
    /// Longest reply asked of a hosted model
    "max_output_tokens" => max_output_tokens: Option<u32> = "";
    /// `false` gives the model the short prompt for small models, and no tools
    "tool_calling" => tool_calling: Option<bool> = "";
    /// Whether the model takes images, where Sleuth guesses wrong
    "vision" => vision: Option<bool> = "";
    /// Most time for one request to a hosted model
    "request_timeout_seconds" => request_timeout: Duration = "120";
    /// How long to keep trying a provider that has never been reached. Unset, 2; for `serve`, 30
    "first_contact_seconds" => first_contact: Option<Duration> = "";
    /// A hosted speech model
    "speech.model" => speech_model: Option<String> = "";
    /// Address of an OpenAI-style speech service
    "speech.base_url" => speech_base_url: Option<Url> = "";
    /// Key for that service
    "speech.api_key" => speech_api_key: Option<Secret> = "";
    /// The local Whisper model, as a hub id or a folder
    "speech.local_model" => speech_local_model: Option<String> = "";

    /// Model calls for one task, before the last call for a best answer
    "agent.max_steps" => max_steps: Count = "120";
    /// The same for the embedded model, which seldom gains from more
    "agent.small_model_steps" => small_model_steps: Count = "4";
    /// Tokens for one task, before the last call
    "agent.max_tokens" => max_tokens: Count = "10000000";
    /// Standing instructions added to every question, such as the currency or the fiscal year
    "instructions" => instructions: Option<String> = "";
    /// US dollars for one run, or one question of an evaluation. At this the run stops
    "agent.max_cost" => max_cost: Option<Dollars> = "";
    /// Most time for a question. Unset, 600, or 3600 in an evaluation and with `--format gaia`
    "ask.deadline_seconds" => ask_deadline: Option<Duration> = "";
    /// Where answers go when a task's page does not say, as after a start in mid-chain
    "quiz.submit_url" => quiz_submit_url: Option<Url> = "";
    /// Most time for a quiz task
    "quiz.deadline_seconds" => quiz_deadline: Duration = "180";
    /// Least time for a quiz task, since a delay of zero may not be counted
    "quiz.min_seconds" => quiz_min: Duration = "1";
    /// Answers sent for a task that can be left behind
    "quiz.attempts" => quiz_attempts: Count = "3";
    /// Answers sent for a task that blocks the chain
    "quiz.stuck_attempts" => quiz_stuck_attempts: Count = "8";
    /// Further time for a task that blocks the chain. Unset, twice the deadline
    "quiz.overtime_seconds" => quiz_overtime: Option<Duration> = "";

    /// Questions of an evaluation at work at once. Unset, 4, or 64 in a cluster
    "eval.concurrent" => eval_concurrent: Option<Count> = "";
    /// The course API: the set named `course`, and where answers to other sets are submitted
    "eval.course_url" => course_url: Url = "https://agents-course-unit4-scoring.hf.space";
    /// The set named `gaia`, which also supplies the files that a course API lacks
    "eval.dataset" => eval_dataset: String = "gaia-benchmark/GAIA";
    /// Mirrors of the answers, as `host` or `host/path`, which an evaluation cannot find or fetch
    "eval.blocked" => eval_blocked: Vec<String> = "huggingface.co,hf.co,hf.space,hf-mirror.com,github.com/patelis/gaia,raw.githubusercontent.com/patelis/gaia,github.com/gaia-agent,raw.githubusercontent.com/gaia-agent";
    /// The Hugging Face name that answers are submitted under
    "eval.username" => eval_username: Option<String> = "";
    /// The Space, as `owner/name`, whose code a submission points to
    "space_id" or "SPACE_ID" => space_id: Option<String> = "";
    /// Worked examples shown with a question; 0 turns them off
    "recall.examples" => recall_examples: u32 = "3";
    /// Hits taken from each retriever, and fused hits that are reranked
    "recall.depth" => recall_depth: Count = "20";
    /// Search the examples by BM25
    "recall.keywords" => recall_keywords: bool = "true";
    /// Search the examples by embedding
    "recall.vectors" => recall_vectors: bool = "true";
    /// Order the hits with a cross-encoder
    "recall.rerank" => recall_rerank: bool = "true";
    /// Least cosine similarity of a hit by embedding
    "recall.min_similarity" => recall_min_similarity: f32 = "0.5";
    /// A hub id or a folder. Unset, the index's own model, or all-MiniLM-L6-v2 for a new index
    "recall.embedding_model" => embedding_model: Option<String> = "";
    /// A hub id or a folder. Unset, ms-marco-MiniLM-L6-v2
    "recall.reranker_model" => reranker_model: Option<String> = "";
    /// `false` keeps examples in the embedded index even when `SUPABASE_URL` is set
    "recall.supabase" => recall_supabase: bool = "true";
    /// The Supabase table of examples
    "recall.supabase_table" => supabase_table: String = "gaia_documents";
    /// The Supabase function that finds the nearest rows
    "recall.supabase_function" => supabase_function: String = "match_documents";
    /// A Supabase project to keep examples in
    "supabase.url" or "SUPABASE_URL" => supabase_url: Option<Url> = "";
    /// That project's secret or `service_role` key
    "supabase.service_key" or "SUPABASE_SERVICE_KEY" => supabase_key: Option<Secret> = "";

    /// `auto`, `bubblewrap`, `landlock` or `none`
    "sandbox" => sandbox: Backend = "auto";
    /// Time for one `run_code` call
    "code.timeout_seconds" => code_timeout: Duration = "60";
    /// Memory for a task's Python
    "code.memory_mb" => code_memory_mb: Option<Count> = "";
    /// What Python may write into a task's folder
    "code.disk_mb" => code_disk_mb: Option<Count> = "";
    /// Tasks that have a Python process at once. Unset, eight for each core
    "code.sessions" => code_sessions: Option<Count> = "";
    /// The interpreter to build the environment on. Unset, a suitable one is found
    "code.python" => python: Option<PathBuf> = "";
    /// Most time to read one file; the task's deadline applies too
    "files.seconds" => files_seconds: Count = "120";
    /// Memory for reading one file
    "files.memory_mb" => files_memory_mb: Count = "2000";
    /// Largest file that is read
    "files.file_mb" => files_file_mb: Count = "1000";
    /// All that one archive or mail unpacks to, with those inside it; also decoded sound, which is over four hours
    "files.unpacked_mb" => files_unpacked_mb: Count = "1000";
    /// Files in one archive or mail, with those inside it
    "files.members" => files_members: Count = "10000";
    /// Archives or mails within one another
    "files.nesting" => files_nesting: Count = "4";
    /// Largest image or video frame
    "files.pixels" => files_pixels: Count = "100000000";
    /// The size that a file's preview aims for
    "files.preview_bytes" => files_preview_bytes: Count = "4000";
    /// A table that would take more memory in pandas gets a DuckDB call
    "files.frame_mb" => files_frame_mb: Count = "2000";
    /// Files read at once
    "files.workers" => files_workers: Count = "4";
    /// For an attached PostgreSQL database whose URL has none
    "database.password" or "PGPASSWORD" => database_password: Option<Secret> = "";
    /// Most time for one query to an attached database
    "database.timeout_seconds" => database_timeout: Duration = "50";
    /// A query that gives more rows is an error
    "database.max_rows" => database_rows: Count = "1000000";
    /// Time for one call to a tool of an MCP server
    "mcp.timeout_seconds" => mcp_timeout: Duration = "60";
    /// Chromium or Chrome. Unset, it is looked for on the `PATH`
    "browser.path" => browser_path: Option<PathBuf> = "";
    /// Pages that the browser loads at once. Unset, eight for each core
    "browser.pages" => browser_pages: Option<Count> = "";
    /// Keep a picture of each quiz page that `serve` reads, for the timeline. Unset, only of those that need the browser, while it has time to spare
    "browser.screenshots" => screenshots: Option<bool> = "";
    /// Private `host:port` pairs that the gate lets through
    "network.allow" => allow: Vec<HostPort> = "";
    /// Closes the gate, for private files. The model's provider is still reached
    "network.offline" => offline: bool = "false";
    /// An email or address to name in requests to Wikipedia, which then allows more of them
    "network.contact" => contact: Option<String> = "";
    /// Largest download
    "network.max_download_mb" => max_download_mb: Count = "500";
    /// Most time for one fetch, its body included
    "network.timeout_seconds" => fetch_timeout: Duration = "60";

    /// Runs at work at once, in one process or worker. Unset, 500, or 16 with the embedded model
    "runs.concurrent" => concurrent_runs: Option<Count> = "";
    /// Runs that may wait for their turn. Past this, `serve` answers 429
    "runs.queue" => queued_runs: u32 = "64";
    /// Model calls for a whole run
    "runs.max_calls" => run_max_calls: Count = "2000";
    /// Tokens for a whole run
    "runs.max_tokens" => run_max_tokens: Count = "20000000";
    /// Finished runs older than this are deleted; 0 keeps them
    "runs.keep_days" => keep_days: u32 = "90";
    /// The oldest finished runs are deleted while all take more than this; 0 is no limit
    "runs.keep_mb" => keep_mb: u32 = "5000";
    /// Most that the files of one question may take, when they are sent to `serve`
    "serve.max_upload_mb" => max_upload_mb: Count = "200";
    /// The browser and Python are stopped when unused for this long; 0 keeps them
    "serve.idle_seconds" => idle_time: Duration = "600";
    /// Hugging Face users who may sign in, besides the Space's owner
    "serve.users" => users: Vec<String> = "";
    /// The Space's owner, who may sign in. Unset, the start of `SPACE_ID`
    "serve.space_author" or "SPACE_AUTHOR_NAME" => space_author: Option<String> = "";
    /// The Space's public host, which sign-in returns to
    "serve.space_host" or "SPACE_HOST" => space_hosts: Vec<String> = "";
    /// With the secret, turns on signing in with Hugging Face. A Space provides both
    "oauth.client_id" or "OAUTH_CLIENT_ID" => oauth_client_id: Option<String> = "";
    /// The OAuth application's secret
    "oauth.client_secret" or "OAUTH_CLIENT_SECRET" => oauth_client_secret: Option<Secret> = "";
    /// Where users sign in
    "oauth.provider_url" or "OPENID_PROVIDER_URL" => oauth_provider: Url = "https://huggingface.co";
    /// Where runs and indexes are kept. Unset, the platform's data folder
    "home" => home: Option<PathBuf> = "";
    /// Where Python and models are kept. Unset, the platform's cache folder
    "cache" => cache: Option<PathBuf> = "";

    /// Temporal, as `http://HOST:7233/NAMESPACE`. With the next two, runs go to workers
    "cluster.temporal_url" => temporal_url: Option<Url> = "";
    /// A `postgresql://` URL, for runs, sign-ins and rate limits
    "cluster.database_url" => cluster_database_url: Option<Secret> = "";
    /// `file:///FOLDER`, `s3://BUCKET` or `https://HOST/BUCKET`
    "cluster.files_url" => files_url: Option<String> = "";
    /// For that bucket
    "cluster.access_key" or "AWS_ACCESS_KEY_ID" => files_access_key: Option<String> = "";
    /// For that bucket
    "cluster.secret_key" or "AWS_SECRET_ACCESS_KEY" => files_secret_key: Option<Secret> = "";

    /// `off`, `error`, `warn`, `info`, `debug` or `trace`. Unset, `info` for a server and else `warn`
    "log.level" => log_level: Option<LevelFilter> = "";
    /// `text` or `json`
    "log.format" => log_format: LogFormat = "text";
    /// An OpenTelemetry collector's HTTP address, such as `http://localhost:4318`, to send traces to
    "log.otlp_endpoint" or "OTEL_EXPORTER_OTLP_ENDPOINT" => otlp_endpoint: Option<Url> = "";
}

impl Settings {
    pub fn home(&self) -> Result<PathBuf, Problem> {
        folder(self.home.as_ref(), dirs::data_dir(), "SLEUTH_HOME")
    }

    pub fn cache(&self) -> Result<PathBuf, Problem> {
        folder(self.cache.as_ref(), dirs::cache_dir(), "SLEUTH_CACHE")
    }

    /// Every value that must stay out of prompts and logs, other than the quiz secret.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Secret> {
        let named = [
            &self.admin_token,
            &self.hub_token,
            &self.tavily_key,
            &self.brave_key,
            &self.api_key,
            &self.supabase_key,
            &self.speech_api_key,
            &self.oauth_client_secret,
            &self.cluster_database_url,
            &self.files_secret_key,
        ];
        let passed_on = self.mcp_servers.iter().flat_map(|server| &server.passed_on);
        let named = named.into_iter().chain(passed_on.map(|(_, value)| value));
        named.flatten().chain(self.provider_keys.values())
    }
}

fn folder(
    set: Option<&PathBuf>,
    platform: Option<PathBuf>,
    variable: &str,
) -> Result<PathBuf, Problem> {
    let path = set.cloned().or(platform.map(|base| base.join("sleuth")));
    path.and_then(|path| std::path::absolute(path).ok())
        .ok_or_else(|| Problem::new("this user has no home folder").hint(format!("set {variable}")))
}
