//! What the admin sees of the running instance: its processes, its backlog and its jobs.

use hopline_domain::format::{counted, grouped, span};
use hopline_service::operations::{JobStatus, ProcessStatus};
use leptos::{prelude::*, server_fn::ServerFn};

use super::services::Services;
use crate::{
    failure::Failure,
    ui::{Act, Entry, Section},
    web::{Caller, Done, PageResult, caller},
};

pub async fn jobs_page(caller: Caller) -> PageResult {
    let (hopline, actor) = (&caller.hopline, &caller.actor);
    let (processes, backlog, jobs) =
        (hopline.processes(actor).await?, hopline.backlog(actor).await?, hopline.jobs(actor).await?);
    let has_worker = processes.iter().any(|process| process.is_running && process.role != "Node");
    let state = hopline.readiness().await;
    let troubles = [
        (!has_worker, "No worker is running, so jobs wait. Start one with “hopline worker”."),
        (state.redis == Some(false), "Redis is not answering. Everything works from the database until it does."),
        (state.replica == Some(false), "The read replica is away or behind, so reports use the primary."),
    ];
    let trouble =
        |(is_so, text): (bool, &'static str)| is_so.then(|| view! { <p class="banner bad" role="alert">{text}</p> });
    let waiting = |(what, count): (&'static str, i64)| view! { <li><div>{what}</div> <b>{grouped(count)}</b></li> };
    let services = Services::load(&caller).await?;
    caller.console_page("Jobs", || {
        view! {
            {troubles.map(trouble)}
            <Section title="Processes" lead="Each reports every ten seconds.">
                <ul class="entries">{processes.into_iter().map(process).collect_view()}</ul>
            </Section>
            {services.certificates_and_mail()}
            <Section title="Backlog" lead="Workers take these in small steps.">
                <ul class="entries">{backlog.into_iter().map(waiting).collect_view()}</ul>
            </Section>
            <Section title="Scheduled jobs" lead="Each runs on one worker at a time.">
                <ul class="entries">{jobs.into_iter().map(job).collect_view()}</ul>
            </Section>
        }
    })
}

fn process(
    ProcessStatus { role, label, seen_at, is_running, journal_bytes, dropped_clicks }: ProcessStatus,
) -> AnyView {
    let waiting =
        (role != "Worker").then(|| format!(" · {} KB of clicks waiting", grouped((journal_bytes + 999) / 1000)));
    let detail = format!("{label} · seen {}{}", caller().when(seen_at), waiting.unwrap_or_default());
    view! {
        <Entry name=role detail>
            {(dropped_clicks > 0).then(|| view! { <b class="chip bad">{format!("{} dropped", counted(dropped_clicks, "click"))}</b> })}
            <b class="chip" class:bad=!is_running>{if is_running { "Running" } else { "Gone" }}</b>
        </Entry>
    }
    .into_any()
}

fn job(JobStatus { job, is_running, due_at, finished, failed }: JobStatus) -> AnyView {
    let caller = caller();
    let last = finished.map_or("not run yet".to_owned(), |(at, count)| {
        format!("last ran {}, on {}", caller.when(at), counted(count, "item"))
    });
    let next = match due_at {
        _ if is_running => "running".to_owned(),
        at if at <= caller.hopline.clock.now() => "due now".to_owned(),
        at => format!("next {}", caller.when(at)),
    };
    let is_failing = failed.as_ref().map(|(at, _)| *at) > finished.map(|(at, _)| at);
    view! {
        <li>
            <div>
                <b>{job.title()}</b>
                <p class="note">{format!("Every {} · {last} · {next}", span(job.pause() / 1000).trim_start_matches("1 "))}</p>
                {failed.map(|(at, cause)| view! {
                    <p class=if is_failing { "bad" } else { "note" }>{format!("Failed {}: {cause}", caller.when(at))}</p>
                })}
            </div>
            <Act action=RunJob::PATH with=vec![("name", <&str>::from(job).to_owned())]>"Run now"</Act>
        </li>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "run-job")]
async fn run_job(name: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.run_job_soon(&actor, &name).await?;
    Ok(Done::stay().saying("A worker will take it within seconds."))
}
