//! YAML.

use serde_json::Value;
use sleuth_agent::Problem;

use crate::Document;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::outline;
use crate::shape::{Shape, Walk};

pub(super) const FORMAT: Format = Format {
    name: "yaml",
    labels: &["yaml", "yml", "application/yaml", "text/yaml"],
    is_text: true,
    recognise: |input| Match::sure_if(input.head_text.starts_with("%YAML")),
    read,
};

fn read(input: &InputFile) -> Result<Document, Problem> {
    let text = input.text()?;
    Ok(outline::present(input, ("yaml", &text), "", || {
        let documents: Vec<Value> =
            serde_saphyr::from_multiple(&text).map_err(|error| error.to_string())?;
        let (mut shape, mut walk) = (Shape::default(), Walk::default());
        for document in &documents {
            shape.add(document, &mut walk).map_err(|error| error.to_string())?;
        }
        Ok(shape.outline())
    }))
}
