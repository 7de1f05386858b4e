//! Numbered pages, and the order of what is on them.

use hopline_domain::Problem;
use hopline_service::{Excerpt, Window};
use serde_json::{Value, json};

use crate::compat::input::Input;

#[derive(Clone, Copy)]
pub struct Paging {
    page: u64,
    /// `None` is everything.
    size: Option<u64>,
}

impl Paging {
    pub fn of(query: &Input, default_size: Option<u64>) -> Result<Self, Problem> {
        let size = query.parsed("itemsPerPage", "at least 1, or -1 for all", |text| match text {
            "-1" => Some(None),
            _ => text.parse().ok().filter(|size| *size > 0).map(Some),
        })?;
        Ok(Self { page: query.count("page")?.unwrap_or(1).max(1).into(), size: size.unwrap_or(default_size) })
    }

    pub fn window(self) -> Window {
        let take = self.size.unwrap_or(u64::MAX);
        Window { skip: (self.page - 1).saturating_mul(take), take }
    }

    /// For a list that is at hand whole.
    pub fn cut<T>(self, all: Vec<T>) -> Excerpt<T> {
        let (Window { skip, take }, total) = (self.window(), all.len() as i64);
        Excerpt { items: all.into_iter().skip(skip as usize).take(take as usize).collect(), total }
    }

    pub fn page<T>(self, excerpt: Excerpt<T>, show: impl FnMut(T) -> Value) -> Value {
        let (total, shown) = (excerpt.total.unsigned_abs(), excerpt.items.len());
        let size = self.size.unwrap_or(total.max(1));
        let mut page = json!({"pagination": {
            "currentPage": self.page,
            "pagesCount": total.div_ceil(size).max(1),
            "itemsPerPage": size,
            "itemsInCurrentPage": shown,
            "totalItems": total,
        }});
        page["data"] = excerpt.items.into_iter().map(show).collect();
        page
    }
}

/// One of `fields`, and whether it descends.
pub fn order<T: Copy>(query: &Input, fields: &[(&str, T)]) -> Result<Option<(T, bool)>, Problem> {
    let expected =
        format!("one of {}, then -ASC or -DESC", Vec::from_iter(fields.iter().map(|(name, _)| *name)).join(", "));
    query.parsed("orderBy", &expected, |text| {
        let (field, direction) = text.split_once('-').unwrap_or((text, "ASC"));
        let is_descending = direction.eq_ignore_ascii_case("DESC");
        let (_, order) = fields.iter().find(|(name, _)| *name == field)?;
        (is_descending || direction.eq_ignore_ascii_case("ASC")).then_some((*order, is_descending))
    })
}

/// `{name: value}`, without the copy that `json!` would make of a long list.
pub fn under(name: &str, value: Value) -> axum::Json<Value> {
    axum::Json(Value::from_iter([(name, value)]))
}
