//! What islands ask of the browser.

use std::time::Duration;

use leptos::{prelude::*, task::spawn_local};

/// Runs `step` again and again while the tab is visible, and never twice at once.
pub fn poll<F: Future<Output = ()> + 'static>(pause: Duration, step: impl Fn() -> F + Copy + 'static) {
    Effect::new(move || {
        let is_running = StoredValue::new(false);
        let tick = move || {
            if !document().hidden() && !is_running.get_value() {
                is_running.set_value(true);
                spawn_local(async move {
                    step().await;
                    is_running.set_value(false);
                });
            }
        };
        set_interval(tick, pause);
    });
}

/// False on the server and until the wasm runs, for controls that need it.
pub fn use_hydrated() -> ReadSignal<bool> {
    let (is_hydrated, set_hydrated) = signal(false);
    Effect::new(move || set_hydrated.set(true));
    is_hydrated
}
