use hopline_service::console::{AnyLink, Report};
use leptos::{prelude::*, server_fn::ServerFn};

use super::links;
use crate::{
    failure::Failure,
    ui::{Act, Section},
    web::{Caller, Done, PageResult, caller},
};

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

#[server(prefix = "/app/do", endpoint = "dismiss-reports")]
async fn dismiss_reports(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.dismiss_reports(&actor, id).await?;
    Ok(Done::stay().saying("The reports are dismissed."))
}
