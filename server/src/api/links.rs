use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hopline_domain::links::{BulkAction, Imagined, Link, LinkPage, LinkPatch, LinkQuery, Revision, Route};
use hopline_service::links::QrFormat;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Answer, Items, Shared,
    extract::{Caller, JsonBody, OnDomain, Params, Segment},
};

/// List links
#[utoipa::path(
    get,
    path = "/api/v1/urls",
    tag = "Links",
    params(LinkQuery),
    responses((status = 200, description = "A page of links.", body = LinkPage)),
)]
pub async fn list_links(
    hopline: Shared,
    Caller(actor): Caller,
    Params(query): Params<LinkQuery>,
) -> Answer<Json<LinkPage>> {
    Ok(Json(hopline.list_links(&actor, &query).await?))
}

/// Read a link
#[utoipa::path(
    get,
    path = "/api/v1/urls/{code}",
    tag = "Links",
    params(("code" = String, Path), OnDomain),
    responses((status = 200, description = "The link.", body = Link)),
)]
pub async fn read_link(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(domain): Params<OnDomain>,
) -> Answer<Json<Link>> {
    Ok(Json(hopline.link(&actor, domain.link(&code)).await?))
}

/// Change a link
#[utoipa::path(
    patch,
    path = "/api/v1/urls/{code}",
    tag = "Links",
    params(("code" = String, Path), OnDomain),
    request_body = LinkPatch,
    responses(
        (status = 200, description = "The link as it is now.", body = Link),
        (status = 409, description = "An alias is taken."),
    ),
)]
pub async fn edit_link(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(domain): Params<OnDomain>,
    JsonBody(patch): JsonBody<LinkPatch>,
) -> Answer<Json<Link>> {
    Ok(Json(hopline.edit_link(&actor, domain.link(&code), patch).await?))
}

/// Delete a link and its clicks
///
/// Its codes answer 410 from then on, and only this workspace can use them again.
#[utoipa::path(
    delete,
    path = "/api/v1/urls/{code}",
    tag = "Links",
    params(("code" = String, Path), OnDomain),
    responses((status = 204, description = "It is deleted.")),
)]
pub async fn delete_link(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(domain): Params<OnDomain>,
) -> Answer<StatusCode> {
    hopline.delete_link(&actor, domain.link(&code)).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionRequest {
    action: BulkAction,
    #[schema(min_items = 1, max_items = 1000)]
    codes: Vec<String>,
    /// For `tag` and `untag`.
    #[serde(default)]
    tags: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ActionResult {
    /// How many links the codes named.
    links: usize,
}

/// Tag, archive, expire or delete many links
///
/// It acts on all of them or, if one is unknown, on none.
#[utoipa::path(
    post,
    path = "/api/v1/actions",
    tag = "Links",
    request_body = ActionRequest,
    responses(
        (status = 200, description = "It is done.", body = ActionResult),
        (status = 404, description = "A code is unknown."),
    ),
)]
pub async fn act_on_links(
    hopline: Shared,
    Caller(actor): Caller,
    JsonBody(request): JsonBody<ActionRequest>,
) -> Answer<Json<ActionResult>> {
    Ok(Json(ActionResult { links: hopline.act_on_links(&actor, &request.codes, request.action, &request.tags).await? }))
}

/// See who changed a link
#[utoipa::path(
    get,
    path = "/api/v1/urls/{code}/history",
    tag = "Links",
    params(("code" = String, Path), OnDomain),
    responses(
        (status = 200, description = "The last 200 edits, newest first, then the creation.", body = Items<Revision>),
    ),
)]
pub async fn link_history(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(domain): Params<OnDomain>,
) -> Answer<Json<Items<Revision>>> {
    Ok(Items::of(hopline.link_history(&actor, domain.link(&code)).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct QrOptions {
    /// `svg`, the default, or `png`.
    #[param(value_type = Option<String>, pattern = "^(svg|png)$")]
    format: Option<QrFormat>,
    /// The side in pixels.
    #[param(minimum = 64, maximum = 4096, default = 512)]
    size: Option<u32>,
}

/// Get a link's QR code
///
/// Scans of it are counted apart from other clicks.
#[utoipa::path(
    get,
    path = "/api/v1/urls/{code}/qr",
    tag = "Links",
    params(("code" = String, Path), OnDomain, QrOptions),
    responses((status = 200, description = "The image.", content(("image/svg+xml"), ("image/png")))),
)]
pub async fn qr_code(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(domain): Params<OnDomain>,
    Params(options): Params<QrOptions>,
) -> Answer<Response> {
    let image = hopline.qr_code(&actor, domain.link(&code), options.format.unwrap_or_default(), options.size).await?;
    Ok(([(header::CONTENT_TYPE, image.media_type)], image.bytes).into_response())
}

/// Ask where a visitor would go
///
/// It counts no click and spends no use.
#[utoipa::path(
    get,
    path = "/api/v1/urls/{code}/route",
    tag = "Links",
    params(("code" = String, Path), OnDomain, Imagined),
    responses((status = 200, description = "Where, and why.", body = Route)),
)]
pub async fn route(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(domain): Params<OnDomain>,
    Params(visitor): Params<Imagined>,
) -> Answer<Json<Route>> {
    Ok(Json(hopline.route(&actor, domain.link(&code), visitor).await?))
}
