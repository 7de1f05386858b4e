//! Clicks as visits. Hopline records none to unknown codes, so there are no orphans.

use axum::{
    Json,
    extract::{Path, rejection::PathRejection},
    response::{IntoResponse, Response},
};
use hopline_domain::{
    Problem,
    accounts::Permission,
    stats::{Bots, SingleClick, StatsQuery, Totals, country_name},
};
use hopline_service::{links::LinkRef, off_thread, stats::Reader};
use serde_json::{Value, json};

use super::{
    Answer, Call, Kind, Refusal, atom, domains, no_such_call,
    paging::{Paging, under},
    tags,
};
use crate::compat::input::Input;

type Segment = Result<Path<String>, PathRejection>;

/// Clicks that were imported as a bare total are not known to be bots'.
pub fn summary(clicks: i64, bot_clicks: i64) -> Value {
    json!({"total": clicks, "nonBots": clicks - bot_clicks, "bots": bot_clicks})
}

pub async fn overview(Call { hopline, actor, .. }: Call) -> Answer {
    let Totals { click_count, bot_clicks, .. } =
        hopline.stats(&Reader::Actor(actor), &StatsQuery::default()).await?.totals;
    Ok(Json(json!({"visits": {
        "nonOrphanVisits": summary(click_count, bot_clicks),
        "orphanVisits": summary(0, 0),
        "visitsCount": click_count,
        "orphanVisitsCount": 0,
    }})))
}

pub async fn of_workspace(call: Call) -> Answer<Response> {
    Ok(list(&call, StatsQuery { domain: domains::named_in(&call.query)?, ..StatsQuery::default() }).await?)
}

pub async fn of_short_url(call: &Call, name: LinkRef<'_>) -> Answer<Response> {
    let (link, domain) = (Some(name.code.to_owned()), name.domain.map(str::to_owned));
    Ok(list(call, StatsQuery { link, domain, ..StatsQuery::default() }).await?)
}

pub async fn of_tag(tag: Segment, call: Call) -> Answer<Response> {
    let Path(tag) = tag.map_err(|_| no_such_call())?;
    let subject =
        StatsQuery { tag: Some(tag.clone()), domain: domains::named_in(&call.query)?, ..StatsQuery::default() };
    list(&call, subject).await.map_err(|problem| tags::missing(problem.into(), &tag))
}

pub async fn of_domain(name: Segment, call: Call) -> Answer<Response> {
    let Path(name) = name.map_err(|_| no_such_call())?;
    let subject = StatsQuery { domain: Some(domains::host(&name).to_owned()), ..StatsQuery::default() };
    list(&call, subject).await.map_err(|problem| match problem.field.as_deref() {
        Some("domain") => Refusal::new(Kind::DomainNotFound, problem, json!({"authority": name})),
        _ => problem.into(),
    })
}

async fn list(call: &Call, subject: StatsQuery) -> Result<Response, Problem> {
    let ((from, to), paging) = (call.period()?, Paging::of(&call.query, None)?);
    // Shlink asks only whether the name is there, so clients also send it bare.
    let excludes_bots = call.query.change("excludeBots", Input::flag)?.is_some_and(|flag| flag != Some(false));
    let bots = Some(if excludes_bots { Bots::Exclude } else { Bots::Include });
    let clicks =
        call.hopline.excerpt_of_clicks(&call.actor, &StatsQuery { from, to, bots, ..subject }, paging.window()).await?;
    // Thousands of visits are too much work for a thread that also redirects.
    Ok(off_thread(async move { Ok(under("visits", paging.page(clicks, visit)).into_response()) }).await?)
}

fn visit(click: SingleClick) -> Value {
    let location = click.country.map(|code| {
        json!({
            "countryCode": code,
            "countryName": country_name(&code).unwrap_or(&code),
            "regionName": "",
            "cityName": "",
            "latitude": null,
            "longitude": null,
            "timezone": "",
            "isEmpty": false,
        })
    });
    json!({
        "date": atom(click.at),
        "referer": click.referrer.unwrap_or_default(),
        "userAgent": click.user_agent,
        "visitLocation": location,
        "potentialBot": click.is_bot,
        "visitedUrl": null,
        "redirectUrl": null,
    })
}

pub async fn delete(call: &Call, name: LinkRef<'_>) -> Answer {
    Ok(Json(json!({"deletedVisits": call.hopline.delete_clicks(&call.actor, name).await?})))
}

pub async fn orphans(call: Call) -> Answer {
    call.actor.require(Permission::Read)?;
    let paging = Paging::of(&call.query, None)?;
    Ok(under("visits", paging.page(paging.cut(Vec::new()), visit)))
}

pub async fn delete_orphans(call: Call) -> Answer {
    call.actor.require(Permission::EditLinks)?;
    Ok(Json(json!({"deletedVisits": 0})))
}
