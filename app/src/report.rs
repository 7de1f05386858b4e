//! The public form for reporting a harmful link.

use axum::extract::Query;
use hopline_service::console::REPORT_REASONS;
use leptos::{prelude::*, server_fn::ServerFn};

use crate::{
    failure::Failure,
    ui::{Field, Form, Panel, Select, TextArea, named},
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

#[server(prefix = "/app/do", endpoint = "report-link")]
async fn report_link(short_url: String, reason: String, #[server(default)] details: String) -> Result<Done, Failure> {
    let Caller { hopline, browser, .. } = caller();
    hopline.report_link(&browser.visitor, &short_url, &reason, &details).await?;
    Ok(Done::go("/app/report").saying("Thank you. Your report has arrived."))
}
