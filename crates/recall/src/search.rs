//! A search: vectors and keywords, less whatever would leak, then fusion and reranking.

use std::collections::HashSet;

use serde::Serialize;
use sleuth_agent::Problem;
use sleuth_inference::Reranker;

use crate::blocking::blocking;
use crate::corpus::Corpus;
use crate::fusion::{Ranked, best_first, fuse};
use crate::store::Vector;
use crate::{Example, Recall};

/// From this cosine similarity up, two texts are one question in other words.
const PARAPHRASE: f32 = 0.9;

#[derive(Debug, Clone, Copy)]
pub enum Query<'a> {
    /// A person's search, which may find anything.
    Text(&'a str),
    /// A task's search, which never finds the task itself, under its own id or any other.
    Task { question: &'a str, id: Option<&'a str> },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hit {
    #[serde(flatten)]
    pub example: Example,
    /// From the last stage that ran.
    pub score: f32,
}

impl Recall {
    /// The best `count` examples, best first.
    pub async fn search(&self, query: Query<'_>, count: usize) -> Result<Vec<Hit>, Problem> {
        let corpus = self.corpus().await?;
        let (text, task) = match query {
            Query::Text(text) => (text, None),
            Query::Task { question, id } => (question, Some(id.map(str::to_owned))),
        };
        let (is_task, keywords) = (task.is_some(), self.config.keywords);
        let (shared, owned) = (corpus.clone(), text.to_owned());
        let (mut hidden, by_keywords) = blocking(move || {
            let duplicates = task.map(|id| shared.duplicates_of(&owned, id.as_deref()));
            (duplicates.unwrap_or_default(), keywords.then(|| shared.by_keywords(&owned)))
        })
        .await?;

        let depth = self.config.depth.max(count);
        let by_vectors = self.by_vectors(&corpus, text, depth, is_task, &mut hidden).await?;
        let mut rankings: Vec<_> = [by_vectors, by_keywords].into_iter().flatten().collect();
        for ranking in &mut rankings {
            ranking.retain(|hit| !hidden.contains(&hit.position));
            ranking.truncate(depth);
        }
        let mut ranking = fuse(&rankings);
        ranking.truncate(depth);
        if self.config.rerank && !ranking.is_empty() {
            ranking = self.rerank(&corpus, text, ranking).await?;
        }
        let hits = ranking.into_iter().filter_map(|Ranked { position, score }| {
            Some(Hit { example: corpus.rows().get(position)?.example.clone(), score })
        });
        Ok(hits.take(count).collect())
    }

    /// Asks for more until it has `depth` hits that are not hidden. For a task, hides paraphrases.
    async fn by_vectors(
        &self,
        corpus: &Corpus,
        text: &str,
        depth: usize,
        is_task: bool,
        hidden: &mut HashSet<usize>,
    ) -> Result<Option<Vec<Ranked>>, Problem> {
        if !self.config.vectors || corpus.rows().iter().all(|row| row.vector == Vector::Missing) {
            return Ok(None);
        }
        let embedder = self.embedder(corpus.rows()).await?;
        let vector = embedder.embed(vec![text.to_owned()]).await?.concat();
        let mut asked = depth.saturating_add(hidden.len());
        loop {
            let near = self.store.nearest(&vector, asked, self.config.min_similarity).await?;
            let (mut seen, mut ranking) = (HashSet::new(), Vec::new());
            for (id, similarity) in &near {
                let Some(position) = corpus.position_of(id).filter(|at| seen.insert(*at)) else {
                    continue;
                };
                let score = similarity.unwrap_or_default();
                if is_task && score >= PARAPHRASE {
                    hidden.insert(position);
                } else if !hidden.contains(&position) {
                    ranking.push(Ranked { position, score });
                }
            }
            if ranking.len() >= depth || near.len() < asked {
                return Ok(Some(ranking));
            }
            asked = asked.saturating_mul(2);
        }
    }

    async fn rerank(
        &self,
        corpus: &Corpus,
        text: &str,
        ranking: Vec<Ranked>,
    ) -> Result<Vec<Ranked>, Problem> {
        let load = || Reranker::load(&self.hub, self.config.reranker_model.as_deref());
        let reranker = self.reranker.get_or_try_init(load).await?;
        let rows = ranking.iter().filter_map(|hit| corpus.rows().get(hit.position));
        let questions = rows.map(|row| row.example.question.clone()).collect();
        let scores = reranker.score(text, questions).await?;
        Ok(best_first(ranking.into_iter().zip(scores).map(|(hit, score)| Ranked { score, ..hit })))
    }
}
