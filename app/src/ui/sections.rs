//! The cards and lists of pages that manage things.

use hopline_domain::campaigns::RowError;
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

pub fn row_errors(errors: Vec<RowError>) -> AnyView {
    let error = |RowError { row, reason }| view! { <tr><th scope="row">{row}</th><td class="wide">{reason}</td></tr> };
    view! {
        <div class="table" tabindex="0"><table>
            <thead><tr><th>"Row"</th><th>"Why"</th></tr></thead>
            <tbody>{errors.into_iter().map(error).collect_view()}</tbody>
        </table></div>
    }
    .into_any()
}
