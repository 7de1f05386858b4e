//! The cards and lists of pages that manage things.

use leptos::prelude::*;

#[component]
pub fn Section(title: &'static str, #[prop(into)] lead: String, children: Children) -> impl IntoView {
    view! {
        <section class="card section">
            <header><h2>{title}</h2> <p class="note">{lead}</p></header>
            {children()}
        </section>
    }
}

/// One line of a list of things that can be changed or ended.
#[component]
pub fn Entry(name: String, detail: String, children: Children) -> impl IntoView {
    view! { <li><div><b>{name}</b> <p class="note">{detail}</p></div> {children()}</li> }
}
