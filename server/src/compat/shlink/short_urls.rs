use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    links::{Link, LinkPatch, NewLink},
};
use hopline_service::{
    Excerpt,
    links::{LinkFilter, LinkOrder, LinkRef, Tags},
};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Answer, Call, Kind, Refusal, atom, domains,
    paging::{self, Paging, under},
    visits,
};
use crate::{api::problem::limit_headers, compat::input::Input};

const ORDERS: [(&str, LinkOrder); 6] = [
    ("dateCreated", LinkOrder::Created),
    ("shortCode", LinkOrder::Code),
    ("longUrl", LinkOrder::Destination),
    ("title", LinkOrder::Title),
    ("visits", LinkOrder::Clicks),
    ("nonBotVisits", LinkOrder::OtherClicks),
];

pub async fn list(call: Call) -> Answer {
    let Call { hopline, actor, query, .. } = &call;
    if query.value("apiKeyName").is_some() {
        return Err(Problem::invalid("apiKeyName", "Hopline does not record which key made a link.").into());
    }
    let tags = |name: &str| {
        let needs_all = query.choice(&format!("{name}Mode"), &[("any", false), ("all", true)])? == Some(true);
        Ok::<_, Problem>(Tags { names: query.list(name)?.unwrap_or_default(), needs_all })
    };
    let (created_from, created_before) = call.period()?;
    let filter = LinkFilter {
        search: query.text("searchTerm")?,
        domain: domains::named_in(query)?,
        with: tags("tags")?,
        without: tags("excludeTags")?,
        created_from,
        created_before,
        hides_expired: query.flag("excludePastValidUntil")? == Some(true),
        hides_spent: query.flag("excludeMaxVisitsReached")? == Some(true),
    };
    let (order, paging) =
        (paging::order(query, &ORDERS)?.unwrap_or((LinkOrder::Created, true)), Paging::of(query, Some(10))?);
    let Excerpt { items, total } = hopline.excerpt_of_links(actor, &filter, order, paging.window()).await?;
    let items = Vec::from_iter(hopline.bot_clicks(actor, &items).await?.into_iter().zip(items));
    Ok(under("shortUrls", paging.page(Excerpt { items, total }, |(bots, link)| short_url(&link, bots))))
}

pub async fn create(call: Call) -> Answer<Response> {
    let body = &call.body;
    check_device_urls(body)?;
    let custom_alias = match (body.text("pathPrefix")?, body.text("customSlug")?) {
        (Some(_), None) => {
            return Err(Problem::invalid("pathPrefix", "A prefix needs a customSlug. Random codes take none.").into());
        }
        (prefix, slug) => slug.map(|slug| prefix.unwrap_or_default() + slug.trim()),
    };
    let new = NewLink {
        long_url: body.required("longUrl")?,
        custom_alias,
        domain: domains::named_in(body)?,
        title: body.text("title")?,
        tags: body.list("tags")?,
        starts_at: body.time("validSince")?,
        expires_at: body.time("validUntil")?,
        max_clicks: body.count("maxVisits")?,
        forward_query: body.flag("forwardQuery")?,
        reuse: body.flag("findIfExists")?,
        ..NewLink::default()
    };
    make(&call, new).await
}

pub async fn shorten(call: &Call) -> Answer<Response> {
    make(call, NewLink { long_url: call.query.required("longUrl")?, ..NewLink::default() }).await
}

async fn make(call: &Call, new: NewLink) -> Answer<Response> {
    let wants_text = call.query.text("format")?.map_or(call.accepts_text, |format| format.eq_ignore_ascii_case("txt"));
    let slug = json!({"customSlug": new.custom_alias, "domain": new.domain});
    let creation = call.hopline.create_link(&call.actor, new, None).await;
    let creation =
        creation.map_err(|error| Refusal::from(error).or(ProblemCode::AliasTaken, Kind::NonUniqueSlug, slug))?;
    let (headers, link) = (limit_headers(creation.allowance), creation.outcome.link);
    Ok(if wants_text {
        (headers, link.short_url).into_response()
    } else {
        (headers, shown(call, link).await?).into_response()
    })
}

pub async fn read(call: &Call, name: LinkRef<'_>) -> Answer {
    shown(call, call.hopline.link(&call.actor, name).await?).await
}

pub async fn edit(call: &Call, name: LinkRef<'_>) -> Answer {
    let Call { hopline, actor, body, .. } = call;
    actor.require(Permission::EditLinks)?;
    check_device_urls(body)?;
    let link = hopline.link(actor, name).await?;
    // Forms send back the times they were shown, which may be a campaign's or a default and must stay so.
    let time = |field, own: Option<Timestamp>| {
        body.change(field, Input::time).map(|given| given.filter(|given| given.map(atom) != own.map(atom)))
    };
    let patch = LinkPatch {
        long_url: body.text("longUrl")?,
        title: body.change("title", Input::text)?,
        tags: body.change("tags", Input::list)?,
        starts_at: time("validSince", link.starts_at)?,
        expires_at: time("validUntil", link.expires_at)?,
        max_clicks: body.change("maxVisits", Input::count)?,
        forward_query: body.change("forwardQuery", Input::flag)?,
        ..LinkPatch::default()
    };
    shown(call, hopline.edit_link(actor, name, patch).await?).await
}

pub async fn delete(call: &Call, name: LinkRef<'_>) -> Answer<StatusCode> {
    call.hopline.delete_link(&call.actor, name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Clients of Shlink 3 send these. Dropping them would send visitors to the wrong place.
fn check_device_urls(body: &Input) -> Result<(), Problem> {
    let is_blank = |url: &Value| url.is_null() || url == "";
    match body.value("deviceLongUrls") {
        None => Ok(()),
        Some(Value::Object(urls)) if urls.values().all(is_blank) => Ok(()),
        Some(_) => Err(Problem::invalid("deviceLongUrls", "Set redirect rules for devices instead.")),
    }
}

async fn shown(call: &Call, link: Link) -> Answer {
    let bots = call.hopline.bot_clicks(&call.actor, std::slice::from_ref(&link)).await?;
    Ok(Json(short_url(&link, bots.iter().sum())))
}

fn short_url(link: &Link, bot_clicks: i64) -> Value {
    json!({
        "shortCode": link.short_code,
        "shortUrl": link.short_url,
        "longUrl": link.long_url,
        "dateCreated": atom(link.created_at),
        "visitsSummary": visits::summary(link.click_count, bot_clicks),
        "visitsCount": link.click_count,
        "tags": link.tags,
        "meta": {
            "validSince": link.starts_at.map(atom),
            "validUntil": link.expires_at.map(atom),
            "maxVisits": link.max_clicks,
        },
        "domain": link.domain.split(':').next().filter(|_| link.is_on_custom_domain),
        "title": link.title,
        // robots.txt bars no link.
        "crawlable": true,
        "forwardQuery": link.forward_query,
        "hasRedirectRules": !link.rules.is_empty(),
    })
}
