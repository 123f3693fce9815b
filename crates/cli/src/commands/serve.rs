use std::net::{Ipv4Addr, SocketAddr};

use sleuth_agent::Problem;
use sleuth_engine::settings::Secret;

use crate::context::{Context, listen};
use crate::output::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address to listen on [default: 0.0.0.0 with SECRET set, else 127.0.0.1]
    #[arg(long)]
    host: Option<String>,
    /// 0 picks a free one
    #[arg(long, default_value_t = 7860)]
    port: u16,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Status, Problem> {
    let output = &context.output;
    let mut settings = context.settings()?;
    let usual_host = if settings.secret.is_some() { "0.0.0.0" } else { "127.0.0.1" };
    let (listener, address) = listen(args.host.as_deref().unwrap_or(usual_host), args.port).await?;
    if settings.secret.is_none() && !address.ip().is_loopback() {
        return Err(Problem::new(format!(
            "without SECRET, Sleuth listens on loopback only, not on {}",
            address.ip()
        ))
        .hint("set SECRET, or leave out --host"));
    }
    let token_is_made_up = settings.admin_token.is_none();
    for (setting, name) in
        [(&mut settings.secret, "SECRET"), (&mut settings.admin_token, "SLEUTH_ADMIN_TOKEN")]
    {
        if setting.is_none() {
            output.tell(&format!(
                "{name} is not set. Until Sleuth stops, it is {}",
                setting.insert(Secret::random()?).expose()
            ));
        }
    }

    // Nobody is there to try again, and a network may come up after the server does.
    settings.first_contact.get_or_insert(std::time::Duration::from_secs(30));
    sleuth_platform::files::raise_open_file_limit();
    let engine = context.start(settings)?;
    if let Some(token) = engine.settings.admin_token.as_ref().filter(|_| token_is_made_up) {
        let loopback = SocketAddr::from((Ipv4Addr::LOCALHOST, address.port()));
        let reachable = if address.ip().is_unspecified() { loopback } else { address };
        output.tell(&format!("Sign in at http://{reachable}/login#token={}", token.expose()));
    }
    output.tell(&format!("Listening on http://{address}"));
    let resumed = engine.runner.resume_served().await?;
    if resumed > 0 {
        tracing::info!(runs = resumed, "resuming the runs that were left open");
    }
    let warming = engine.clone();
    tokio::spawn(async move {
        if warming.is_in_cluster() {
            return sleuth_engine::look_after_runs(&warming).await;
        }
        let problems = warming.shared.warm_up().await;
        problems
            .iter()
            .for_each(|problem| tracing::warn!("{}", warming.masked(&problem.to_string())));
        tracing::info!(model = warming.shared.models.solver().profile().name, "ready");
        warming.shared.stop_when_idle().await;
    });
    sleuth_server::serve(engine.clone(), listener).await;
    Ok(Status::Done)
}
