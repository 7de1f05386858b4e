//! Line icons on a 24-unit grid.

use leptos::prelude::*;

#[derive(Clone, Copy)]
pub struct Icon(&'static str);

pub const ARROW: Icon = Icon("M6 4v7a4 4 0 0 0 4 4h9m-4-4 4 4-4 4");
pub const CHECK: Icon = Icon("m5 13 4.5 4.5L19 7");
pub const CLICKS: Icon = Icon("M6 19v-6m6 6V5m6 14v-9");
pub const COPY: Icon = Icon(
    "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM5 15a2 2 0 0 1-1-2V6a2 2 0 0 1 2-2h7a2 2 0 0 1 2 1",
);
pub const DOWNLOAD: Icon = Icon("M12 4v11m-4-4 4 4 4-4M5 20h14");
pub const HOP: Icon = Icon("M4 18c0-14 15-14 15-1m-3.5-3L19 17.5l3-3.8");

impl Icon {
    pub fn view(self) -> impl IntoView {
        view! {
            <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
                <path d=self.0 />
            </svg>
        }
    }
}
