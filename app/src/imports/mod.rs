//! Importing and exporting links.

mod report;
mod start;

use std::time::Duration;

use hopline_domain::imports::ImportOptions;
use hopline_service::imports::ImportSource;
pub use report::{import_page, rows_csv};
pub use start::{export, imports_page};

const IMPORTS: &str = "/app/settings/imports";
/// Most runs are over by then, and go straight to their report.
const PATIENCE: Duration = Duration::from_millis(1500);

impl crate::web::Caller {
    /// Returns the path of its page.
    async fn run_import(&self, source: ImportSource, options: ImportOptions) -> hopline_service::Result<String> {
        let id = self.hopline.start_import(&self.actor, source, options).await?;
        Ok(format!("{IMPORTS}/{}", self.hopline.awaited_import(&self.actor, id, PATIENCE).await?.id))
    }
}
