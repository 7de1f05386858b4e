use hopline_service::console::AuditEntry;
use leptos::prelude::*;

use super::Searchable;
use crate::web::{Caller, PageResult};

pub async fn log_page(caller: Caller) -> PageResult {
    let entries = caller.hopline.audit_log(&caller.actor, &caller.params()?).await?;
    let row = |AuditEntry { id, at, actor, action }| {
        let time = caller.local_time(jiff::Timestamp::from_millisecond(at).ok()).unwrap_or_default().replace('T', " ");
        (id, view! { <li><div><p>{action}</p> <p class="note">{actor} " · " {time}</p></div></li> }.into_any())
    };
    caller.console_page(
        "Audit log",
        || view! { <Searchable label="Search the log" rows=entries.into_iter().map(row).collect() /> },
    )
}
