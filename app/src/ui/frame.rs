//! What surrounds every page's content.

use leptos::prelude::*;

use super::icons;
use crate::web::Notice;

#[component]
pub fn Frame(children: Children) -> impl IntoView {
    view! {
        <header class="top">
            <a class="brand" href="/">{icons::HOP.view()} "Hopline"</a>
        </header>
        <main id="content">{children()}</main>
    }
}

#[component]
pub fn Toast(notice: Option<Notice>, problem: Option<String>) -> impl IntoView {
    match problem {
        Some(problem) => view! { <p class="toast bad" role="alert">{problem}</p> }.into_any(),
        None => notice.map(|notice| view! { <p class="toast" role="status">{notice.text}</p> }).into_any(),
    }
}
