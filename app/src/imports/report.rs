//! One import: its progress, its report, and the choices before it is run for real.

use axum::{
    extract::Path,
    http::{HeaderValue, header},
};
use hopline_domain::{
    campaigns::RowError,
    format::{counted, grouped},
    imports::{Import, ImportOptions, ImportState, ImportedRow},
};
use hopline_service::imports::{Field as Column, ImportSource};
use leptos::{prelude::*, server_fn::ServerFn};
use serde::{Deserialize, Serialize};

use super::IMPORTS;
use crate::{
    failure::Failure,
    ui::{Act, Field, Fold, Form, Kept, Section, Select, named, options, row_errors},
    web::{Caller, Done, PageResult, caller, download},
};

/// The fields that most files have. The others are folded away.
const USUAL: [&str; 7] = ["long_url", "code", "short_url", "title", "tags", "clicks", "created_at"];
const DATE_ORDERS: [(&str, &str); 3] =
    [("", "As the file shows"), ("day_first", "Day first: 31/12"), ("month_first", "Month first: 12/31")];

pub(super) fn summary(import: &Import) -> String {
    match import.state {
        ImportState::Running => format!("{}% done", import.percent_done),
        ImportState::Checked => "Checked, and not imported".to_owned(),
        ImportState::Done => format!("{} imported", counted(import.created, "link")),
        ImportState::Stopped => "Stopped".to_owned(),
    }
}

pub async fn import_page(caller: Caller, Path(id): Path<i64>) -> PageResult {
    let import = caller.hopline.import(&caller.actor, id).await?;
    let (is_running, is_dry) = (import.state == ImportState::Running, import.options.dry_run);
    let is_question = import.can_start && import.problem_field.is_some();
    let title = match import.state {
        ImportState::Running if is_dry => "Checking",
        ImportState::Running => "Importing",
        ImportState::Checked => "Nothing is imported yet",
        ImportState::Done => "Imported",
        ImportState::Stopped if is_question => "A question first",
        ImportState::Stopped => "Stopped",
    };
    let remarks = |title, rows: Vec<RowError>| {
        (!rows.is_empty() && !is_running).then(|| view! {
        <Section title lead="These are the first hundred at most.">
            {row_errors(rows)}
            <div class="buttons"><a class="button small" href=format!("{IMPORTS}/{id}/rows.csv")>"Download them all"</a></div>
        </Section>
    })
    };
    let (lead, has_figures, source) = (
        match import.rows {
            0 => format!("From {}.", import.source),
            rows => format!("{} in {}.", counted(rows, "row"), import.source),
        },
        import.percent_done > 0 && !is_running,
        import.clone(),
    );
    let zone_note = (import.is_dump && is_dry && import.options.timezone.is_none()).then_some(
        "A dump's times name no zone, and are read as UTC. For another zone, import it by the command line or the API.",
    );
    let mut page = caller.settings_page("Import", || {
        view! {
            <Section title lead>
                {import.problem.map(|problem| view! { <p class="banner bad" role="alert">{problem}</p> })}
                {is_running.then(|| view! { <progress max="100" value=import.percent_done aria-label="Progress"></progress> })}
                {has_figures.then(|| figures(&source))}
                {(has_figures && is_dry).then(|| preview(import.preview))}
                {zone_note.map(|text| view! { <p class="note">{text}</p> })}
                {import.can_start.then(|| choices(source))}
                <div class="buttons">
                    {(import.state == ImportState::Done).then(|| view! { <a class="button primary" href="/app/links">"See the links"</a> })}
                    <Act action=RemoveImport::PATH with=vec![("id", id.to_string())] class="button small quiet">{if is_running { "Stop" } else { "Remove this report" }}</Act>
                </div>
            </Section>
            {remarks("Rejected rows", import.rejected)}
            {remarks("Rows with something left behind", import.notes)}
        }
    })?;
    page.headers_mut().extend(is_running.then_some((header::REFRESH, HeaderValue::from_static("1"))));
    Ok(page)
}

fn figures(import: &Import) -> AnyView {
    let clicks = import.clicks;
    let row = |name: &'static str, figures: [i64; 4]| view! { <tr><th scope="row">{name}</th> {figures.map(|figure| view! { <td>{grouped(figure)}</td> })}</tr> };
    let history = (clicks.history_in_source > 0).then(|| {
        format!(
            "The source has the detail of {}. The rest are carried as totals.",
            counted(clicks.history_in_source, "click")
        )
    });
    view! {
        <div class="table" tabindex="0"><table>
            <thead><tr><td></td><th>"In the source"</th><th>"New"</th><th>"Here already"</th><th>"Rejected"</th></tr></thead>
            <tbody>
                {row("Links", [import.rows, import.created, import.unchanged, import.rows_rejected])}
                {row("Clicks", [clicks.in_source, clicks.added, clicks.here_already, clicks.on_rejected_rows])}
            </tbody>
        </table></div>
        {history.map(|text| view! { <p class="note">{text}</p> })}
    }.into_any()
}

