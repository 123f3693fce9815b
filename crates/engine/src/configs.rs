//! The part of the settings that each crate is given.

use std::time::Duration;

use sleuth_agent::{Mask, Problem};
use sleuth_inference::{Hub, HubConfig};
use sleuth_providers::Models;
use sleuth_web::sources::SourcesConfig;
use sleuth_web::{HostPort, Policy, Screenshots};
use sleuth_workflows::ask::AnswerFormat;
use sleuth_workflows::eval::EvalConfig;
use sleuth_workflows::quiz::{QuizConfig, QuizJob};

use crate::Settings;
use crate::settings::{Count, Dollars, Secret, Temperature};

fn exposed(secret: &Option<Secret>) -> Option<String> {
    secret.as_ref().map(|secret| secret.expose().to_owned())
}

pub(crate) fn models(settings: &Settings, home: &std::path::Path) -> sleuth_providers::Config {
    let keys = settings.provider_keys.iter().map(|(name, key)| (name.clone(), key.expose().into()));
    sleuth_providers::Config {
        model: settings.model.clone(),
        base_url: settings.base_url.as_ref().map(ToString::to_string),
        api_key: exposed(&settings.api_key),
        fallbacks: settings.fallback_models.clone(),
        vision_model: settings.vision_model.clone(),
        formatter_model: settings.formatter_model.clone(),
        keys: keys.collect(),
        requests_per_minute: settings.requests_per_minute,
        thinking: settings.thinking,
        temperature: settings.temperature.map(|Temperature(value)| value),
        responses_api: settings.responses_api,
        prices: settings.prices.clone(),
        context_tokens: settings.context_tokens.map(|Count(tokens)| tokens as usize),
        max_output_tokens: settings.max_output_tokens,
        tool_calling: settings.tool_calling,
        vision: settings.vision,
        request_timeout: settings.request_timeout,
        first_contact: settings
            .first_contact
            .unwrap_or(sleuth_providers::Config::default().first_contact),
        speech_model: settings.speech_model.clone(),
        speech_base_url: settings.speech_base_url.as_ref().map(ToString::to_string),
        speech_api_key: exposed(&settings.speech_api_key),
        state_file: Some(home.join("quota.json")),
        shared_quotas: None,
    }
}

pub(crate) fn sandbox(settings: &Settings, cache: std::path::PathBuf) -> sleuth_sandbox::Config {
    let usual = sleuth_sandbox::Limits::default();
    let limits = sleuth_sandbox::Limits {
        memory_mb: settings.code_memory_mb.map_or(usual.memory_mb, |Count(mb)| mb.into()),
        disk_mb: settings.code_disk_mb.map_or(usual.disk_mb, |Count(mb)| mb.into()),
        sessions: settings.code_sessions.map_or(usual.sessions, |Count(most)| most as usize),
        ..usual
    };
    sleuth_sandbox::Config {
        cache,
        backend: settings.sandbox,
        limits,
        python: settings.python.clone(),
    }
}

pub(crate) fn files(settings: &Settings) -> sleuth_documents::Limits {
    sleuth_documents::Limits {
        seconds: settings.files_seconds.0.into(),
        memory_mb: settings.files_memory_mb.0.into(),
        file_mb: settings.files_file_mb.0.into(),
        unpacked_mb: settings.files_unpacked_mb.0.into(),
        members: settings.files_members.0.into(),
        nesting: settings.files_nesting.0,
        pixels: settings.files_pixels.0.into(),
        preview_bytes: settings.files_preview_bytes.0 as usize,
        frame_mb: settings.files_frame_mb.0.into(),
        workers: settings.files_workers.0 as usize,
    }
}

pub(crate) fn mask(settings: &Settings) -> Mask {
    Mask::new(settings.secret.as_ref().map(Secret::expose), settings.keys().map(Secret::expose))
}

pub(crate) fn hub(settings: &Settings, cache: std::path::PathBuf) -> HubConfig {
    HubConfig {
        cache,
        endpoint: settings.hub_endpoint.clone(),
        token: exposed(&settings.hub_token),
    }
}

pub(crate) fn sources(settings: &Settings) -> SourcesConfig {
    SourcesConfig {
        base_urls: settings.source_urls.clone(),
        tavily_key: exposed(&settings.tavily_key),
        brave_key: exposed(&settings.brave_key),
        contact: settings.contact.clone(),
    }
}

