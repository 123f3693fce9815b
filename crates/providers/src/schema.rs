//! Makes a tool's schema one plain object, since Anthropic and OpenAI refuse a union at its top.

use serde_json::{Map, Value, json};

/// Unions inside unions are merged so far down, which also ends a circle of references.
const DEPTH: u32 = 2;

/// The result takes all the arguments that `schema` takes, and perhaps more. The tool checks them.
pub(crate) fn flatten(schema: &Value) -> Value {
    let mut flat = merge(schema, schema, DEPTH);
    flat.insert("type".to_owned(), "object".into());
    flat.into()
}

fn merge(schema: &Value, root: &Value, depth: u32) -> Map<String, Value> {
    let reference = schema.get("$ref").and_then(Value::as_str).filter(|_| depth < DEPTH);
    let target = reference.and_then(|path| root.pointer(path.strip_prefix('#')?));
    let mut flat = target.unwrap_or(schema).as_object().cloned().unwrap_or_default();
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(Value::Array(branches)) = flat.shift_remove(keyword) else { continue };
        let Some(depth) = depth.checked_sub(1) else { continue };
        let branches: Vec<_> = branches.iter().map(|branch| merge(branch, root, depth)).collect();

        let mut forms: Map<String, Value> = Map::new();
        for (name, form) in std::iter::once(&flat).chain(&branches).flat_map(properties) {
            if let Value::Array(known) = forms.entry(name).or_insert(json!([]))
                && !known.contains(form)
            {
                known.push(form.clone());
            }
        }
        for form in forms.values_mut() {
            *form = match form.as_array().map(Vec::as_slice) {
                Some([only]) => only.clone(),
                _ => json!({ "anyOf": form }),
            };
        }
        let is_always_required = |name: &&Value| {
            keyword == "allOf" || branches.iter().all(|branch| required(branch).contains(name))
        };
        let mut names = required(&flat).to_vec();
        for name in branches.iter().flat_map(required).filter(is_always_required) {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        flat.insert("properties".to_owned(), forms.into());
        flat.insert("required".to_owned(), names.into());
    }
    flat
}

fn properties(schema: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

fn required(schema: &Map<String, Value>) -> &[Value] {
    schema.get("required").and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
