//! The shape of JSON-like data, gathered as it is parsed, so that no value is kept.

use std::collections::HashMap;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use sleuth_agent::text;

use crate::outline::Outline;

/// An object with more keys than this is a look-up table, whose keys are data.
const MAX_SHOWN_KEYS: usize = 60;
/// Past these, the values of further keys are gathered together.
const MAX_KEYS: usize = 2_000;
const MAX_KEYS_IN_ALL: usize = 50_000;
const MAX_SAMPLE_BYTES: usize = 200;

/// All the values that were met at one path.
#[derive(Default)]
pub(crate) struct Shape {
    pub kinds: Vec<(&'static str, u64)>,
    /// The first that is a text, a number or a boolean.
    pub sample: Value,
    /// Of the first that is no object: which item of the outermost list held it, and its own number.
    pub first_place: Option<(u64, u64)>,
    pub items: Option<Box<Shape>>,
    pub fields: Vec<(String, Shape)>,
    places: HashMap<String, usize>,
    other_fields: Option<Box<Shape>>,
    most_keys: usize,
}

/// What is counted over a whole document.
#[derive(Default)]
pub(crate) struct Walk {
    keys: usize,
    values: u64,
    outer_items: u64,
    open_lists: usize,
}

impl Shape {
    /// One list, as yet without items.
    pub(crate) fn list() -> Self {
        Self { kinds: vec![("list", 1)], ..Self::default() }
    }

    pub(crate) fn add<'de, D: Deserializer<'de>>(
        &mut self,
        value: D,
        walk: &mut Walk,
    ) -> Result<(), D::Error> {
        Adder(self, walk).deserialize(value)
    }

    pub(crate) fn add_item<'de, D: Deserializer<'de>>(
        &mut self,
        item: D,
        walk: &mut Walk,
    ) -> Result<(), D::Error> {
        (walk.open_lists, walk.outer_items) = (1, walk.outer_items + 1);
        self.items.get_or_insert_default().add(item, walk)
    }

    pub(crate) fn sample_as_json(&self) -> String {
        if self.sample.is_null() { String::new() } else { self.sample.to_string() }
    }

    /// With paths as jq writes them.
    pub(crate) fn outline(&self) -> Outline {
        let mut outline = Outline::default();
        self.add_to("", &mut outline);
        outline
    }

    fn add_to(&self, path: &str, outline: &mut Outline) {
        for kind in &self.kinds {
            outline.add(path, *kind, || self.sample_as_json());
        }
        if let Some(items) = &self.items {
            items.add_to(&format!("{path}[]"), outline);
        }
        for (key, field) in &self.fields {
            let key = if self.most_keys > MAX_SHOWN_KEYS { "*" } else { key };
            field.add_to(&format!("{path}.{key}"), outline);
        }
        if let Some(others) = &self.other_fields {
            others.add_to(&format!("{path}.*"), outline);
        }
    }

    /// The place of `key` among the fields, which is usually `expected`.
    fn place(&mut self, key: &str, expected: usize, walk: &mut Walk) -> Option<usize> {
        if self.fields.get(expected).is_some_and(|(known, _)| known == key) {
            return Some(expected);
        }
        self.places.get(key).copied().or_else(|| {
            (self.fields.len() < MAX_KEYS && walk.keys < MAX_KEYS_IN_ALL).then(|| {
                walk.keys += 1;
                self.places.insert(key.to_owned(), self.fields.len());
                self.fields.push((key.to_owned(), Self::default()));
                self.fields.len() - 1
            })
        })
    }
}

/// Adds the next value to a shape.
struct Adder<'a>(&'a mut Shape, &'a mut Walk);

impl Adder<'_> {
    fn count(&mut self, kind: &'static str) {
        let Self(shape, walk) = self;
        match shape.kinds.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, count)) => *count += 1,
            None => shape.kinds.push((kind, 1)),
        }
        walk.values += 1;
        if shape.first_place.is_none() && kind != "object" {
            shape.first_place = Some((walk.outer_items, walk.values));
        }
    }

    fn scalar<E>(mut self, kind: &'static str, value: impl Into<Value>) -> Result<(), E> {
        self.count(kind);
        if self.0.sample.is_null() || self.0.sample == "" {
            self.0.sample = value.into();
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Adder<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Adder<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E>(mut self) -> Result<(), E> {
        self.count("null");
        Ok(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.scalar("boolean", value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.scalar("integer", value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.scalar("integer", value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.scalar("number", value)
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.scalar("text", text::head(value, MAX_SAMPLE_BYTES))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        self.count("list");
        let Self(shape, walk) = self;
        let items = shape.items.get_or_insert_default();
        walk.open_lists += 1;
        while list.next_element_seed(Adder(items, walk))?.is_some() {
            walk.outer_items += u64::from(walk.open_lists == 1);
        }
        walk.open_lists -= 1;
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        self.count("object");
        let (Self(shape, walk), mut keys) = (self, 0);
        while let Some(place) =
            object.next_key_seed(Key(|key: &str| shape.place(key, keys, walk)))?
        {
            let field = match place.and_then(|place| shape.fields.get_mut(place)) {
                Some((_, field)) => field,
                None => &mut **shape.other_fields.get_or_insert_default(),
            };
            object.next_value_seed(Adder(field, walk))?;
            keys += 1;
        }
        shape.most_keys = shape.most_keys.max(keys);
        Ok(())
    }
}

/// Looks a key up without copying it.
struct Key<F>(F);

impl<'de, F: FnOnce(&str) -> Option<usize>> DeserializeSeed<'de> for Key<F> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<Self::Value, D::Error> {
        key.deserialize_str(self)
    }
}

impl<F: FnOnce(&str) -> Option<usize>> Visitor<'_> for Key<F> {
    type Value = Option<usize>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(self.0(key))
    }
}
