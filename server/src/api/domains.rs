use axum::{Json, http::StatusCode};
use hopline_domain::{
    ProblemCode,
    domains::{Domain, DomainPatch},
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{
    Answer, Items, Shared,
    extract::{Caller, JsonBody, Params, Segment},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDomain {
    #[schema(example = "go.example.com")]
    host: String,
}

/// List custom domains
#[utoipa::path(
    get,
    path = "/api/v1/domains",
    tag = "Domains",
    responses((status = 200, description = "All of them.", body = Items<Domain>)),
)]
pub async fn list_domains(hopline: Shared, Caller(actor): Caller) -> Answer<Json<Items<Domain>>> {
    Ok(Items::of(hopline.domains(&actor).await?))
}

/// Add a domain
///
/// Links can be made on it once it is verified.
#[utoipa::path(post, path = "/api/v1/domains", tag = "Domains", request_body = NewDomain,
    responses((status = 201, description = "The domain, with the DNS record to set.", body = Domain),
        (status = 409, description = "The workspace has it already, or has too many.")))]
pub async fn add_domain(
    hopline: Shared,
    Caller(actor): Caller,
    JsonBody(new): JsonBody<NewDomain>,
) -> Answer<(StatusCode, Json<Domain>)> {
    Ok((StatusCode::CREATED, Json(hopline.add_domain(&actor, &new.host).await?)))
}

/// Read a domain
#[utoipa::path(get, path = "/api/v1/domains/{host}", tag = "Domains", params(("host" = String, Path)),
    responses((status = 200, description = "The domain.", body = Domain)))]
pub async fn read_domain(hopline: Shared, Caller(actor): Caller, Segment(host): Segment) -> Answer<Json<Domain>> {
    Ok(Json(hopline.domain(&actor, &host).await?))
}

/// Change a domain's redirects, app files or code style
#[utoipa::path(
    patch,
    path = "/api/v1/domains/{host}",
    tag = "Domains",
    params(("host" = String, Path)),
    request_body = DomainPatch,
    responses((status = 200, description = "The domain as it is now.", body = Domain)),
)]
pub async fn edit_domain(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(host): Segment,
    JsonBody(patch): JsonBody<DomainPatch>,
) -> Answer<Json<Domain>> {
    Ok(Json(hopline.edit_domain(&actor, &host, patch).await?))
}

/// Remove a domain with its links and their clicks
#[utoipa::path(delete, path = "/api/v1/domains/{host}", tag = "Domains", params(("host" = String, Path)),
    responses((status = 204, description = "It answers 410.")))]
pub async fn remove_domain(hopline: Shared, Caller(actor): Caller, Segment(host): Segment) -> Answer<StatusCode> {
    hopline.remove_domain(&actor, &host).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Look for a domain's DNS record
#[utoipa::path(post, path = "/api/v1/domains/{host}/verify", tag = "Domains", params(("host" = String, Path)),
    responses((status = 200, description = "It is verified.", body = Domain),
        (status = 409, description = "The record is not there, or another workspace has the domain."),
        (status = 429, description = "It was checked too often.")))]
pub async fn verify_domain(hopline: Shared, Caller(actor): Caller, Segment(host): Segment) -> Answer<Json<Domain>> {
    Ok(Json(hopline.verify_domain(&actor, &host).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Asked {
    #[serde(default)]
    domain: String,
}

/// Ask whether a host is served here
///
/// For Caddy's on-demand TLS.
#[utoipa::path(get, path = "/api/tls-ask", tag = "Domains", params(Asked), security(()),
    responses((status = 200, description = "It is the base URL's host, or a verified domain."),
        (status = 400, description = "The query is not valid."), (status = 404, description = "It is neither.")))]
pub async fn tls_ask(hopline: Shared, Params(asked): Params<Asked>) -> Answer<()> {
    Ok(hopline
        .serves_host(&asked.domain)
        .then_some(())
        .ok_or_else(|| ProblemCode::NotFound.because("That host is not served here."))?)
}
