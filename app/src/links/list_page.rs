use hopline_domain::{ProblemCode, accounts::Permission, links::LinkQuery, text::without_blanks};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{
    ActOnLinks,
    list::{LinkList, Refused, find},
};
use crate::{
    ui::icons,
    web::{Caller, PageResult, Submission, hidden_fields},
};

pub async fn list_page(caller: Caller) -> PageResult {
    let query: LinkQuery = serde_html_form::from_str(&without_blanks(caller.uri.query().unwrap_or_default()))
        .map_err(|_| ProblemCode::InvalidRequest.because("This address does not describe a list of links."))?;
    let found = find(&caller, &query).await.map_err(|failure| failure.0)?;
    let tags = caller.hopline.tags(&caller.actor).await?;
    let actions = caller.actor.may(Permission::EditLinks).then(|| hidden_fields(&caller, ActOnLinks::PATH));
    let refused = |sent: &Submission| {
        let codes = sent.all_typed("codes[]");
        // The bar of actions shows only while a row is ticked.
        let problem = sent.place_problem(|_| found.has_any(&codes));
        Refused { codes, tags: sent.typed("tags"), problem }
    };
    let refused = caller.submission.as_ref().filter(|sent| sent.is_refused()).map(refused).unwrap_or_default();
    let workspace_id = caller.actor.member()?.workspace_id;
    let has_campaigns = query == LinkQuery::default() && caller.hopline.has_campaign_links(&caller.actor).await?;
    let may_create = caller.actor.may(Permission::CreateLinks);
    caller.page("Links", || {
        view! {
            <div class="page-head">
                <h1>"Links"</h1>
                {may_create.then(|| view! {
                    <a class="button primary" href="/app/new">{icons::PLUS.view()} "New link"</a>
                })}
            </div>
            {has_campaigns.then(|| view! {
                <p class="note notice">"Recipients' links are under " <a href="/app/campaigns">"Campaigns"</a> ", and a search finds them too."</p>
            })}
            <LinkList query found tags actions refused workspace_id />
        }
    })
}
