use std::time::Duration;

use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{HtmlDocument, HtmlTextAreaElement};

use super::{browser::use_hydrated, icons};

/// Keeps its place but stays invisible until it works, so that nothing jumps.
#[component]
pub fn CopyButton(text: String, #[prop(optional)] labelled: bool) -> impl IntoView {
    let is_hydrated = use_hydrated();
    let (is_copied, set_copied) = signal(false);
    let name = format!("Copy {text}");
    let copy = move |_| {
        if write_clipboard(&text).is_ok() {
            set_copied.set(true);
            set_timeout(move || _ = set_copied.try_set(false), Duration::from_millis(1600));
        }
    };
    view! {
        <button
            type="button"
            class=if labelled { "button primary copy" } else { "icon-button copy" }
            class:waiting=move || !is_hydrated.get()
            aria-label=move || if is_copied.get() { "Copied".to_owned() } else { name.clone() }
            on:click=copy
        >
            {move || if is_copied.get() { icons::CHECK } else { icons::COPY }.view()}
            {labelled.then_some(move || if is_copied.get() { "Copied" } else { "Copy" })}
        </button>
    }
}

/// A copy button on a page that is otherwise static.
#[island]
pub fn Copy(text: String) -> impl IntoView {
    view! { <CopyButton text labelled=true /> }
}

fn write_clipboard(text: &str) -> Result<(), JsValue> {
    if window().is_secure_context() {
        let _ = window().navigator().clipboard().write_text(text);
        return Ok(());
    }
    // Plain HTTP has no clipboard API, only the command that copies a selection.
    let area: HtmlTextAreaElement = document().create_element("textarea")?.unchecked_into();
    area.set_class_name("visually-hidden");
    area.set_value(text);
    document().body().ok_or(JsValue::NULL)?.append_child(&area)?;
    area.select();
    let is_copied = document().unchecked_into::<HtmlDocument>().exec_command("copy");
    area.remove();
    if is_copied? { Ok(()) } else { Err(JsValue::NULL) }
}
