use crate::context::Context;
use crate::output::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

pub(super) fn run(args: &Args, mut command: clap::Command, context: &Context) -> Status {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "sleuth", &mut script);
    context.output.line(String::from_utf8_lossy(&script).trim_end());
    Status::Done
}
