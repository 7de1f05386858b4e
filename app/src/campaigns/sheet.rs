//! One sheet: its preview, its progress, and then its downloads and errors.

use std::time::Duration;

use axum::{
    extract::{Path, Query},
    http::{HeaderValue, header},
};
use hopline_domain::{
    campaigns::{RowPreview, Sheet, SheetState},
    format::{counted, grouped},
};
use hopline_service::campaigns::SheetFormat;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;

use super::{campaign_path, part_page};
use crate::{
    failure::Failure,
    ui::{Act, Confirm, Form, Kept, Section, Select, icons, row_errors},
    web::{Caller, Done, PageResult, caller, download},
};

/// Most sheets are done by then, and go straight to their downloads.
const PATIENCE: Duration = Duration::from_millis(1500);

pub async fn sheet_page(caller: Caller, Path(id): Path<i64>) -> PageResult {
    let sheet = caller.hopline.sheet(&caller.actor, id).await?;
    let (campaign, state) = (caller.hopline.campaign(&caller.actor, &sheet.campaign).await?, sheet.state);
    let (errors, more) = (sheet.errors.clone(), sheet.rows_rejected > sheet.errors.len() as i64);
    let lead = format!(
        "{}The download says why beside each. Mend them there and upload it again: the other rows keep their links.",
        if more { "These are the first. " } else { "" }
    );
    let mut page = part_page(&caller, campaign, || {
        view! {
            {match state {
                SheetState::Reading | SheetState::Preview => preview(sheet),
                SheetState::Running | SheetState::Stopped => running(sheet),
                SheetState::Done => done(sheet),
            }}
            {(!errors.is_empty()).then(|| view! {
                <Section title="Rows without a link" lead>
                    {row_errors(errors)}
                </Section>
            })}
        }
    })?;
    page.headers_mut()
        .extend((state == SheetState::Running).then_some((header::REFRESH, HeaderValue::from_static("1"))));
    Ok(page)
}

pub(super) fn progress(sheet: &Sheet) -> String {
    let rows = counted(sheet.rows, "row");
    match sheet.state {
        SheetState::Reading | SheetState::Preview => format!("{rows}, not started"),
        SheetState::Done => format!("{} of {rows} got a link", grouped(sheet.rows - sheet.rows_rejected)),
        _ => format!("{} of {rows} done", grouped(sheet.rows_done)),
    }
}

fn preview(sheet: Sheet) -> AnyView {
    let row = |RowPreview { row, cells, long_url, error }| {
        let cells = cells.into_iter().map(|cell| view! { <td>{format!("{cell:.80}")}</td> });
        view! { <tr><th scope="row">{row}</th> <td class="wide" class:bad=error.is_some()>{long_url.or(error.clone())}</td> {cells.collect_view()}</tr> }
    };
    let options = Vec::from_iter(sheet.columns.iter().map(|name| (name.clone(), name.clone())));
    let (id, label) = (sheet.id, format!("Make {}", counted(sheet.rows, "link")));
    view! {
        <Section title="Preview" lead=format!("The first of {} in {}.", counted(sheet.rows, "row"), sheet.file_name)>
            <div class="table" tabindex="0"><table>
                <thead><tr><th>"Row"</th><th>"Leads to"</th> {sheet.columns.into_iter().map(|name| view! { <th>{name}</th> }).collect_view()}</tr></thead>
                <tbody>{sheet.preview.into_iter().map(row).collect_view()}</tbody>
            </table></div>
            <Form action=StartSheet::PATH class="form-row">
                <Kept name="id" value=id.to_string() />
                <Select name="reference" label="Column that names the recipient" options value=Some(sheet.reference) />
                <button class="button primary">{label}</button>
            </Form>
            <Act action=RemoveSheet::PATH with=vec![("id", id.to_string())] class="button small quiet">"Discard this sheet"</Act>
        </Section>
    }
    .into_any()
}

fn running(sheet: Sheet) -> AnyView {
    let (is_stopped, lead) = (
        sheet.state == SheetState::Stopped,
        format!("{}. {}", progress(&sheet), sheet.note.as_deref().unwrap_or("You can leave this page.")),
    );
    view! {
        <Section title=if is_stopped { "Stopped" } else { "Making links" } lead>
            <progress max=sheet.rows value=sheet.rows_done aria-label="Rows done"></progress>
            {is_stopped.then(|| view! { <Act action=StartSheet::PATH with=vec![("id", sheet.id.to_string())]>"Go on"</Act> })}
        </Section>
    }
    .into_any()
}

fn done(sheet: Sheet) -> AnyView {
    let id = sheet.id;
    let file = move |format: &str, label: &'static str, class: &'static str| {
        view! { <a class=class href=format!("/app/sheets/{id}/download?format={format}")>{icons::DOWNLOAD.view()} {label}</a> }
    };
    view! {
        <Section title="Your links are ready" lead=format!("{}. The sheet comes back as it was, with a short_url column.", progress(&sheet))>
            <div class="buttons">
                {file("csv", "CSV", "button primary")}
                {file("xlsx", "Excel", "button")}
                {file("png", "QR codes, PNG", "button")}
                {file("svg", "QR codes, SVG", "button")}
                <span class="end"></span>
                <Confirm label="Remove" warning="Hopline forgets the sheet's rows. Its links and their references stay.">
                    <Act action=RemoveSheet::PATH with=vec![("id", id.to_string())] class="button small danger">"Remove the sheet"</Act>
                </Confirm>
            </div>
        </Section>
    }
    .into_any()
}

#[derive(Deserialize)]
pub struct Format {
    #[serde(default)]
    format: SheetFormat,
}

pub async fn sheet_file(caller: Caller, Path(id): Path<i64>, Query(Format { format }): Query<Format>) -> PageResult {
    Ok(download(caller.hopline.download_sheet(&caller.actor, id, format).await?))
}

#[server(prefix = "/app/do", endpoint = "start-sheet")]
async fn start_sheet(id: i64, reference: Option<String>) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.start_sheet(&actor, id, reference.as_deref(), PATIENCE).await?;
    Ok(Done::stay())
}

#[server(prefix = "/app/do", endpoint = "remove-sheet")]
async fn remove_sheet(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let campaign = hopline.sheet(&actor, id).await?.campaign;
    hopline.delete_sheet(&actor, id).await?;
    Ok(Done::go(format!("{}/recipients", campaign_path(&campaign))).saying("The sheet is removed."))
}
