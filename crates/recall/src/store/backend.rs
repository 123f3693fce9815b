//! What every store of examples does.

use sleuth_agent::Problem;

use crate::Example;

/// What patelis/gaia fills its table with. It does not record the name.
const UNLABELLED_MODEL: &str = "Alibaba-NLP/gte-modernbert-base";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Vector {
    Missing,
    /// Written by another program.
    Unlabelled,
    /// Made by this model.
    Of(String),
}

impl Vector {
    /// The model behind the vector. Where none is recorded, the user's word is taken.
    pub(crate) fn model<'a>(&'a self, named: Option<&'a str>) -> Option<&'a str> {
        match self {
            Self::Missing => None,
            Self::Unlabelled => named.or(Some(UNLABELLED_MODEL)),
            Self::Of(model) => Some(model),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub(crate) example: Example,
    pub(crate) vector: Vector,
}

#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub(crate) row: Row,
    /// Of length one.
    pub(crate) values: Option<Vec<f32>>,
    pub(crate) is_new: bool,
}

#[async_trait::async_trait]
pub(crate) trait Store: Send + Sync {
    fn name(&self) -> String;

    async fn rows(&self) -> Result<Vec<Row>, Problem>;

    async fn write(&self, changes: Vec<Change>) -> Result<(), Problem>;

    /// Ids, nearest first, each with its cosine similarity if the store tells it.
    async fn nearest(
        &self,
        vector: &[f32],
        count: usize,
        min_similarity: f32,
    ) -> Result<Vec<(String, Option<f32>)>, Problem>;
}
