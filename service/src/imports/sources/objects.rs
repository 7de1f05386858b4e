//! JSON objects as rows of cells, with a column for each key. `meta.validUntil` names a key one level down.

use std::collections::{BTreeMap, HashMap};

use hopline_domain::Problem;
use serde_json::{Map, Value};

use super::{
    Field, Item,
    dates::Dates,
    fields::{Cells, Mapping, key},
    link::Row,
};
use crate::tables::MAX_COLUMNS;

pub(super) type Object = Map<String, Value>;

#[derive(Default)]
pub(super) struct Objects {
    /// They grow, because a key such as `password` may first appear in the last object.
    pub columns: Vec<String>,
    chosen: BTreeMap<Field, String>,
    places: HashMap<String, usize>,
    /// Forgotten when a column is added.
    mapping: Option<Mapping>,
    row: Vec<String>,
}

impl Objects {
    pub fn new(columns: &[String], chosen: BTreeMap<Field, String>) -> Self {
        Self { columns: columns.into(), chosen, ..Self::default() }
    }

    pub fn cells(&mut self, object: Object) -> Result<Cells<'_>, Problem> {
        self.row.clear();
        for (name, value) in object {
            match value {
                Value::Object(inner) if !is_one_value(&name) => {
                    inner.into_iter().for_each(|(part, value)| self.put(format!("{name}.{part}"), value));
                }
                value => self.put(name, value),
            }
        }
        let mapping = self.mapping.take().map_or_else(|| Mapping::new(&self.columns, &self.chosen), Ok)?;
        Ok(self.mapping.insert(mapping).cells(&self.row))
    }

    /// A link as an API lists it.
    pub fn item(&mut self, row: u32, object: Object) -> Result<Item, Problem> {
        Ok(Row::item(&self.cells(object)?, &Dates::UTC, row))
    }

    fn put(&mut self, name: String, value: Value) {
        let Some(at) = self.places.get(&name).copied().or_else(|| self.place(name)) else { return };
        self.row.resize(self.row.len().max(at + 1), String::new());
        self.row[at] = match value {
            Value::Null => return,
            Value::String(text) => text,
            value => value.to_string(),
        };
    }

    fn place(&mut self, name: String) -> Option<usize> {
        let is_full = self.places.len() >= MAX_COLUMNS;
        if is_full && !Field::any_knows(&name) && !self.chosen.values().any(|chosen| *chosen == name) {
            return None;
        }
        let wanted = key(&name);
        let at = self.columns.iter().position(|column| key(column) == wanted).unwrap_or_else(|| {
            self.mapping = None;
            self.columns.push(name.clone());
            self.columns.len() - 1
        });
        if !is_full {
            self.places.insert(name, at);
        }
        Some(at)
    }
}

/// An object under these names is read whole, or rejected whole: taken apart, a lock would go unseen.
fn is_one_value(name: &str) -> bool {
    [Field::CountryUrls, Field::Preview, Field::ExpiresAt, Field::Password, Field::Banned]
        .iter()
        .any(|field| field.knows(name))
}
