use axum::{Json, http::StatusCode};
use hopline_domain::webhooks::{Delivery, Webhook, WebhookSettings};

use super::{
    Answer, Items, Shared,
    extract::{Caller, JsonBody, Segment},
};

/// List webhooks
#[utoipa::path(
    get,
    path = "/api/v1/webhooks",
    tag = "Webhooks",
    responses((status = 200, description = "All of them.", body = Items<Webhook>)),
)]
pub async fn list_webhooks(hopline: Shared, Caller(actor): Caller) -> Answer<Json<Items<Webhook>>> {
    Ok(Items::of(hopline.webhooks(&actor).await?))
}

/// Add a webhook
#[utoipa::path(
    post,
    path = "/api/v1/webhooks",
    tag = "Webhooks",
    request_body = WebhookSettings,
    responses(
        (status = 201, description = "The webhook, with its secret.", body = Webhook),
        (status = 409, description = "The workspace has ten already."),
    ),
)]
pub async fn create_webhook(
    hopline: Shared,
    Caller(actor): Caller,
    JsonBody(settings): JsonBody<WebhookSettings>,
) -> Answer<(StatusCode, Json<Webhook>)> {
    Ok((StatusCode::CREATED, Json(hopline.create_webhook(&actor, settings).await?)))
}

/// Change a webhook, or turn it on or off
#[utoipa::path(
    patch,
    path = "/api/v1/webhooks/{id}",
    tag = "Webhooks",
    params(("id" = i64, Path)),
    request_body = WebhookSettings,
    responses((status = 200, description = "The webhook as it is now.", body = Webhook)),
)]
pub async fn edit_webhook(
    hopline: Shared,
    Caller(actor): Caller,
    webhook: Segment,
    JsonBody(settings): JsonBody<WebhookSettings>,
) -> Answer<Json<Webhook>> {
    Ok(Json(hopline.edit_webhook(&actor, webhook.id()?, settings).await?))
}

/// Delete a webhook
#[utoipa::path(
    delete,
    path = "/api/v1/webhooks/{id}",
    tag = "Webhooks",
    params(("id" = i64, Path)),
    responses((status = 204, description = "It is deleted.")),
)]
pub async fn delete_webhook(hopline: Shared, Caller(actor): Caller, webhook: Segment) -> Answer<StatusCode> {
    hopline.delete_webhook(&actor, webhook.id()?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test message now
#[utoipa::path(
    post,
    path = "/api/v1/webhooks/{id}/test",
    tag = "Webhooks",
    params(("id" = i64, Path)),
    responses(
        (status = 200, description = "How it went.", body = Delivery),
        (status = 429, description = "Too many were sent by hand."),
    ),
)]
pub async fn test_webhook(hopline: Shared, Caller(actor): Caller, webhook: Segment) -> Answer<Json<Delivery>> {
    Ok(Json(hopline.test_webhook(&actor, webhook.id()?).await?))
}

/// Read a webhook's delivery log
#[utoipa::path(
    get,
    path = "/api/v1/webhooks/{id}/deliveries",
    tag = "Webhooks",
    params(("id" = i64, Path)),
    responses((status = 200, description = "The newest 100.", body = Items<Delivery>)),
)]
pub async fn list_deliveries(
    hopline: Shared,
    Caller(actor): Caller,
    webhook: Segment,
) -> Answer<Json<Items<Delivery>>> {
    Ok(Items::of(hopline.deliveries(&actor, webhook.id()?).await?))
}

/// Send a message again now
#[utoipa::path(
    post,
    path = "/api/v1/deliveries/{id}/resend",
    tag = "Webhooks",
    params(("id" = i64, Path)),
    responses(
        (status = 200, description = "How it went.", body = Delivery),
        (status = 429, description = "Too many were sent by hand."),
    ),
)]
pub async fn resend(hopline: Shared, Caller(actor): Caller, delivery: Segment) -> Answer<Json<Delivery>> {
    Ok(Json(hopline.resend(&actor, delivery.id()?).await?))
}
