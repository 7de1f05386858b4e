use axum::{
    extract::{Query, Request},
    response::IntoResponse,
};
use hopline_domain::{
    accounts::Permission,
    campaigns::MAX_FILE_MEGABYTES,
    imports::{ExportFormat, Import, ImportOptions},
};
use hopline_service::imports::{ImportSource, Remote};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{IMPORTS, report::summary};
use crate::{
    failure::Failure,
    ui::{Entry, Field, FileForm, Form, Section, Select, icons, options},
    web::{Caller, Done, PageResult, caller, download, status_of},
};

fn dry_run() -> ImportOptions {
    ImportOptions { dry_run: true, ..ImportOptions::default() }
}

pub async fn imports_page(caller: Caller, request: Request) -> PageResult {
    caller.actor.require(Permission::Read)?;
    let preview = |caller: Caller, file, name| async move {
        caller.run_import(ImportSource::File { file, name }, dry_run()).await
    };
    let problem = match caller.upload(request, preview).await {
        Some(Ok(onward)) => return Ok(onward),
        other => other.and_then(Result::err),
    };
    let imports =
        if caller.actor.may(Permission::EditLinks) { Some(caller.hopline.imports(&caller.actor).await?) } else { None };
    let entry = |import: Import| {
        let (detail, href) = (
            format!("{} · {}", summary(&import), crate::web::caller().when(import.created_at.as_millisecond())),
            format!("{IMPORTS}/{}", import.id),
        );
        view! { <Entry name=import.source detail><a class="button small" href=href>"Open"</a></Entry> }
    };
    let hint = format!("CSV, xlsx, JSON, JSON Lines or a YOURLS SQL dump, up to {MAX_FILE_MEGABYTES} MB.");
    let status = problem.as_ref().map(status_of).unwrap_or_default();
    let [csv, jsonl] =
        ["csv", "jsonl"].map(|format| caller.download_link(&format!("/app/settings/export?format={format}")));
    let page = caller.settings_page("Import and export", || {
        view! {
            {imports.map(|imports| view! {
                <Section title="Import a file" lead="From Shlink, YOURLS, Dub, Chhoto URL, Bitly or a spreadsheet. You see what would happen first.">
                    <FileForm label="File of links" accept="" hint problem=problem.map(|problem| problem.detail) />
                    <ul class="entries">{imports.into_iter().map(entry).collect_view()}</ul>
                </Section>
                <Section title="Import from a server" lead="Shlink gives its rules and every visit, and Kutt its totals. The key is not stored.">
                    <Form action=ImportServer::PATH class="form-row">
                        <Select name="kind" label="It runs" options=options(&[("shlink", "Shlink"), ("kutt", "Kutt")]) />
                        <Field name="url" label="Its address" kind="url" placeholder="https://s.example.com" required=true />
                        <Field name="api_key" label="Its API key" kind="password" required=true />
                        <button class="button">"Read and preview"</button>
                    </Form>
                </Section>
            })}
            <Section title="Export" lead="Both import again. CSV is for spreadsheets, and JSON Lines also holds every click.">
                <div class="buttons">
                    <a class="button" href=csv>{icons::DOWNLOAD.view()} "CSV"</a>
                    <a class="button" href=jsonl>{icons::DOWNLOAD.view()} "JSON Lines"</a>
                </div>
            </Section>
        }
    })?;
    Ok((status, page).into_response())
}

#[derive(serde::Deserialize)]
pub struct Format {
    #[serde(default)]
    format: ExportFormat,
}

pub async fn export(caller: Caller, Query(Format { format }): Query<Format>) -> PageResult {
    Ok(download(caller.hopline.export(&caller.actor, format)?))
}

#[server(prefix = "/app/do", endpoint = "import-server")]
async fn import_server(kind: Remote, url: String, api_key: String) -> Result<Done, Failure> {
    Ok(Done::go(caller().run_import(ImportSource::Server { kind, url, api_key }, dry_run()).await?))
}
