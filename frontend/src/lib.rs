//! The wasm entry. Each island of the app exports its own function, which the page then calls.
#![cfg(target_arch = "wasm32")]

use hopline_app as _;

#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    leptos::mount::hydrate_islands();
}
