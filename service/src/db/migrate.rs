//! Bringing the schema up to date, once, and never losing what was there.

use std::path::Path;

use hopline_migration::MigratorTrait;
use sea_orm::ConnectionTrait;

use super::{Database, Sql, sql};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    Migrating,
    /// Upgraded but not made, for a command that an empty database could only puzzle.
    Existing,
    /// Neither made nor upgraded, as a backup needs it.
    AsItIs,
}

impl Database {
    /// One transaction under a lock, so that processes which start together migrate once.
    pub(super) async fn migrate<M: MigratorTrait>(&self, file: Option<&Path>, opening: Opening) -> Result<()> {
        let transaction = self.begin().await?;
        if !self.is_sqlite()
            && !transaction.one::<bool>(sql!("SELECT pg_try_advisory_xact_lock(hashtext('hopline migration'))")).await?
        {
            tracing::info!("waiting for another process to finish checking or migrating the database");
            transaction.execute_unprepared("SELECT pg_advisory_xact_lock(hashtext('hopline migration'))").await?;
        }
        let applied = Vec::from_iter(M::get_migration_models(&transaction).await?.into_iter().map(|row| row.version));
        let known = Vec::from_iter(M::migrations().iter().map(|migration| migration.name().to_owned()));
        if let Some(newer) = applied.iter().find(|name| !known.contains(name)) {
            return Err(Error::internal(format!(
                "a newer Hopline has changed it ({newer}); run that version, or restore a backup from before the upgrade"
            )));
        }
        if opening == Opening::AsItIs && applied.len() < known.len() {
            return Err(Error::internal(if applied.is_empty() {
                "it is empty"
            } else {
                "an older Hopline last opened it; run that version"
            }));
        }
        if let (Some(file), Some(next), 1..) = (file, known.get(applied.len()), applied.len()) {
            // The transaction keeps other writers out, so the copy lacks nothing.
            self.copy_aside(&format!("{}.before-{next}", file.display())).await?;
        }
        M::up(&transaction, None).await?;
        Ok(transaction.commit().await?)
    }

    async fn copy_aside(&self, copy: &str) -> Result<()> {
        let failed =
            |cause: &dyn std::fmt::Display| Error::internal(format!("cannot copy it to {copy} first: {cause}"));
        // A temporary file is private, and a copy that was cut short never takes the name.
        let partial = tempfile::NamedTempFile::new_in(Path::new(copy).parent().unwrap_or(Path::new(".")));
        let partial = partial.map_err(|cause| failed(&cause))?;
        let vacuum = sql!("VACUUM INTO $1", partial.path().display().to_string());
        self.lookups.run(vacuum).await.map_err(|cause| failed(&cause))?;
        partial.as_file().sync_all().map_err(|cause| failed(&cause))?;
        partial.persist(copy).map_err(|cause| failed(&cause))?;
        tracing::info!("the database was copied to {copy} before its upgrade");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use hopline_migration::Migrator;
    use sea_orm::DbErr;
    use sea_orm_migration::{MigrationName, MigrationTrait, SchemaManager};

    use super::*;

    struct Next;

    impl MigrationName for Next {
        fn name(&self) -> &str {
            "next"
        }
    }

    #[async_trait::async_trait]
    impl MigrationTrait for Next {
        async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
            manager.get_connection().execute_unprepared("DELETE FROM salts").await.map(drop)
        }
    }

    impl MigratorTrait for Next {
        fn migrations() -> Vec<Box<dyn MigrationTrait>> {
            Migrator::migrations().into_iter().chain([Box::new(Next) as _]).collect()
        }
    }

    #[tokio::test]
    async fn an_upgrade_leaves_a_copy_that_the_older_version_opens_and_refuses_the_original() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("hopline.db");
        let db = Database::open_file(&file, Opening::Migrating).await.unwrap();
        db.write().run(sql!("INSERT INTO salts VALUES (7, x'00')")).await.unwrap();
        db.migrate::<Next>(Some(&file), Opening::Migrating).await.unwrap();

        let refusal = Database::open_file(&file, Opening::Migrating).await.err().unwrap().to_string();
        assert!(refusal.contains("a newer Hopline has changed it (next)"), "{refusal}");
        let copy = Database::open_file(&folder.path().join("hopline.db.before-next"), Opening::AsItIs).await.unwrap();
        assert_eq!(copy.read().all::<i64>(sql!("SELECT day FROM salts")).await.unwrap(), [7]);
    }
}
