use axum::{
    Json,
    response::{IntoResponse, Response},
};
use hopline_app::download;
use hopline_domain::stats::{ClickPage, Stats, StatsQuery};
use hopline_service::{Actor, stats::Reader};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    Answer, Shared,
    extract::{Caller, Params, Segment},
};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Output {
    /// `json`, the default, or `csv`.
    #[param(value_type = Option<String>, pattern = "^(json|csv)$")]
    format: Option<Format>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// CSV is not paged: it streams every click.
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<u16>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(utoipa::IntoResponses)]
#[expect(dead_code, clippy::large_enum_variant, reason = "it only describes the calls")]
enum StatsResponses {
    /// The figures.
    #[response(status = 200)]
    Figures(Stats),
    /// The tag, campaign or link is unknown.
    #[response(status = 404)]
    Unknown,
    /// The filters or the step need single clicks that are no longer kept.
    #[response(status = 422)]
    NotKept,
}

/// Read a link's figures
#[utoipa::path(
    get,
    path = "/api/v1/urls/{code}/stats",
    tag = "Stats",
    params(("code" = String, Path), StatsQuery, Output),
    responses(StatsResponses),
)]
pub async fn link_stats(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(query): Params<StatsQuery>,
    Params(output): Params<Output>,
) -> Answer<Response> {
    stats(hopline, actor, StatsQuery { link: Some(code), ..query }, output).await
}

/// Read a campaign's figures
#[utoipa::path(
    get,
    path = "/api/v1/campaigns/{name}/stats",
    tag = "Stats",
    params(("name" = String, Path), StatsQuery, Output),
    responses(StatsResponses),
)]
pub async fn campaign_stats(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(name): Segment,
    Params(query): Params<StatsQuery>,
    Params(output): Params<Output>,
) -> Answer<Response> {
    stats(hopline, actor, StatsQuery { campaign: Some(name), ..query }, output).await
}

/// Read the workspace's figures
#[utoipa::path(get, path = "/api/v1/stats", tag = "Stats", params(StatsQuery, Output), responses(StatsResponses))]
pub async fn workspace_stats(
    hopline: Shared,
    Caller(actor): Caller,
    Params(query): Params<StatsQuery>,
    Params(output): Params<Output>,
) -> Answer<Response> {
    stats(hopline, actor, query, output).await
}

/// List a link's single clicks
#[utoipa::path(
    get,
    path = "/api/v1/urls/{code}/clicks",
    tag = "Stats",
    params(("code" = String, Path), StatsQuery, Output, Paging),
    responses(
        (status = 200, description = "A page of clicks, bots included unless `bots` says otherwise.", body = ClickPage),
        (status = 422, description = "The range's clicks are no longer kept."),
    ),
)]
pub async fn link_clicks(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(query): Params<StatsQuery>,
    Params(output): Params<Output>,
    Params(paging): Params<Paging>,
) -> Answer<Response> {
    clicks(hopline, actor, StatsQuery { link: Some(code), ..query }, output, paging).await
}

/// List the workspace's single clicks
#[utoipa::path(
    get,
    path = "/api/v1/clicks",
    tag = "Stats",
    params(StatsQuery, Output, Paging),
    responses(
        (status = 200, description = "A page of clicks, bots included unless `bots` says otherwise.", body = ClickPage),
        (status = 422, description = "The range's clicks are no longer kept."),
        (status = 404, description = "The tag, campaign or link is unknown."),
    ),
)]
pub async fn workspace_clicks(
    hopline: Shared,
    Caller(actor): Caller,
    Params(query): Params<StatsQuery>,
    Params(output): Params<Output>,
    Params(paging): Params<Paging>,
) -> Answer<Response> {
    clicks(hopline, actor, query, output, paging).await
}

async fn stats(hopline: Shared, actor: Actor, query: StatsQuery, output: Output) -> Answer<Response> {
    let reader = Reader::Actor(actor);
    Ok(match output.format {
        Some(Format::Csv) => download(hopline.stats_csv(&reader, &query).await?),
        _ => Json(hopline.stats(&reader, &query).await?).into_response(),
    })
}

async fn clicks(hopline: Shared, actor: Actor, query: StatsQuery, output: Output, paging: Paging) -> Answer<Response> {
    Ok(match output.format {
        Some(Format::Csv) => download(hopline.clicks_csv(&actor, &query).await?),
        _ => Json(hopline.single_clicks(&actor, &query, paging.limit, paging.cursor.as_deref()).await?).into_response(),
    })
}

/// Adds the CSV form of every call that takes `format=csv`.
pub fn document_csv(document: &mut utoipa::openapi::OpenApi) {
    use utoipa::openapi::{Content, RefOr};
    let paths =
        document.paths.paths.iter_mut().filter(|(path, _)| path.ends_with("/stats") || path.ends_with("/clicks"));
    for call in paths.filter_map(|(_, item)| item.get.as_mut()) {
        if let Some(RefOr::T(response)) = call.responses.responses.get_mut("200") {
            response.content.insert("text/csv".to_owned(), Content::default().into());
        }
    }
}
