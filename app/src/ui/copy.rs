use std::time::Duration;

use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{HtmlDocument, HtmlTextAreaElement};

use super::{browser::use_hydrated, icons};

/// Keeps its place but stays invisible until it works, so that nothing jumps.
#[component]
pub fn CopyButton(text: String, #[prop(optional)] labelled: bool) -> impl IntoView {
    let is_hydrated = use_hydrated();
    let (is_copied, set_copied) = signal(None);
    let name = format!("Copy {text}");
    let copy = move |_| {
        let text = text.clone();
        spawn_local(async move {
            let is_copied = write_clipboard(&text).await;
            set_copied.try_set(Some(is_copied));
            set_timeout(
                move || _ = set_copied.try_set(None),
                Duration::from_millis(if is_copied { 1600 } else { 5000 }),
            );
        });
    };
    let said = move || is_copied.get().map(|is_copied| if is_copied { "Copied" } else { "Not copied" });
    let refusal = || view! { <span class="toast bad" role="alert">"The browser refused to copy. Select the text and copy it yourself."</span> };
    view! {
        <button
            type="button"
            class=if labelled { "button primary copy" } else { "icon-button copy" }
            class:waiting=move || !is_hydrated.get()
            aria-label=move || said().map_or_else(|| name.clone(), str::to_owned)
            on:click=copy
        >
            {move || if is_copied.get() == Some(true) { icons::CHECK } else { icons::COPY }.view()}
            {labelled.then_some(move || said().unwrap_or("Copy"))}
        </button>
        {move || (is_copied.get() == Some(false)).then(refusal)}
    }
}

/// A copy button on a page that is otherwise static.
#[island]
pub fn Copy(text: String) -> impl IntoView {
    view! { <CopyButton text labelled=true /> }
}

async fn write_clipboard(text: &str) -> bool {
    if window().is_secure_context() {
        return window().navigator().clipboard().write_text(text).await.is_ok();
    }
    copy_selection(text).unwrap_or(false)
}

/// Plain HTTP has no clipboard API, only the command that copies a selection.
fn copy_selection(text: &str) -> Result<bool, JsValue> {
    let area: HtmlTextAreaElement = document().create_element("textarea")?.unchecked_into();
    area.set_class_name("visually-hidden");
    area.set_value(text);
    document().body().ok_or(JsValue::NULL)?.append_child(&area)?;
    area.select();
    let is_copied = document().unchecked_into::<HtmlDocument>().exec_command("copy");
    area.remove();
    is_copied
}
