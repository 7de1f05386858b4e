use axum::http::StatusCode;
use hopline_domain::{Problem, ProblemCode, accounts::Permission};
use hopline_service::{Error, stats::TagTotals};
use serde_json::{Value, json};

use super::{
    Answer, Call, Kind, Refusal,
    paging::{self, Paging, under},
    visits,
};
use crate::compat::input::Input;

/// What to sort by. Tags come in the order of their names, which a constant keeps.
type Key<T> = fn(&T) -> i64;

const ORDERS: [(&str, Key<TagTotals>); 4] = [
    ("tag", |_| 0),
    ("shortUrlsCount", |tag| tag.links),
    ("visits", |tag| tag.clicks),
    ("nonBotVisits", |tag| tag.clicks - tag.bot_clicks),
];

pub async fn list(call: Call) -> Answer {
    // Older clients ask for the figures here.
    if call.query.flag("withStats")? == Some(true) {
        let mut page = page_of_stats(&call).await?;
        page["stats"] = page["data"].take();
        page["data"] = page["stats"].as_array().into_iter().flatten().map(|stats| stats["tag"].clone()).collect();
        return Ok(under("tags", page));
    }
    let tags = call.hopline.tags(&call.actor).await?;
    Ok(under("tags", page(&call.query, tags, |name| name, &[("tag", |_| 0)], Value::from)?))
}

pub async fn stats(call: Call) -> Answer {
    Ok(under("tags", page_of_stats(&call).await?))
}

async fn page_of_stats(call: &Call) -> Answer<Value> {
    let show = |tag: TagTotals| {
        let summary = visits::summary(tag.clicks, tag.bot_clicks);
        json!({"tag": tag.name, "shortUrlsCount": tag.links, "visitsSummary": summary, "visitsCount": tag.clicks})
    };
    Ok(page(&call.query, call.hopline.tag_totals(&call.actor).await?, |tag| &tag.name, &ORDERS, show)?)
}

fn page<T>(
    query: &Input,
    mut tags: Vec<T>,
    name: fn(&T) -> &str,
    orders: &[(&str, Key<T>)],
    show: impl FnMut(T) -> Value,
) -> Result<Value, Problem> {
    let search = query.text("searchTerm")?.unwrap_or_default().to_lowercase();
    tags.retain(|tag| name(tag).to_lowercase().contains(&search));
    if let Some((key, is_descending)) = paging::order(query, orders)? {
        tags.sort_by_key(key);
        if is_descending {
            tags.reverse();
        }
    }
    let paging = Paging::of(query, None)?;
    Ok(paging.page(paging.cut(tags), show))
}

pub async fn rename(call: Call) -> Answer<StatusCode> {
    let (old, new) = (call.body.required("oldName")?, call.body.required("newName")?);
    call.hopline.rename_tag(&call.actor, &old, &new).await.map_err(|error| {
        let names = json!({"oldName": old, "newName": new});
        missing(error.into(), &old).or(ProblemCode::Conflict, Kind::TagConflict, names)
    })?;
    Ok(StatusCode::NO_CONTENT)
}

/// A tag that is not there is as good as deleted.
pub async fn delete(call: Call) -> Answer<StatusCode> {
    call.actor.require(Permission::EditLinks)?;
    for tag in call.query.list("tags")?.unwrap_or_default() {
        match call.hopline.delete_tag(&call.actor, &tag).await {
            Err(Error::Refused(Problem { code: ProblemCode::NotFound, .. })) => {}
            deleted => deleted?,
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

pub fn missing(refusal: Refusal, tag: &str) -> Refusal {
    refusal.or_missing(Kind::TagNotFound, json!({"tag": tag}))
}
