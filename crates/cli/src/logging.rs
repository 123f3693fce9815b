//! Logs on standard error, and traces for an OpenTelemetry collector.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use serde_json::Value;
use sleuth_agent::{Mask, Problem};
use sleuth_engine::Engine;
use sleuth_engine::settings::LogFormat;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;
use url::Url;

/// The start of the name of each of Sleuth's crates. Other crates would log headers and bodies.
const OWN_TARGETS: &str = "sleuth";
const FLUSH_TIME: Duration = Duration::from_secs(5);

/// Sends the last traces when it is dropped.
pub(crate) struct Logging(Option<SdkTracerProvider>);

impl Logging {
    /// `usual_level` holds unless the settings name one.
    pub(crate) fn start(engine: &Engine, usual_level: LevelFilter) -> Result<Self, Problem> {
        let settings = &engine.settings;
        let level = settings.log_level.unwrap_or(usual_level);
        let stderr =
            MaskedStderr { mask: Arc::clone(&engine.shared.mask), format: settings.log_format };
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(Mutex::new(stderr))
            .with_target(false)
            .log_internal_errors(false);
        let lines = match settings.log_format {
            LogFormat::Text => lines.boxed(),
            LogFormat::Json => lines.json().flatten_event(true).with_current_span(false).boxed(),
        };
        let collector = settings.otlp_endpoint.as_ref().map(collector).transpose()?;
        let traces = collector.as_ref().map(|collector| {
            tracing_opentelemetry::layer()
                .with_tracer(collector.tracer("sleuth"))
                .with_location(false)
                .with_threads(false)
                // Spans hold ids and counts. Events hold users' text, which stays on this machine.
                .with_filter(filter_fn(|it| it.is_span() && it.target().starts_with(OWN_TARGETS)))
        });
        let _ = tracing_subscriber::registry()
            .with(lines.with_filter(Targets::new().with_target(OWN_TARGETS, level)))
            .with(traces)
            .try_init();
        Ok(Self(collector))
    }
}

impl Drop for Logging {
    fn drop(&mut self) {
        if self.0.take().is_some_and(|it| it.shutdown_with_timeout(FLUSH_TIME).is_err()) {
            tracing::warn!("the last traces did not reach OTEL_EXPORTER_OTLP_ENDPOINT");
        }
    }
}

fn collector(endpoint: &Url) -> Result<SdkTracerProvider, Problem> {
    let exporter = SpanExporter::builder()
        .with_http()
        .with_protocol(Protocol::HttpBinary)
        .with_endpoint(format!("{}/v1/traces", endpoint.as_str().trim_end_matches('/')))
        .build()
        .map_err(|error| {
            Problem::caused("cannot send traces", &error).hint("check the OTEL_* variables")
        })?;
    let service = std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| "sleuth".into());
    let resource = Resource::builder().with_service_name(service).build();
    Ok(SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build())
}

/// Masks each record on its way out, so that no call site can forget to.
struct MaskedStderr {
    mask: Arc<Mask>,
    format: LogFormat,
}

impl MaskedStderr {
    /// Only strings are masked, since a secret such as `1` must not break the JSON.
    fn mask_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_strings(item)),
            Value::Object(fields) => fields.values_mut().for_each(|it| self.mask_strings(it)),
            _ => {}
        }
    }
}

impl Write for MaskedStderr {
    /// The subscriber hands over one whole record at a time.
    fn write(&mut self, record: &[u8]) -> std::io::Result<usize> {
        let line = match self.format {
            LogFormat::Text => self.mask.masked(&String::from_utf8_lossy(record)),
            LogFormat::Json => {
                let mut fields = serde_json::from_slice(record)?;
                self.mask_strings(&mut fields);
                format!("{fields}\n")
            }
        };
        std::io::stderr().write_all(line.as_bytes()).map(|()| record.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