/// `named` are the private hosts that the local user gave.
pub(crate) fn policy(settings: &Settings, named: &[HostPort]) -> Policy {
    let allow = [&settings.allow, named].concat();
    Policy { allow, offline: settings.offline, ..Policy::default() }
}

pub(crate) fn browser(settings: &Settings) -> sleuth_web::Browser {
    let pages = settings.browser_pages.map(|Count(pages)| pages as usize);
    sleuth_web::Browser::with_pages(settings.browser_path.clone(), pages)
}

/// Most runs only wait for a model, and what they need besides has limits of its own.
pub(crate) fn concurrent_runs(settings: &Settings, embedded: bool) -> usize {
    // The embedded model takes one request at a time, and waiting for it counts against a run.
    let usual = if embedded { 16 } else { 500 };
    settings.concurrent_runs.map_or(usual, |Count(runs)| runs as usize)
}

pub(crate) fn web_limits(settings: &Settings) -> sleuth_web::Limits {
    sleuth_web::Limits {
        max_bytes: u64::from(settings.max_download_mb.0) * 1_000_000,
        request_time: settings.fetch_timeout,
        ..sleuth_web::Limits::default()
    }
}

pub(crate) fn model_limits(settings: &Settings) -> sleuth_session::Limits {
    sleuth_session::Limits {
        task_steps: settings.max_steps.0,
        embedded_model_steps: settings.small_model_steps.0,
        task_tokens: settings.max_tokens.0.into(),
        run_calls: settings.run_max_calls.0.into(),
        run_tokens: settings.run_max_tokens.0.into(),
        run_cost: settings.max_cost.map(|Dollars(cap)| cap),
    }
}

pub(crate) fn quiz(settings: &Settings, job: &QuizJob, served: bool) -> QuizConfig {
    let named = job.submit_url.as_ref().and_then(|url| url.parse().ok());
    QuizConfig {
        submit_url: named.or_else(|| settings.quiz_submit_url.clone()),
        secret: exposed(&settings.secret).unwrap_or_default(),
        deadline: settings.quiz_deadline,
        min_time: settings.quiz_min,
        overtime: settings.quiz_overtime.unwrap_or(settings.quiz_deadline * 2),
        attempts: settings.quiz_attempts.0 as usize,
        stuck_attempts: settings.quiz_stuck_attempts.0 as usize,
        screenshots: match (served, settings.screenshots) {
            (false, _) | (_, Some(false)) => Screenshots::Never,
            (true, None) => Screenshots::WhenCheap,
            (true, Some(true)) => Screenshots::Always,
        },
    }
}

/// A GAIA question may take a hundred steps, at a free tier's pace.
pub(crate) fn question_time(settings: &Settings, format: AnswerFormat) -> Duration {
    let usual = if format == AnswerFormat::Gaia { 3_600 } else { 600 };
    settings.ask_deadline.unwrap_or(Duration::from_secs(usual))
}

pub(crate) fn eval(settings: &Settings, hub: &Hub, models: &Models) -> Result<EvalConfig, Problem> {
    let model =
        settings.model.as_ref().map_or_else(|| models.solver().profile().name, ToString::to_string);
    let in_cluster = settings.temporal_url.is_some();
    let usual = if in_cluster { 64 } else { 4 };
    let concurrent = settings.eval_concurrent.map_or(usual, |Count(most)| most as usize);
    let mut reported = settings.reported.clone();
    reported.entry("eval.concurrent".into()).or_insert(concurrent.to_string());
    Ok(EvalConfig {
        // The embedded model takes one request at a time, so waiting would only eat into deadlines.
        concurrent: if models.is_local() && !in_cluster { 1 } else { concurrent },
        question_time: question_time(settings, AnswerFormat::Gaia),
        course_url: settings.course_url.clone(),
        dataset: settings.eval_dataset.clone(),
        username: settings.eval_username.clone(),
        space_id: settings.space_id.clone(),
        attachments: settings.cache()?.join("attachments"),
        hub: hub.clone(),
        judge: settings.formatter_model.as_ref().map_or_else(|| model.clone(), ToString::to_string),
        model,
        settings: reported,
    })
}