fn preview(rows: Vec<ImportedRow>) -> AnyView {
    let row = |ImportedRow { row, short_link, long_url, title, created_at, clicks }| {
        let made = caller().zone().to_datetime(created_at).strftime("%-d %b %Y").to_string();
        view! { <tr><th scope="row">{row}</th><td>{short_link}</td><td class="wide">{format!("{long_url:.200}")}</td><td>{title}</td><td>{made}</td><td>{grouped(clicks)}</td></tr> }
    };
    view! {
        <div class="table" tabindex="0"><table>
            <thead><tr>{["Row", "Short link", "Leads to", "Title", "Made", "Clicks"].map(|name| view! { <th>{name}</th> })}</tr></thead>
            <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
        </table></div>
    }.into_any()
}

fn choices(import: Import) -> AnyView {
    view! { <Form action=StartImport::PATH><Choices import /></Form> }.into_any()
}

#[component]
fn Choices(import: Import) -> impl IntoView {
    let (Import { id, columns, hosts, options: chosen, .. }, asked) =
        (import.clone(), import.problem_field.unwrap_or_default());
    let (offered, here, has_columns) =
        ([options(&[("", "None")]), named(&columns)].concat(), caller().link_hosts(), !columns.is_empty());
    let column = |(at, field): (usize, &Column)| {
        let (key, options) = (field.to_string(), offered.clone());
        let (value, label) = (chosen.columns.get(&key).cloned(), field.label());
        let is_usual = USUAL.contains(&&*key) || value.as_ref().is_some_and(|name| !name.is_empty());
        (is_usual, view! { <Kept name=format!("columns[{at}][key]") value=key /> <Select name=format!("columns[{at}][value]") label options value /> }.into_any())
    };
    let (usual, others): (Vec<_>, Vec<_>) =
        Column::ALL.iter().enumerate().map(column).partition(|(is_usual, _)| *is_usual);
    let [usual, others] = [usual, others].map(|selects| selects.into_iter().map(|(_, select)| select).collect_view());
    let domain = |(at, host): (usize, String)| {
        let (value, options) = (chosen.domains.get(&host).cloned(), named(&here));
        let label = if host.is_empty() {
            "Links that name no domain go to".to_owned()
        } else {
            format!("Links on {host} go to")
        };
        view! { <Kept name=format!("domains[{at}][key]") value=host /> <Select name=format!("domains[{at}][value]") label options value /> }.into_any()
    };
    let domains =
        hosts.into_iter().filter(|host| !host.is_empty() || here.len() > 1).enumerate().map(domain).collect_view();
    let (is_checked, asks_columns, asks_dates) =
        (import.state == ImportState::Checked, asked == "columns", asked == "date_order" || asked == "timezone");
    view! {
            <Kept name="id" value=id.to_string() />
            <div class="fields">{domains}</div>
            {has_columns.then(|| view! {
                <Fold summary="Columns" open=asks_columns>{usual}</Fold>
                <Fold summary="More columns">{others}</Fold>
                <Fold summary="Dates" open=asks_dates>
                    <Select name="date_order" label="Order of day and month" options=options(&DATE_ORDERS) value=chosen.date_order />
                    <Field name="timezone" label="Zone of times that name none" value=chosen.timezone placeholder="UTC" />
                </Fold>
            })}
            <div class="buttons">
                <button class="button" class:primary=!is_checked name="dry_run" value="true">"Check again"</button>
                {is_checked.then(|| view! { <button class="button primary">"Import"</button> })}
            </div>
    }
}

pub async fn rows_csv(caller: Caller, Path(id): Path<i64>) -> PageResult {
    Ok(download(caller.hopline.download_import_remarks(&caller.actor, id).await?))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pair {
    key: String,
    value: String,
}

#[server(prefix = "/app/do", endpoint = "start-import")]
async fn start_import(
    id: i64,
    #[server(default)] dry_run: bool,
    #[server(default)] columns: Vec<Pair>,
    #[server(default)] domains: Vec<Pair>,
    date_order: Option<String>,
    timezone: Option<String>,
) -> Result<Done, Failure> {
    let (caller, mut columns) = (caller(), columns);
    // A field that had no column stays open for one that a JSON file has only further down, such as a password.
    let shown = caller.hopline.import(&caller.actor, id).await?.options.columns;
    columns.retain(|pair| !pair.value.is_empty() || shown.contains_key(&pair.key));
    let [columns, domains] =
        [columns, domains].map(|pairs| pairs.into_iter().map(|Pair { key, value }| (key, value)).collect());
    let [date_order, timezone] = [date_order, timezone].map(|text| text.filter(|text| !text.is_empty()));
    Ok(Done::go(
        caller
            .run_import(ImportSource::Kept(id), ImportOptions { dry_run, columns, domains, date_order, timezone })
            .await?,
    ))
}

#[server(prefix = "/app/do", endpoint = "remove-import")]
async fn remove_import(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.remove_import(&actor, id).await?;
    Ok(Done::go(IMPORTS).saying("The import is removed. Links that it brought in stay."))
}
