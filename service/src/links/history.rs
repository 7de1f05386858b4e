//! Who changed what on a link.

use hopline_domain::{
    accounts::Permission,
    links::{FieldChange, Revision},
};

use serde_json::json;

use super::{LinkRef, stored::StoredLink};
use crate::{
    Actor, Error, Hopline, Member, Result,
    accounts::Via,
    clock::timestamp,
    db::{Batch, Sql, Transaction, sql},
};

const SHOWN_EDITS: i64 = 200;

impl Hopline {
    /// The latest edits, newest first, and then the link's creation.
    pub async fn link_history(&self, actor: &Actor, name: LinkRef<'_>) -> Result<Vec<Revision>> {
        let db = self.db.read();
        let id = self.link_id(db, actor.require(Permission::Read)?.workspace_id, name).await?;
        let edits = "SELECT at, users.email, is_by_key, changes FROM link_history LEFT JOIN users ON users.id = user_id
            WHERE link_id = $1 ORDER BY link_history.id DESC LIMIT $2";
        let creation =
            "SELECT links.created_at, users.email, false, '[]' FROM links LEFT JOIN users ON users.id = created_by
            WHERE links.id = $1";
        let mut rows: Vec<(i64, Option<String>, bool, String)> = db.all(sql!(edits, id, SHOWN_EDITS)).await?;
        rows.extend(db.all(sql!(creation, id)).await?);
        let revision = |(at, by, by_key, changes): (_, _, _, String)| {
            Ok(Revision {
                at: timestamp(at),
                by,
                by_key,
                changes: serde_json::from_str(&changes).map_err(Error::internal)?,
            })
        };
        rows.into_iter().map(revision).collect()
    }
}

/// The fields that differ, under their names in the API.
pub(super) fn changes(before: &StoredLink, after: &StoredLink) -> Vec<FieldChange> {
    let fields = |link: &StoredLink| {
        let (behaviour, json) = (link.behaviour(), |value: serde_json::Value| {
            Some(value.to_string()).filter(|text| !matches!(&**text, "null" | "[]" | "false"))
        });
        let (settings, list) =
            (link.settings.clone(), |names: &[String]| (!names.is_empty()).then(|| names.join(", ")));
        [
            ("short_code", Some(link.code.clone())),
            ("aliases", list(&link.aliases)),
            ("long_url", Some(settings.destination)),
            ("title", settings.title),
            ("tags", list(&settings.tags)),
            ("campaign", settings.campaign),
            ("reference", settings.reference),
            ("expires_at", link.expires_at().map(|at| timestamp(at).to_string())),
            ("forward_query", Some(settings.forward_query.to_string())),
            ("archived", Some(settings.is_archived.to_string())),
            ("rules", json(json!(behaviour.rules))),
            ("split", json(json!(behaviour.split))),
            ("starts_at", behaviour.starts_at.map(|time| time.to_string())),
            ("max_clicks", json(json!(behaviour.max_clicks))),
            ("password", behaviour.password_hash.clone()),
            ("fallback_url", behaviour.fallback_url.clone()),
            ("forward_path", json(json!(behaviour.forward_path))),
            ("redirect_status", json(json!(behaviour.redirect_status))),
            ("preview", json(json!(behaviour.preview))),
        ]
    };
    let differing = fields(before).into_iter().zip(fields(after)).filter(|(before, after)| before != after);
    let shown =
        |field, value: Option<String>| value.map(|value| if field == "password" { "(set)".to_owned() } else { value });
    differing
        .map(|((field, from), (_, to))| FieldChange {
            field: field.to_owned(),
            from: shown(field, from),
            to: shown(field, to),
        })
        .collect()
}

pub(super) async fn record(
    db: &Transaction,
    member: &Member,
    now: i64,
    edits: Vec<(i64, Vec<FieldChange>)>,
) -> Result<()> {
    let is_by_key = matches!(member.user.via, Via::Key { .. });
    let mut rows = Vec::new();
    for (link_id, changes) in edits {
        let changes = serde_json::to_string(&changes).map_err(Error::internal)?;
        rows.push([link_id.into(), now.into(), member.user.id.into(), is_by_key.into(), changes.into()]);
    }
    Batch::new("link_id, at, user_id, is_by_key, changes", rows).insert_into(db, "link_history").await.map(drop)
}
