use std::time::Duration;

use axum::{Json, extract::Request, http::StatusCode, response::Response};
use hopline_app::download;
use hopline_domain::{
    accounts::Permission,
    campaigns::{Sheet, SheetState},
};
use hopline_service::campaigns::{SheetFormat, Upload};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    Answer, Items, Shared,
    extract::{Caller, Params, Segment, read_file},
};

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Start {
    /// The column that names each recipient. By default `reference`, `id`, `email`, `phone` or the like, or else the first.
    reference: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadOptions {
    /// Make no link yet.
    preview: Option<bool>,
    file_name: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Format {
    /// `csv`, the default, or `xlsx`; or `png` or `svg` for a zip of QR codes.
    #[param(value_type = Option<String>, pattern = "^(csv|xlsx|png|svg)$")]
    format: Option<SheetFormat>,
}

/// Make a link for each row of a CSV or xlsx file
///
/// The body is the file, or a form that holds it. Sending it again gives the same sheet, and makes no link twice.
#[utoipa::path(
    post,
    path = "/api/v1/campaigns/{name}/sheets",
    tag = "Campaigns",
    params(("name" = String, Path), Start, UploadOptions),
    request_body(content = String, content_type = "application/octet-stream"),
    responses(
        (status = 200, description = "The sheet, done or as a preview.", body = Sheet),
        (
            status = 202,
            description = "It is still running after 20 seconds, or waits for the rate limit.",
            body = Sheet,
        ),
        (status = 409, description = "The campaign has expired, or the sheet was started with another `reference`."),
    ),
)]
pub async fn upload_sheet(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(name): Segment,
    Params(start): Params<Start>,
    Params(options): Params<UploadOptions>,
    request: Request,
) -> Answer<(StatusCode, Json<Sheet>)> {
    actor.require(Permission::CreateLinks)?;
    let (file, posted_name) = read_file(&hopline, &actor, request).await?;
    let upload = Upload { file, file_name: options.file_name.or(posted_name).unwrap_or_default() };
    let sheet = hopline.upload_sheet(&actor, &name, upload).await?;
    Ok(answer(match options.preview {
        Some(true) => hopline.preview_sheet(&actor, sheet.id, start.reference.as_deref()).await?,
        _ => hopline.start_sheet(&actor, sheet.id, start.reference.as_deref(), PATIENCE).await?,
    }))
}

/// List a campaign's sheets
#[utoipa::path(
    get,
    path = "/api/v1/campaigns/{name}/sheets",
    tag = "Campaigns",
    params(("name" = String, Path)),
    responses((status = 200, description = "The newest 100.", body = Items<Sheet>)),
)]
pub async fn list_sheets(hopline: Shared, Caller(actor): Caller, Segment(name): Segment) -> Answer<Json<Items<Sheet>>> {
    Ok(Items::of(hopline.sheets(&actor, &name).await?))
}

/// Read a sheet's progress and errors
#[utoipa::path(
    get,
    path = "/api/v1/sheets/{id}",
    tag = "Campaigns",
    params(("id" = i64, Path)),
    responses((status = 200, description = "The sheet.", body = Sheet)),
)]
pub async fn read_sheet(hopline: Shared, Caller(actor): Caller, sheet: Segment) -> Answer<Json<Sheet>> {
    Ok(Json(hopline.sheet(&actor, sheet.id()?).await?))
}

/// Make the links of a sheet that was previewed or has stopped
#[utoipa::path(
    post,
    path = "/api/v1/sheets/{id}/start",
    tag = "Campaigns",
    params(("id" = i64, Path), Start),
    responses(
        (status = 200, description = "It is done.", body = Sheet),
        (status = 202, description = "It is still running.", body = Sheet),
        (status = 409, description = "The campaign has expired, or the sheet was started with another `reference`."),
    ),
)]
pub async fn start_sheet(
    hopline: Shared,
    Caller(actor): Caller,
    sheet: Segment,
    Params(start): Params<Start>,
) -> Answer<(StatusCode, Json<Sheet>)> {
    Ok(answer(hopline.start_sheet(&actor, sheet.id()?, start.reference.as_deref(), PATIENCE).await?))
}

/// Download a sheet with its short links, or their QR codes
#[utoipa::path(
    get,
    path = "/api/v1/sheets/{id}/download",
    tag = "Campaigns",
    params(("id" = i64, Path), Format),
    responses(
        (
            status = 200,
            description = "The file.",
            content(
                ("text/csv"),
                ("application/zip"),
                ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
            ),
        ),
        (status = 409, description = "Its links are not all made yet."),
    ),
)]
pub async fn download_sheet(
    hopline: Shared,
    Caller(actor): Caller,
    sheet: Segment,
    Params(options): Params<Format>,
) -> Answer<Response> {
    Ok(download(hopline.download_sheet(&actor, sheet.id()?, options.format.unwrap_or_default()).await?))
}

/// Remove a sheet's rows, and keep its links
#[utoipa::path(
    delete,
    path = "/api/v1/sheets/{id}",
    tag = "Campaigns",
    params(("id" = i64, Path)),
    responses((status = 204, description = "It is removed.")),
)]
pub async fn delete_sheet(hopline: Shared, Caller(actor): Caller, sheet: Segment) -> Answer<StatusCode> {
    hopline.delete_sheet(&actor, sheet.id()?).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn answer(sheet: Sheet) -> (StatusCode, Json<Sheet>) {
    (if sheet.state == SheetState::Running { StatusCode::ACCEPTED } else { StatusCode::OK }, Json(sheet))
}
