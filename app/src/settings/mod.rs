//! The settings of a workspace and of an account.

mod account;

mod domains;

mod keys;
mod members;
mod own_addresses;
mod security;
mod shared;
mod tags;
mod webhooks;
mod workspace;

pub use account::account_page;

pub use domains::{domain_page, domains_page};
use hopline_domain::accounts::Permission;

pub use keys::keys_page;
use leptos::prelude::*;
pub use members::members_page;
pub use security::two_factor_page;
pub use shared::shared_page;
pub use tags::tags_page;
pub use webhooks::{webhook_page, webhooks_page};
pub use workspace::{SwitchWorkspace, lead_to_a_workspace, new_workspace_page, workspace_page};

use crate::{
    ui::{Entry, Section, SideTabs, options},
    web::{Caller, PageResult},
};

impl Caller {
    pub(crate) fn settings_page<V: IntoView + 'static>(&self, title: &str, content: impl FnOnce() -> V) -> PageResult {
        let in_workspace = self.actor.member().is_ok();
        let pages = [
            ("Workspace", "/app/settings/workspace", in_workspace),
            ("Members", "/app/settings/members", in_workspace),
            ("Domains", "/app/settings/domains", in_workspace),
            ("Tags", "/app/settings/tags", in_workspace),
            ("Shared pages", "/app/settings/shared", self.actor.may(Permission::EditLinks)),
            ("API keys", "/app/settings/keys", in_workspace),
            ("Webhooks", "/app/settings/webhooks", self.actor.may(Permission::ManageWorkspace)),
            ("Import and export", "/app/settings/imports", in_workspace),
            ("Account", "/app/settings/account", true),
            ("Admin", "/app/admin", self.actor.admin().is_ok()),
        ];
        let tabs = pages.into_iter().filter(|(.., is_shown)| *is_shown).map(|(label, path, _)| (label, path)).collect();
        self.page(title, || {
            let (title, content) = (title.to_owned(), content().into_any());
            view! { <SideTabs name="Settings" tabs title>{content}</SideTabs> }
        })
    }
}
