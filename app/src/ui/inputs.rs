//! Parts of forms that pages and islands both draw.

use leptos::prelude::*;

pub fn hidden(fields: Vec<(String, String)>) -> AnyView {
    fields
        .into_iter()
        .map(|(name, value)| view! { <input type="hidden" name=name value=value /> })
        .collect_view()
        .into_any()
}

/// The options of a `<select>`, from values and their labels.
pub fn choices(options: Vec<(String, String)>, chosen: Option<&str>) -> AnyView {
    let option = |(value, label): (String, String)| {
        let selected = chosen == Some(&value);
        view! { <option value=value selected=selected>{label}</option> }
    };
    options.into_iter().map(option).collect_view().into_any()
}

pub fn options(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(value, label)| (value.to_string(), label.to_string())).collect()
}

/// Options that are their own labels.
#[cfg(feature = "ssr")]
pub fn named(values: &[impl ToString]) -> Vec<(String, String)> {
    values.iter().map(|value| (value.to_string(), value.to_string())).collect()
}

/// A button that first says what it would do. Its children are the button that does it.
#[component]
pub fn Confirm(label: &'static str, #[prop(into)] warning: String, children: Children) -> impl IntoView {
    let (children, open) = cfg_select! {
        feature = "ssr" => super::current_form::noting(children),
        _ => (children(), false),
    };
    view! {
        <details class="menu confirm" open=open>
            <summary class="button small danger">{label}</summary>
            <div class="card"><p>{warning}</p> {children}</div>
        </details>
    }
}

/// Blank is `None`.
#[cfg(feature = "ssr")]
pub fn parse_number<T: std::str::FromStr>(field: &str, text: &str) -> Result<Option<T>, hopline_domain::Problem> {
    let invalid = |_| hopline_domain::Problem::invalid(field, "Enter a whole number that is in range.");
    (!text.trim().is_empty()).then(|| text.trim().parse().map_err(invalid)).transpose()
}
