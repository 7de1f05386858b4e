//! A file that a form posts to its page.

use std::fs::File;

use axum::{
    Extension,
    body::Body,
    extract::{FromRequest, Multipart, Request},
    response::{IntoResponse, Redirect, Response},
};
use futures_util::TryStreamExt;
use hopline_domain::Problem;
use sha2::{Digest, Sha256};

use super::{Caller, once, status_of};

impl Caller {
    /// Gives the form's one file and its name to `take`, which returns the page to go on to. It takes the same file from
    /// the same form only once. `None` if the request posted no file.
    pub async fn upload<F: Future<Output = hopline_service::Result<String>> + Send>(
        &self,
        request: Request,
        take: impl FnOnce(Self, File, String) -> F + Send + 'static,
    ) -> Option<Result<Response, Problem>> {
        let (parts, body) = request.into_parts();
        let mut form = Multipart::from_request(Request::from_parts(parts.clone(), body), &()).await.ok()?;
        let receive = async {
            let missing = || Problem::invalid("file", "Choose a file.");
            let part = form.next_field().await.ok().flatten().ok_or_else(missing)?;
            // The field's name is the workspace that its page showed, a space and the form's token.
            let mut words = part.name().unwrap_or_default().split(' ');
            self.check_workspace(words.next().and_then(|id| id.parse().ok()).unwrap_or_default())?;
            let token = words.next().map(str::to_owned);
            let name = part.file_name().filter(|name| !name.is_empty()).ok_or_else(missing)?.to_owned();
            let mut content = Sha256::new_with_prefix(&name);
            let file = self.hopline.receive_file(&self.actor, part.inspect_ok(|bytes| content.update(bytes))).await?;

            let caller = self.clone();
            let run = move |_, refusal: Option<Problem>| async move {
                let taken = match refusal {
                    Some(problem) => Err(problem),
                    None => take(caller, file, name).await.map_err(Problem::from),
                };
                taken
                    .map(|page| Redirect::to(&page))
                    .map_err(|problem| (status_of(&problem), Extension(problem)))
                    .into_response()
            };
            let (address, head) = (self.browser.visitor.address, Request::from_parts(parts, Body::empty()));
            let mut answer =
                once(self.hopline.clone(), token.as_deref(), &content.finalize(), address, head, run).await;
            answer.extensions_mut().remove().map_or(Ok(answer), Err)
        };
        Some(receive.await)
    }
}
