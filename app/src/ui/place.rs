//! Keeping a person's place: their scroll position and their typing when a form is sent, and a history that is safe
//! to go back in.

use leptos::{ev, prelude::*};
use wasm_bindgen::JsValue;
use web_sys::{Element, Event, Storage};

const LOSS: &str = "What you typed elsewhere on this page is not saved yet. Go on without it?";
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
        window_event_listener(ev::input, |event| _ = mark_typing(&event));
        window_event_listener(ev::submit, |event| {
            if !event.default_prevented()
                && would_lose_typing(&event)
                && window().confirm_with_message(LOSS) == Ok(false)
            {
                event.prevent_default();
            }
            save_scroll();
        });
        // A page that the browser kept whole may show what has since changed.
        window_event_listener(ev::pageshow, |event| {
            if event.persisted() {
                let _ = window().location().reload();
            }
        });
    });
}

/// Any input changes its form, but what a password manager fills in by itself is no typing.
fn mark_typing(event: &Event) -> Option<()> {
    let field = event_target::<Element>(event);
    field.closest("form").ok()??.set_attribute("data-changed", "").ok()?;
    field.matches("textarea, [type=text][autocomplete=off]").ok()?.then_some(())?;
    field.closest("form[method=post]:not(.inline)").ok()??.set_attribute("data-typed-in", "").ok()
}

fn would_lose_typing(event: &Event) -> bool {
    let sent = event_target::<Element>(event);
    let _ = sent.remove_attribute("data-typed-in");
    sent.matches("[method=dialog]") == Ok(false) && matches!(document().query_selector("[data-typed-in]"), Ok(Some(_)))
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
