//! Line icons on a 24-unit grid.

// The islands draw only some of them.
#![cfg_attr(not(feature = "ssr"), allow(dead_code))]

use leptos::prelude::*;

#[derive(Clone, Copy)]
pub struct Icon(&'static str);

pub const ARROW: Icon = Icon("M6 4v7a4 4 0 0 0 4 4h9m-4-4 4 4-4 4");
pub const CHECK: Icon = Icon("m5 13 4.5 4.5L19 7");
pub const CLICKS: Icon = Icon("M6 19v-6m6 6V5m6 14v-9");
pub const CLOSE: Icon = Icon("m7 7 10 10M17 7 7 17");
pub const COPY: Icon = Icon(
    "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM5 15a2 2 0 0 1-1-2V6a2 2 0 0 1 2-2h7a2 2 0 0 1 2 1",
);
pub const DOWNLOAD: Icon = Icon("M12 4v11m-4-4 4 4 4-4M5 20h14");
pub const HOP: Icon = Icon("M4 18c0-14 15-14 15-1m-3.5-3L19 17.5l3-3.8");

pub const DOWN: Icon = Icon("m7 10 5 5 5-5");
pub const LINK: Icon = Icon("M10 14l4-4M11 7l1.5-1.5a4.2 4.2 0 0 1 6 6L17 13M13 17l-1.5 1.5a4.2 4.2 0 0 1-6-6L7 11");
pub const OPEN: Icon = Icon("M14 5h5v5m0-5-8 8M10 6H7a2 2 0 0 0-2 2v9a2 2 0 0 0 2 2h9a2 2 0 0 0 2-2v-3");
pub const PLUS: Icon = Icon("M12 5v14M5 12h14");
pub const SEARCH: Icon = Icon("M17 11a6 6 0 1 1-12 0 6 6 0 0 1 12 0zm-1.5 4.5L20 20");

impl Icon {
    pub fn view(self) -> impl IntoView {
        view! {
            <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
                <path d=self.0 />
            </svg>
        }
    }
}
