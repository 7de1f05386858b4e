//! A file that a form posts to its page.

use std::fs::File;

use axum::extract::{FromRequest, Multipart, Request};
use hopline_domain::Problem;

use super::Caller;

impl Caller {
    /// The form's one file, with its name. `None` if the request posted none.
    pub async fn uploaded_file(&self, request: Request) -> Option<Result<(File, String), Problem>> {
        let mut form = Multipart::from_request(request, &()).await.ok()?;
        let receive = async {
            self.posted.check()?;
            let missing = || Problem::invalid("file", "Choose a file.");
            let field = form.next_field().await.ok().flatten().ok_or_else(missing)?;
            // The field is named after the workspace that its page showed.
            self.check_workspace(field.name().and_then(|id| id.parse().ok()).unwrap_or_default())?;
            let name = field.file_name().filter(|name| !name.is_empty()).ok_or_else(missing)?.to_owned();
            Ok((self.hopline.receive_file(&self.actor, field).await?, name))
        };
        Some(receive.await)
    }
}
