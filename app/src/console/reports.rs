use axum::extract::Query;
use hopline_service::console::{AnyLink, REPORT_REASONS, Report};
use leptos::{prelude::*, server_fn::ServerFn};

use super::links;
use crate::{
    failure::Failure,
    ui::{Act, Field, Form, Panel, Section, Select, TextArea, named},
    web::{Caller, Done, PageResult, caller},
};

#[derive(serde::Deserialize)]
pub struct Params {
    link: Option<String>,
}

pub async fn report_page(caller: Caller, Query(Params { link }): Query<Params>) -> PageResult {
    caller.page("Report a link", || {
        view! {
            <Panel title="Report a link" lead="An admin of this instance will look at it.">
                <Form action=ReportLink::PATH>
                    <Field name="short_url" label="Short link" kind="url" value=link required=true />
                    <Select name="reason" label="What is wrong" options=named(&REPORT_REASONS) />
                    <TextArea name="details" label="Details" value=None hint="Optional. Add an address if you want an answer." />
                    <button class="button primary">"Send the report"</button>
                </Form>
            </Panel>
        }
    })
}

pub async fn reports_page(caller: Caller) -> PageResult {
    let queue = caller.hopline.reported_links(&caller.actor).await?;
    let lead = if queue.is_empty() {
        "Nothing waits. Visitors report links at /app/report."
    } else {
        "The most reported come first. Reports alone block nothing."
    };
    caller.console_page("Reports", || view! { <Section title="To review" lead><ul class="entries">{queue.into_iter().map(row).collect_view()}</ul></Section> })
}

fn row((any, reports): (AnyLink, Vec<Report>)) -> AnyView {
    let note = |Report { at, reason, details }| view! { <p class="report"><b>{reason}</b> {format!(", {}. ", caller().when(at))} {details}</p> };
    let with = vec![("id", any.link.id.to_string())];
    links::row(
        any,
        reports.into_iter().map(note).collect_view().into_any(),
        view! { <Act action=DismissReports::PATH with>"Dismiss"</Act> }.into_any(),
    )
}

#[server(prefix = "/app/do", endpoint = "report-link")]
async fn report_link(short_url: String, reason: String, #[server(default)] details: String) -> Result<Done, Failure> {
    let Caller { hopline, browser, .. } = caller();
    hopline.report_link(&browser.visitor, &short_url, &reason, &details).await?;
    Ok(Done::go("/app/report").saying("Thank you. Your report has arrived."))
}

#[server(prefix = "/app/do", endpoint = "dismiss-reports")]
async fn dismiss_reports(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.dismiss_reports(&actor, id).await?;
    Ok(Done::stay().saying("The reports are dismissed."))
}
