use axum::{
    body::Body,
    extract::Path,
    http::{HeaderValue, header},
    response::IntoResponse,
};
use hopline_domain::Problem;
use leptos::prelude::*;

use super::{
    build::Viewing,
    dashboard::{Dashboard, Source},
};
use crate::web::{Caller, PageResult};

pub async fn analytics_page(caller: Caller) -> PageResult {
    let source = Source::Workspace(caller.actor.member()?.workspace_id);
    dashboard(caller, source).await
}

pub async fn shared_page(caller: Caller, Path(token): Path<String>) -> PageResult {
    let mut page = dashboard(caller, Source::Shared(token)).await?;
    page.headers_mut().insert("x-robots-tag", HeaderValue::from_static("noindex"));
    Ok(page)
}

async fn dashboard(caller: Caller, source: Source) -> PageResult {
    let query = caller.uri.query().unwrap_or_default().to_owned();
    let viewing = source.viewing(caller.clone(), &query).await?;
    let board = viewing.board(None).await?.unwrap_or_default();
    caller.page(&viewing.title(), || view! { <Dashboard source query board /> })
}

impl Source {
    pub(super) async fn viewing(&self, caller: Caller, query: &str) -> Result<Viewing, Problem> {
        match self {
            Self::Shared(token) => Viewing::new(caller, Some(token), query).await,
            Self::Workspace(id) => {
                caller.check_workspace(*id)?;
                Viewing::new(caller, None, query).await
            }
        }
    }
}

pub async fn figures_csv(caller: Caller) -> PageResult {
    let Viewing { reader, params, now, .. } =
        Viewing::new(caller.clone(), None, caller.uri.query().unwrap_or_default()).await?;
    download("figures", caller.hopline.stats_csv(&reader, &params.question(&now)?.query).await?.into())
}

pub async fn clicks_csv(caller: Caller) -> PageResult {
    let Viewing { params, now, .. } =
        Viewing::new(caller.clone(), None, caller.uri.query().unwrap_or_default()).await?;
    download(
        "clicks",
        Body::from_stream(caller.hopline.clicks_csv(&caller.actor, &params.question(&now)?.query).await?),
    )
}

fn download(name: &str, body: Body) -> PageResult {
    let disposition = format!("attachment; filename=\"hopline-{name}.csv\"");
    Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, &disposition)], body)
        .into_response())
}
