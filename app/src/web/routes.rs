use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::DefaultBodyLimit,
    handler::Handler,
    middleware::{from_fn, from_fn_with_state},
    response::Redirect,
    routing::{MethodFilter, MethodRouter, get, on, post},
};
use hopline_domain::ProblemCode;
use hopline_service::{
    Hopline,
    accounts::{SESSION_DAYS, Sessions},
};
use tower_sessions::{
    Expiry, SessionManagerLayer,
    cookie::{SameSite, time::Duration},
};

use super::{Assets, Caller, PageResult, caller, cookies::SESSION_COOKIE, downloads, forms};
use crate::{accounts, campaigns, console, home, imports, links, settings, stats};

/// A little more than a file may be, so that the service is the one to refuse it, and says why.
const MAX_UPLOAD_BYTES: usize = (hopline_domain::campaigns::MAX_FILE_MEGABYTES as usize + 8) << 20;

fn pages() -> Vec<(&'static str, MethodRouter)> {
    vec![
        ("/", page(home::page)),
        ("/app", get(Redirect::to("/app/links"))),
        ("/app/", get(Redirect::to("/app/links"))),
        ("/app/sign-in", page(accounts::sign_in_page)),
        ("/app/sign-up", page(accounts::sign_up_page)),
        ("/app/setup", page(accounts::setup_page)),
        ("/app/join", page(accounts::join_page)),
        ("/app/forgot", page(accounts::forgot_page)),
        ("/app/reset", page(accounts::reset_page)),
        ("/app/code", page(accounts::code_page)),
        ("/app/sso", get(accounts::leave_for_provider)),
        ("/app/sso/back", get(accounts::back_from_provider)),
        ("/app/report", page(crate::report::report_page)),
        ("/app/links", page(links::list_page)),
        ("/app/links/{code}", page(links::link_page)),
        ("/app/links/{code}/rules", page(links::rules_page)),
        ("/app/new", page(links::new_page)),
        ("/app/delete", page(links::delete_page)),
        ("/app/qr/{code}", get(links::qr_code)),
        ("/app/campaigns", page(campaigns::list_page)),
        ("/app/campaigns/{name}", page(campaigns::results_page)),
        (
            "/app/campaigns/{name}/recipients",
            page(campaigns::recipients_page).layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES)),
        ),
        ("/app/campaigns/{name}/recipients.csv", file(campaigns::recipients_csv)),
        ("/app/campaigns/{name}/settings", page(campaigns::settings_page)),
        ("/app/sheets/{id}", page(campaigns::sheet_page)),
        ("/app/sheets/{id}/download", get(campaigns::sheet_file)),
        ("/app/analytics", page(stats::analytics_page)),
        ("/app/analytics/figures.csv", file(stats::figures_csv)),
        ("/app/analytics/clicks.csv", file(stats::clicks_csv)),
        ("/app/shared/{token}", page(stats::shared_page)),
        ("/app/settings/shared", page(settings::shared_page)),
        ("/app/settings/workspace", page(settings::workspace_page)),
        ("/app/settings/members", page(settings::members_page)),
        ("/app/settings/domains", page(settings::domains_page)),
        ("/app/settings/domains/{host}", page(settings::domain_page)),
        ("/app/settings/tags", page(settings::tags_page)),
        ("/app/settings/keys", page(settings::keys_page)),
        ("/app/settings/webhooks", page(settings::webhooks_page)),
        ("/app/settings/webhooks/{id}", page(settings::webhook_page)),
        ("/app/settings/imports", page(imports::imports_page).layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES))),
        ("/app/settings/imports/{id}", page(imports::import_page)),
        ("/app/settings/imports/{id}/rows.csv", get(imports::rows_csv)),
        ("/app/settings/export", file(imports::export)),
        ("/app/settings/account", page(settings::account_page)),
        ("/app/settings/account/two-factor", page(settings::two_factor_page)),
        ("/app/admin", page(console::overview_page)),
        ("/app/admin/reports", page(console::reports_page)),
        ("/app/admin/links", page(console::links_page)),
        ("/app/admin/accounts", page(console::accounts_page)),
        ("/app/admin/workspaces", page(console::workspaces_page)),
        ("/app/admin/workspaces/{id}", page(console::workspace_page)),
        ("/app/admin/screening", page(console::screening_page)),
        ("/app/admin/log", page(console::log_page)),
        ("/app/admin/jobs", page(console::jobs_page)),
        ("/app/workspaces/new", page(settings::new_workspace_page)),
    ]
}

/// A form posts to the page it is on, which is shown again if the form is refused.
fn page<T: 'static>(handler: impl Handler<T, ()>) -> MethodRouter {
    on(MethodFilter::GET.or(MethodFilter::POST), handler).layer(from_fn(forms::submit))
}

/// A download whose address would fit any workspace. Link to it with [`Caller::download_link`].
fn file<T: 'static>(handler: impl Handler<T, ()>) -> MethodRouter {
    get(handler).route_layer(from_fn(downloads::check_workspace))
}

/// Every page, then every server function.
pub fn paths() -> (Vec<&'static str>, Vec<&'static str>) {
    let functions = leptos::server_fn::axum::server_fn_paths().map(|(path, _)| path);
    (pages().into_iter().map(|(path, _)| path).collect(), functions.collect())
}

/// Each request must carry its [`hopline_service::Visitor`] as an extension.
pub fn router(hopline: Arc<Hopline>, assets: Assets) -> Router {
    let pages = pages().into_iter().fold(Router::new(), |router, (path, page)| router.route(path, page));
    let functions = paths().1.into_iter().fold(pages, |router, path| router.route(path, post(forms::call)));
    // Secure and Strict, the defaults, would break plain-HTTP installs and links from mail.
    let sessions = SessionManagerLayer::new(Sessions(hopline.clone()))
        .with_name(format!("{}{SESSION_COOKIE}", if hopline.site.is_https() { "__Host-" } else { "" }))
        .with_secure(hopline.site.is_https())
        .with_same_site(SameSite::Lax)
        .with_expiry(Expiry::OnInactivity(Duration::days(SESSION_DAYS)));
    // Outside the sessions' layer, so that a repeated sign-in is given the first one's cookie.
    let receive = from_fn_with_state(hopline.clone(), forms::receive);
    let identify = from_fn_with_state(hopline, caller::identify);
    functions.fallback(not_found).layer((
        Extension(assets),
        receive,
        sessions,
        identify,
        from_fn(settings::lead_to_a_workspace),
    ))
}

async fn not_found(_: Caller) -> PageResult {
    Err(ProblemCode::NotFound.because("There is no page at this address.").into())
}
