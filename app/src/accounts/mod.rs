//! The pages by which someone gets in.

mod register;
mod reset;
mod sign_in;
mod sso;

use leptos::prelude::*;
pub use register::{join_page, setup_page, sign_up_page};
pub use reset::{forgot_page, reset_page};
use serde::Deserialize;
pub use sign_in::{SignOut, code_page, sign_in_page};
pub use sso::{back_from_provider, leave_for_provider};

use crate::ui::Field;

const NEW_PASSWORD_HINT: &str = "At least 8 characters.";

#[component]
fn OwnEmail() -> impl IntoView {
    view! {
        <Field name="email" label="E-mail address" kind="email" autocomplete="username" required=true autofocus=true />
    }
}

/// The query of a one-time link.
#[derive(Deserialize)]
pub struct Ticket {
    #[serde(default)]
    token: String,
}
