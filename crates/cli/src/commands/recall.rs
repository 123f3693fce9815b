use sleuth_agent::{Problem, text};
use sleuth_recall::{Hit, Indexed, Query, SUPABASE_SQL};
use sleuth_workflows::eval::QuestionSet;

use crate::context::Context;
use crate::output::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add solved questions to the index, or bring them up to date
    Index {
        /// Anything that `sleuth eval` takes
        file: String,
        /// The data set's split [default: validation]
        #[arg(long)]
        split: Option<String>,
    },
    /// Show the nearest examples, best first
    Search {
        text: String,
        #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
        limit: u16,
        /// Leave out copies of the text, as a task's own search does
        #[arg(long)]
        as_task: bool,
    },
    /// Print the SQL that sets up a Supabase project
    Sql,
}

pub(super) async fn run(command: Command, context: &Context) -> Result<Status, Problem> {
    match command {
        Command::Index { file, split } => index(&file, split.as_deref(), context).await?,
        Command::Search { text, limit, as_task } => {
            let query = if as_task {
                Query::Task { question: &text, id: None }
            } else {
                Query::Text(&text)
            };
            search(query, limit.into(), context).await?;
        }
        Command::Sql => context
            .output
            .data(&serde_json::json!({ "sql": SUPABASE_SQL }), || SUPABASE_SQL.trim_end().into()),
    }
    Ok(Status::Done)
}

async fn index(file: &str, split: Option<&str>, context: &Context) -> Result<(), Problem> {
    let engine = context.engine()?;
    let (set, name) =
        (QuestionSet::named(file, &engine.shared.eval)?, engine.shared.recall()?.name());
    let bar = context.output.bar("Indexing [{wide_bar}] {pos}/{len} {eta}", None);
    let progress = |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let indexed = sleuth_workflows::index_examples(
        engine.shared.recall()?,
        &set,
        split,
        &engine.shared.eval,
        progress,
    )
    .await;
    bar.finish_and_clear();
    let indexed @ Indexed { added, updated, unchanged, .. } = indexed?;
    context.output.data(&indexed, || {
        format!("{added} added, {updated} updated and {unchanged} unchanged in {name}")
    });
    Ok(())
}

async fn search(query: Query<'_>, limit: usize, context: &Context) -> Result<(), Problem> {
    let recall = context.engine()?.shared.recall()?;
    let hits = recall.search(query, limit).await?;
    if recall.count().await? == 0 {
        context.output.note(&format!(
            "There are no examples in {}. Add some with `sleuth recall index FILE`.",
            recall.name()
        ));
    } else if hits.is_empty() {
        context.output.note("No example is near that text.");
    }
    for hit @ Hit { example, score } in &hits {
        let [id, question, answer] = [&example.id, &example.question, &example.answer]
            .map(|field| text::one_line(field, 200));
        context.output.data(hit, || format!("{score:.3}\t{id}\t{question}\t{answer}"));
    }
    Ok(())
}
