use axum::{Json, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Answer, Items, Shared,
    extract::{Caller, JsonBody, Segment},
};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Tag {
    name: String,
}

impl From<String> for Tag {
    fn from(name: String) -> Self {
        Self { name }
    }
}

/// List tags
///
/// A tag is made when a link first names it.
#[utoipa::path(
    get,
    path = "/api/v1/tags",
    tag = "Tags",
    responses((status = 200, description = "All of them.", body = Items<Tag>)),
)]
pub async fn list_tags(hopline: Shared, Caller(actor): Caller) -> Answer<Json<Items<Tag>>> {
    Ok(Items::of(hopline.tags(&actor).await?))
}

/// Rename a tag on all its links
#[utoipa::path(
    patch,
    path = "/api/v1/tags/{name}",
    tag = "Tags",
    params(("name" = String, Path)),
    request_body = Tag,
    responses(
        (status = 200, description = "The tag.", body = Tag),
        (status = 409, description = "Another tag has that name."),
    ),
)]
pub async fn rename_tag(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(name): Segment,
    JsonBody(new): JsonBody<Tag>,
) -> Answer<Json<Tag>> {
    Ok(Json(hopline.rename_tag(&actor, &name, &new.name).await?.into()))
}

/// Take a tag off all its links
#[utoipa::path(
    delete,
    path = "/api/v1/tags/{name}",
    tag = "Tags",
    params(("name" = String, Path)),
    responses((status = 204, description = "It is deleted.")),
)]
pub async fn delete_tag(hopline: Shared, Caller(actor): Caller, Segment(name): Segment) -> Answer<StatusCode> {
    hopline.delete_tag(&actor, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
