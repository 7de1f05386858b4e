//! A campaign's sheets, who clicked, and what its short links save.

use axum::{
    extract::{Path, Query, Request},
    response::IntoResponse,
};
use hopline_domain::{
    accounts::Permission,
    campaigns::{MAX_FILE_MEGABYTES, MAX_SHEET_ROWS, Sheet},
    format::{counted, grouped},
};
use hopline_service::campaigns::Upload;
use leptos::prelude::*;
use serde::Deserialize;

use super::{campaign_path, part_page, sheet::progress};
use crate::{
    ui::{Entry, FileForm, Section, icons},
    web::{Caller, PageResult, caller, download, status_of},
};

const USUAL_TEXT: u16 = 100;

#[derive(Deserialize)]
pub struct Message {
    text: Option<String>,
}

pub async fn recipients_page(
    caller: Caller,
    Path(name): Path<String>,
    Query(message): Query<Message>,
    request: Request,
) -> PageResult {
    let (hopline, actor) = (&caller.hopline, &caller.actor);
    let campaign = hopline.campaign(actor, &name).await?;
    let of_campaign = name.clone();
    let preview = |Caller { hopline, actor, .. }, file, file_name| async move {
        Ok(format!("/app/sheets/{}", hopline.upload_sheet(&actor, &of_campaign, Upload { file, file_name }).await?.id))
    };
    let problem = match caller.upload(request, preview).await {
        Some(Ok(onward)) => return Ok(onward),
        other => other.and_then(Result::err),
    };
    let (status, problem) = problem.map(|problem| (status_of(&problem), Some(problem.detail))).unwrap_or_default();
    let sheets = if actor.may(Permission::EditLinks) { Some(hopline.sheets(actor, &name).await?) } else { None };
    let text = message.text.and_then(|text| text.parse().ok()).unwrap_or(USUAL_TEXT);
    let (characters, segments) = hopline.campaign_savings(actor, &name, text).await?;
    let list = |clicked| caller.download_link(&format!("{}/recipients.csv?clicked={clicked}", campaign_path(&name)));
    let ([who_clicked, who_did_not], clicked, links) =
        ([true, false].map(list), campaign.links_clicked, campaign.links);
    let hint = format!(
        "CSV or xlsx with column names, up to {} rows and {MAX_FILE_MEGABYTES} MB.",
        grouped(MAX_SHEET_ROWS as i64)
    );
    let page = part_page(&caller, campaign, || {
        view! {
            {sheets.map(|sheets| view! {
                <Section title="Sheets" lead="Each row gets a link of its own. A row that an earlier sheet had keeps its link.">
                    <FileForm label="Sheet of recipients" accept=".csv,.tsv,.txt,.xlsx" hint problem />
                    <ul class="entries">{sheets.into_iter().map(sheet).collect_view()}</ul>
                </Section>
            })}
            {(links > 0).then(|| view! {
                <Section title="Who clicked" lead="By each link's reference. Previews by messaging apps and other bots do not count.">
                    <div class="buttons">
                        <a class="button" href=who_clicked>{icons::DOWNLOAD.view()} {format!("{} who clicked", grouped(clicked))}</a>
                        <a class="button" href=who_did_not>{icons::DOWNLOAD.view()} {format!("{} who did not", grouped(links - clicked))}</a>
                    </div>
                </Section>
                <Section title="Saved in text messages" lead="Against sending each whole destination, in the basic SMS alphabet.">
                    <p class="savings"><b>{counted(characters, "character")}</b> " and " <b>{counted(segments, "SMS segment")}</b></p>
                    <form class="form-row">
                        <div class="field short">
                            <label for="text">"Other characters"</label>
                            <div class="control"><input id="text" name="text" type="number" min="0" max="2000" value=text /></div>
                        </div>
                        <button class="button">"Work it out"</button>
                    </form>
                </Section>
            })}
        }
    })?;
    Ok((status, page).into_response())
}

fn sheet(sheet: Sheet) -> AnyView {
    let detail = format!("{} · uploaded {}", progress(&sheet), caller().when(sheet.created_at.as_millisecond()));
    let name = if sheet.file_name.is_empty() { "A sheet".to_owned() } else { sheet.file_name };
    view! { <Entry name detail><a class="button small" href=format!("/app/sheets/{}", sheet.id)>"Open"</a></Entry> }
        .into_any()
}

#[derive(Deserialize)]
pub struct Which {
    #[serde(default)]
    clicked: bool,
}

pub async fn recipients_csv(caller: Caller, Path(name): Path<String>, Query(which): Query<Which>) -> PageResult {
    Ok(download(caller.hopline.download_recipients(&caller.actor, &name, which.clicked).await?))
}
