use axum::{extract::Path, http::HeaderValue};
use hopline_domain::{Problem, stats::StatsQuery};
use leptos::prelude::*;

use super::{
    build::Viewing,
    dashboard::{Dashboard, Source},
    params::ALL_TIME,
};
use crate::web::{Caller, PageResult, download};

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
    let (title, dashboard) = prepared(&caller, source).await?;
    caller.page(&title, dashboard)
}

/// For the campaign's own page.
pub async fn campaign_dashboard(caller: &Caller, name: &str) -> Result<impl FnOnce() -> AnyView + use<>, Problem> {
    Ok(prepared(caller, Source::Campaign(caller.actor.member()?.workspace_id, name.to_owned())).await?.1)
}

/// The title, and what draws the dashboard.
async fn prepared(caller: &Caller, source: Source) -> Result<(String, impl FnOnce() -> AnyView + use<>), Problem> {
    let query = caller.uri.query().unwrap_or_default().to_owned();
    let viewing = source.viewing(caller.clone(), &query).await?;
    let board = viewing.board(None).await?.unwrap_or_default();
    Ok((viewing.title(), || view! { <Dashboard source query board /> }.into_any()))
}

impl Source {
    pub(super) async fn viewing(&self, caller: Caller, query: &str) -> Result<Viewing, Problem> {
        match self {
            Self::Shared(token) => Viewing::new(caller, Some(token), query).await,
            Self::Campaign(id, name) => {
                caller.check_workspace(*id)?;
                let mut viewing = Viewing::new(caller, None, query).await?;
                viewing.params.period.get_or_insert_with(|| ALL_TIME.to_owned());
                (viewing.params.campaign, viewing.is_campaigns_page) = (Some(name.clone()), true);
                Ok(viewing)
            }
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
    Ok(download(caller.hopline.stats_csv(&reader, &params.question(&now)?.query).await?))
}

pub async fn clicks_csv(caller: Caller) -> PageResult {
    let Viewing { params, now, .. } =
        Viewing::new(caller.clone(), None, caller.uri.query().unwrap_or_default()).await?;
    // Unless told, a list of clicks includes bots and the page does not.
    let query = StatsQuery { bots: Some(params.bots.unwrap_or_default()), ..params.question(&now)?.query };
    Ok(download(caller.hopline.clicks_csv(&caller.actor, &query).await?))
}
