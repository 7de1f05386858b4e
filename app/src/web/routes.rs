use std::sync::Arc;

use axum::{
    Extension, Router,
    handler::Handler,
    middleware::{from_fn, from_fn_with_state},
    routing::{MethodFilter, MethodRouter, on, post},
};
use hopline_domain::ProblemCode;
use hopline_service::Hopline;

use super::{Assets, Caller, PageResult, caller, forms};
use crate::home;

fn pages() -> Vec<(&'static str, MethodRouter)> {
    vec![("/", page(home::page)), ("/app/qr/{code}", page(home::qr_code))]
}

/// A form posts to the page it is on, which is shown again if the form is refused.
fn page<T: 'static>(handler: impl Handler<T, ()>) -> MethodRouter {
    on(MethodFilter::GET.or(MethodFilter::POST), handler).layer(from_fn(forms::submit))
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
    functions.fallback(not_found).layer(from_fn_with_state(hopline, caller::identify)).layer(Extension(assets))
}

async fn not_found(_: Caller) -> PageResult {
    Err(ProblemCode::NotFound.because("There is no page at this address.").into())
}
