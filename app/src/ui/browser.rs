//! What islands ask of the browser.

use std::time::Duration;

use futures_util::future::abortable;
use leptos::{prelude::*, task::spawn_local};

/// Doubles after each timeout, so that a slow answer arrives in the end.
const FIRST_TIMEOUT: Duration = Duration::from_secs(8);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(64);

/// Runs `step` again and again while the tab is visible, and never twice at once. A step that hangs is dropped, which
/// aborts its request. The result is true from then until a step finishes.
pub fn poll<F: Future<Output = ()> + 'static>(pause: Duration, step: impl Fn() -> F + Copy + 'static) -> Memo<bool> {
    let timeout = RwSignal::new(FIRST_TIMEOUT);
    Effect::new(move || {
        let is_running = StoredValue::new(false);
        let tick = move || {
            if !document().hidden() && !is_running.get_value() {
                is_running.set_value(true);
                spawn_local(async move {
                    let ((running, handle), allowed) = (abortable(step()), timeout.get_untracked());
                    set_timeout(move || handle.abort(), allowed);
                    timeout.set(running.await.map_or(LONGEST_TIMEOUT.min(allowed * 2), |()| FIRST_TIMEOUT));
                    is_running.set_value(false);
                });
            }
        };
        set_interval(tick, pause);
    });
    Memo::new(move |_| timeout.get() > FIRST_TIMEOUT)
}

/// False on the server and until the wasm runs, for controls that need it.
pub fn use_hydrated() -> ReadSignal<bool> {
    let (is_hydrated, set_hydrated) = signal(false);
    Effect::new(move || set_hydrated.set(true));
    is_hydrated
}
