//! Refusing a mistyped parameter, which would otherwise give an unfiltered answer that looks right.

use std::{collections::HashMap, sync::Arc};

use axum::{
    extract::{MatchedPath, Request, State},
    http::Method,
    middleware::Next,
    response::Response,
};
use hopline_domain::Problem;
use utoipa::openapi::{OpenApi, RefOr, path::ParameterIn};

use super::Answer;

/// By path, the query parameters of each method that takes any.
pub struct Parameters(HashMap<String, Vec<(Method, Vec<String>)>>);

impl Parameters {
    pub fn of(document: &OpenApi) -> Arc<Self> {
        let mut paths = HashMap::<_, Vec<_>>::new();
        for (path, item) in &document.paths.paths {
            for (method, call) in [
                (Method::GET, &item.get),
                (Method::POST, &item.post),
                (Method::PATCH, &item.patch),
                (Method::DELETE, &item.delete),
            ] {
                let names = Vec::from_iter(call.iter().flat_map(|call| call.parameters.iter().flatten()).filter_map(
                    |parameter| match parameter {
                        RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Query => {
                            Some(parameter.name.clone())
                        }
                        _ => None,
                    },
                ));
                paths.entry(path.clone()).or_default().extend((!names.is_empty()).then_some((method, names)));
            }
        }
        Arc::new(Self(paths))
    }
}

pub async fn refuse_unknown(
    parameters: State<Arc<Parameters>>,
    path: MatchedPath,
    request: Request,
    next: Next,
) -> Answer<Response> {
    if let Some(query) = request.uri().query()
        && let Some((_, known)) = parameters.0.0.get(path.as_str()).into_iter().flatten().find(|(method, _)| method == request.method())
        // Browsers' libraries add `_` to get past caches.
        && let Some((name, _)) = url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name != "_" && !known.iter().any(|known| known == name))
    {
        let name = format!("{name:.100}");
        return Err(Problem::invalid(
            &name,
            format!("This call has no parameter “{name}”. It takes {}.", known.join(", ")),
        )
        .into());
    }
    Ok(next.run(request).await)
}
