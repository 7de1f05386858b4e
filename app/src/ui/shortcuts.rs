//! What hydration adds to every page: keys, pasting, closing menus, and telling the server the time zone.

use hopline_domain::links::code::as_segment;
use leptos::{ev, html::Dialog, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlDocument, HtmlElement, js_sys};

pub const ZONE_COOKIE: &str = "hopline_zone";

const KEYS: [(&str, &str); 5] = [
    ("c", "Create a link"),
    ("/", "Search links"),
    ("Ctrl V", "Start a link from a copied URL, on the list"),
    ("Esc", "Close a menu, or leave a field"),
    ("?", "Show these keys"),
];

#[island]
pub fn Shortcuts(may_create: bool) -> impl IntoView {
    let help = NodeRef::<Dialog>::new();
    Effect::new(move || {
        tell_zone();
        window_event_listener(ev::keydown, move |event| {
            if event.key() == "Escape" {
                return close_one_layer(&event);
            }
            if is_typing(&event) || event.ctrl_key() || event.meta_key() || event.alt_key() {
                return;
            }
            match event.key().as_str() {
                "c" if may_create => go("/app/new"),
                "/" => match find("input[type=search]") {
                    Some(search) => _ = search.focus(),
                    None if find("nav.tabs").is_some() => go("/app/links#search"),
                    None => return,
                },
                "?" => _ = help.get_untracked().map(|dialog| dialog.show_modal()),
                _ => return,
            }
            event.prevent_default();
        });
        window_event_listener(ev::paste, move |event| {
            let text = event.clipboard_data().and_then(|data| data.get_data("text").ok()).unwrap_or_default();
            let is_url = (text.contains('.') || text.contains("://")) && !text.trim().contains(char::is_whitespace);
            if may_create && is_url && !is_typing(&event) && find(".link-list").is_some() {
                go(&format!("/app/new?url={}", as_segment(text.trim())));
            }
        });
        window_event_listener(ev::click, |event| {
            if let Some(menu) = find("details.menu[open]").filter(|menu| !menu.contains(target(&event).as_deref())) {
                let _ = menu.remove_attribute("open");
            }
        });
    });
    view! {
        <dialog node_ref=help class="card keys" aria-labelledby="keys-title">
            <h2 id="keys-title">"Keyboard shortcuts"</h2>
            <dl>{KEYS.map(|(key, meaning)| view! { <dt><kbd>{key}</kbd></dt> <dd>{meaning}</dd> })}</dl>
            <form method="dialog"><button class="button">"Close"</button></form>
        </dialog>
    }
}

fn tell_zone() {
    let options = js_sys::Intl::DateTimeFormat::default().resolved_options();
    if let Some(zone) = js_sys::Reflect::get(&options, &"timeZone".into()).ok().and_then(|zone| zone.as_string()) {
        let cookie = format!("{ZONE_COOKIE}={}; Path=/; Max-Age=31536000; SameSite=Lax", as_segment(&zone));
        let _ = document().unchecked_into::<HtmlDocument>().set_cookie(&cookie);
    }
}

/// A dialog closes by itself, so with one open nothing else does.
fn close_one_layer(event: &Event) {
    if find("dialog[open]").is_some() {
        return;
    }
    if let Some(menu) = find("details.menu[open]") {
        let _ = menu.remove_attribute("open");
    } else if let Some(field) = target(event).filter(|_| is_typing(event)) {
        let _ = field.unchecked_into::<HtmlElement>().blur();
    } else if let Some(clear) = find("[data-escape]") {
        clear.click();
    }
}

fn is_typing(event: &Event) -> bool {
    target(event).is_some_and(|element| element.matches("input:not([type=checkbox]), select, textarea") == Ok(true))
}

fn target(event: &Event) -> Option<Element> {
    event.target()?.dyn_into().ok()
}

fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

fn go(path: &str) {
    let _ = window().location().set_href(path);
}
