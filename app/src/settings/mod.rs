//! The settings of a workspace, an account and the instance.

mod account;
mod admin;
mod domains;
mod jobs;
mod keys;
mod members;
mod shared;
mod tags;
mod webhooks;
mod workspace;

pub use account::account_page;
pub use admin::admin_page;
pub use domains::{domain_page, domains_page};
use hopline_domain::accounts::Permission;
pub use jobs::jobs_page;
pub use keys::keys_page;
use leptos::prelude::*;
pub use members::members_page;
pub use shared::shared_page;
pub use tags::tags_page;
pub use webhooks::{webhook_page, webhooks_page};
pub use workspace::{SwitchWorkspace, new_workspace_page, workspace_page};

use crate::{
    ui::{Entry, Section, options, tab},
    web::{Caller, PageResult},
};

impl Caller {
    fn settings_page<V: IntoView + 'static>(&self, title: &str, content: impl FnOnce() -> V) -> PageResult {
        let in_workspace = self.actor.member().is_ok();
        let pages = [
            ("Workspace", "/app/settings/workspace", in_workspace),
            ("Members", "/app/settings/members", in_workspace),
            ("Domains", "/app/settings/domains", in_workspace),
            ("Tags", "/app/settings/tags", in_workspace),
            ("Shared pages", "/app/settings/shared", self.actor.may(Permission::EditLinks)),
            ("API keys", "/app/settings/keys", in_workspace),
            ("Webhooks", "/app/settings/webhooks", self.actor.may(Permission::ManageWorkspace)),
            ("Account", "/app/settings/account", true),
            ("Admin", "/app/settings/admin", self.actor.admin().is_ok()),
            ("Jobs", "/app/settings/jobs", self.actor.admin().is_ok()),
        ];
        self.page(title, || {
            let tabs =
                pages.into_iter().filter(|(.., is_shown)| *is_shown).map(|(label, path, _)| tab(label, path, &[path]));
            view! {
                <div class="settings">
                    <nav aria-label="Settings">{tabs.collect_view()}</nav>
                    <div><h1>{title.to_owned()}</h1> {content()}</div>
                </div>
            }
        })
    }
}
