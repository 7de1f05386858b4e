use std::time::Duration;

use axum::{Json, extract::Request, http::StatusCode, response::Response};
use hopline_app::download;
use hopline_domain::imports::{ExportFormat, Import, ImportOptions, ImportState, pairs};
use hopline_service::{
    Actor,
    imports::{ImportSource, Remote},
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{
    Answer, Items, Shared,
    extract::{Caller, JsonBody, Params, Segment, read_file},
};

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct FileOptions {
    /// Report what would happen, and keep the file for a day.
    dry_run: bool,
    file_name: Option<String>,
    /// `field=Column name`, once for each field that is not recognised.
    column: Vec<String>,
    /// `old host=host here`, once for each old short domain.
    domain: Vec<String>,
    /// `day_first` or `month_first`.
    date_order: Option<String>,
    timezone: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerImport {
    #[schema(value_type = String, pattern = "^(shlink|kutt)$")]
    kind: Remote,
    url: String,
    /// It is not stored.
    api_key: String,
    #[serde(default)]
    options: ImportOptions,
}

#[derive(utoipa::IntoResponses)]
#[expect(dead_code, reason = "it only describes the calls")]
enum ImportResponses {
    /// It is over: `checked`, `done` or `stopped`.
    #[response(status = 200)]
    Over(Import),
    /// It is still running after 20 seconds.
    #[response(status = 202)]
    Running(Import),
    /// Another import is running, or this one cannot be started.
    #[response(status = 409)]
    Busy,
    /// The workspace has uploaded too much today.
    #[response(status = 429)]
    Limited,
}

/// Import a file
///
/// The body is the file, or a form that holds it: CSV, xlsx, JSON, JSON Lines or a YOURLS dump. Sending it again adds
/// only what is new.
#[utoipa::path(post, path = "/api/v1/imports", tag = "Import and export", params(FileOptions),
    request_body(content = String, content_type = "application/octet-stream"), responses(ImportResponses))]
pub async fn import_file(
    hopline: Shared,
    Caller(actor): Caller,
    Params(given): Params<FileOptions>,
    request: Request,
) -> Answer<(StatusCode, Json<Import>)> {
    let FileOptions { dry_run, file_name, column, domain, date_order, timezone } = given;
    actor.require(hopline_domain::accounts::Permission::EditLinks)?;
    let options = ImportOptions {
        dry_run,
        columns: pairs("column", column)?,
        domains: pairs("domain", domain)?,
        date_order,
        timezone,
    };
    let (file, posted_name) = read_file(&hopline, &actor, request).await?;
    let name = file_name.or(posted_name).unwrap_or_default();
    run(hopline, actor, ImportSource::File { file, name }, options).await
}

/// Import from a running Shlink or Kutt
#[utoipa::path(
    post,
    path = "/api/v1/server-imports",
    tag = "Import and export",
    request_body = ServerImport,
    responses(ImportResponses),
)]
pub async fn import_server(
    hopline: Shared,
    Caller(actor): Caller,
    JsonBody(ServerImport { kind, url, api_key, options }): JsonBody<ServerImport>,
) -> Answer<(StatusCode, Json<Import>)> {
    run(hopline, actor, ImportSource::Server { kind, url, api_key }, options).await
}

/// Run an import again after its dry run
#[utoipa::path(
    post,
    path = "/api/v1/imports/{id}/start",
    tag = "Import and export",
    params(("id" = i64, Path)),
    request_body = ImportOptions,
    responses(ImportResponses),
)]
pub async fn start_import(
    hopline: Shared,
    Caller(actor): Caller,
    import: Segment,
    JsonBody(options): JsonBody<ImportOptions>,
) -> Answer<(StatusCode, Json<Import>)> {
    run(hopline, actor, ImportSource::Kept(import.id()?), options).await
}

/// List imports
#[utoipa::path(get, path = "/api/v1/imports", tag = "Import and export",
    responses((status = 200, description = "The newest twenty.", body = Items<Import>)))]
pub async fn list_imports(hopline: Shared, Caller(actor): Caller) -> Answer<Json<Items<Import>>> {
    Ok(Items::of(hopline.imports(&actor).await?))
}

/// Read an import's progress and report
#[utoipa::path(get, path = "/api/v1/imports/{id}", tag = "Import and export", params(("id" = i64, Path)),
    responses((status = 200, description = "The import.", body = Import)))]
pub async fn read_import(hopline: Shared, Caller(actor): Caller, import: Segment) -> Answer<Json<Import>> {
    Ok(Json(hopline.import(&actor, import.id()?).await?))
}

/// Stop an import, and forget its file and report
#[utoipa::path(delete, path = "/api/v1/imports/{id}", tag = "Import and export", params(("id" = i64, Path)),
    responses((status = 204, description = "It is removed. Its links stay.")))]
pub async fn remove_import(hopline: Shared, Caller(actor): Caller, import: Segment) -> Answer<StatusCode> {
    hopline.remove_import(&actor, import.id()?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Download every rejected row and every note
#[utoipa::path(get, path = "/api/v1/imports/{id}/rows", tag = "Import and export", params(("id" = i64, Path)),
    responses((status = 200, description = "Each with its reason.", content(("text/csv")))))]
pub async fn import_rows(hopline: Shared, Caller(actor): Caller, import: Segment) -> Answer<Response> {
    Ok(download(hopline.download_import_remarks(&actor, import.id()?).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Format {
    /// `csv`, the default, or `jsonl`, which also holds the clicks.
    #[param(value_type = Option<String>, pattern = "^(csv|jsonl)$")]
    format: Option<ExportFormat>,
}

/// Export the workspace's links
#[utoipa::path(get, path = "/api/v1/export", tag = "Import and export", params(Format),
    responses((status = 200, description = "The file.", content(("text/csv"), ("application/jsonl")))))]
pub async fn export(hopline: Shared, Caller(actor): Caller, Params(options): Params<Format>) -> Answer<Response> {
    Ok(download(hopline.export(&actor, options.format.unwrap_or_default())?))
}

async fn run(
    hopline: Shared,
    actor: Actor,
    source: ImportSource,
    options: ImportOptions,
) -> Answer<(StatusCode, Json<Import>)> {
    let import = hopline.awaited_import(&actor, hopline.start_import(&actor, source, options).await?, PATIENCE).await?;
    Ok((if import.state == ImportState::Running { StatusCode::ACCEPTED } else { StatusCode::OK }, Json(import)))
}
