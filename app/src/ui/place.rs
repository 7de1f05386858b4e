//! Keeping a person's place: their scroll position after a form, and a history that is safe to go back in.

use leptos::{ev, prelude::*};
use wasm_bindgen::JsValue;
use web_sys::Storage;

const SCROLL_KEY: &str = "hopline_scroll";

/// `is_posted` says that this page is the answer to a form.
#[island]
pub fn Place(is_posted: bool) -> impl IntoView {
    Effect::new(move || {
        // Or Back and Reload would offer to send the form again.
        if is_posted {
            let _ = window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some("")));
        }
        restore_scroll();
        window_event_listener(ev::submit, |_| _ = save_scroll());
        // A page that the browser kept whole may show what has since changed.
        window_event_listener(ev::pageshow, |event| {
            if event.persisted() {
                let _ = window().location().reload();
            }
        });
    });
}

fn storage() -> Option<Storage> {
    window().session_storage().ok()?
}

fn save_scroll() -> Option<()> {
    let place = format!("{} {}", window().scroll_y().ok()?, window().location().pathname().ok()?);
    storage()?.set_item(SCROLL_KEY, &place).ok()
}

/// Only on the same page, and only if nothing else has taken the view.
fn restore_scroll() -> Option<()> {
    let place = storage()?.get_item(SCROLL_KEY).ok()??;
    storage()?.remove_item(SCROLL_KEY).ok()?;
    let (top, path) = place.split_once(' ')?;
    let is_free = document().query_selector("body.after-form:not(:has(main [autofocus]))").ok()?.is_some();
    if is_free && path == window().location().pathname().ok()? && window().scroll_y().ok()? == 0.0 {
        window().scroll_to_with_x_and_y(0.0, top.parse().ok()?);
    }
    Some(())
}
