//! A workspace's links as CSV, or with their clicks as JSON Lines. Both are streamed, and both import again.

use std::{io::Write, sync::Arc};

use hopline_domain::{
    ProblemCode,
    accounts::Permission,
    imports::ExportFormat,
    links::{Link, NewLink},
    stats::{PURGED, SingleClick, StatsQuery},
};
use tokio::runtime::Handle;

use super::sources::{CSV_HEADER, ExportLine, Lock, SourceClick, SourceLink, export_header};
use crate::{
    Actor, Download, Error, Hopline, Result,
    clock::timestamp,
    db::{Sql, sql},
    links::{StoredLink, shelf},
    stats::Reader,
    tables::CsvWriter,
};

const LINKS_A_READ: i64 = 2048;
const CLICKS_A_READ: usize = 50_000;

impl Hopline {
    pub fn export(self: &Arc<Self>, actor: &Actor, format: ExportFormat) -> Result<Download> {
        let (hopline, workspace_id, actor) =
            (self.clone(), actor.require(Permission::Read)?.workspace_id, actor.clone());
        if format == ExportFormat::Csv {
            return Download::start("hopline-links.csv", move |runtime, output| {
                let mut csv = CsvWriter::new(output)?;
                csv.row(CSV_HEADER)?;
                hopline.each_link(runtime, workspace_id, |link| Ok(csv.row(csv_row(link.into_link(&hopline)))?))?;
                Ok(csv.finish().map(drop)?)
            });
        }
        Download::start("hopline-export.jsonl", move |runtime, output| {
            output.write_all(export_header().as_bytes())?;
            let mut write = |line: ExportLine| {
                serde_json::to_writer(&mut *output, &line).map_err(Error::internal)?;
                Ok(output.write_all(b"\n")?)
            };
            let with_hashes = actor.may(Permission::EditLinks);
            hopline.each_link(runtime, workspace_id, |link| {
                write(ExportLine::Link(hopline.source_link(link, with_hashes).into()))
            })?;
            let mut cursor = None;
            loop {
                let page = match runtime.block_on(hopline.click_page(
                    Reader::Actor(actor.clone()),
                    StatsQuery::default(),
                    cursor,
                    CLICKS_A_READ,
                )) {
                    Err(Error::Refused(problem)) if problem.code == ProblemCode::DetailNotKept => return Ok(()),
                    page => page?,
                };
                page.items
                    .into_iter()
                    .filter(|click| !click.short_code.ends_with(PURGED))
                    .try_for_each(|click| write(ExportLine::Click(source_click(click))))?;
                cursor = page.next_cursor;
                if cursor.is_none() {
                    return Ok(());
                }
            }
        })
    }

    fn each_link(
        &self,
        runtime: &Handle,
        workspace_id: i64,
        mut take: impl FnMut(StoredLink) -> Result<()>,
    ) -> Result<()> {
        // In the order of ids across the shelves, so that a link which is archived meanwhile is met once.
        let on = |shelf| {
            format!(
                "SELECT id FROM (SELECT id FROM links WHERE workspace_id = $1 AND shelf = {shelf} AND id > $2 ORDER BY id LIMIT $3) AS shelved"
            )
        };
        let (next, mut after) =
            (format!("{} ORDER BY id LIMIT $3", Vec::from_iter((0..shelf::NONE).map(on)).join(" UNION ALL ")), 0);
        while let ids @ [.., last] =
            &runtime.block_on(self.db.read().all::<i64>(sql!(&*next, workspace_id, after, LINKS_A_READ)))?[..]
        {
            runtime
                .block_on(StoredLink::load(self.db.read(), &self.site, ids))?
                .into_iter()
                .filter(|link| !link.is_purged)
                .try_for_each(&mut take)?;
            after = *last;
        }
        Ok(())
    }

    fn source_link(&self, link: StoredLink, with_hash: bool) -> SourceLink {
        let (behaviour, expires_at) = (link.behaviour().clone(), link.effective_expiry().map(timestamp));
        // An empty hash keeps the link closed.
        let (settings, password_hash) =
            (link.settings, behaviour.password_hash.map(|hash| if with_hash { hash } else { String::new() }));
        let new = NewLink {
            long_url: settings.destination,
            title: settings.title,
            tags: Some(settings.tags),
            campaign: settings.campaign,
            reference: settings.reference,
            forward_query: (!settings.forward_query).then_some(false),
            rules: Some(behaviour.rules),
            split: Some(behaviour.split),
            starts_at: behaviour.starts_at,
            max_clicks: behaviour.max_clicks,
            fallback_url: behaviour.fallback_url,
            forward_path: behaviour.forward_path.then_some(true),
            redirect_status: behaviour.redirect_status,
            preview: behaviour.preview,
            expires_at,
            ..NewLink::default()
        };
        SourceLink {
            host: self.host_by_id(link.domain_id).map(|host| host.site.host().to_owned()),
            code: Some(link.code),
            aliases: link.aliases,
            created_at: Some(timestamp(link.created_at)),
            total: link.clicks,
            archived: settings.is_archived,
            is_custom: Some(link.is_custom),
            uses: (link.uses > 0).then_some(link.uses),
            destinations: behaviour.destinations,
            lock: link.block.map(|_| Lock::Banned),
            password_hash,
            new,
            ..SourceLink::default()
        }
    }
}

fn source_click(click: SingleClick) -> SourceClick {
    let SingleClick { referrer, user_agent, is_qr, destination, .. } = click;
    SourceClick {
        host: click.domain,
        code: click.short_code,
        at: click.at.as_millisecond(),
        country: click.country.and_then(|code| code.as_bytes().try_into().ok()),
        is_unique: click.is_unique.then_some(true),
        is_bot: click.is_bot.then_some(true),
        bot_reason: click.bot_reason,
        visitor: None,
        referrer,
        user_agent,
        is_qr,
        destination,
    }
}

fn csv_row(link: Link) -> [String; CSV_HEADER.len()] {
    fn shown(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    fn json(value: Option<impl serde::Serialize>) -> String {
        shown(value.and_then(|value| serde_json::to_string(&value).ok()))
    }
    [
        link.short_code,
        link.domain,
        link.long_url,
        link.title.unwrap_or_default(),
        link.tags.join(", "),
        shown(link.campaign),
        shown(link.reference),
        link.aliases.join(" "),
        link.created_at.to_string(),
        shown(link.expires_at),
        shown(link.starts_at),
        shown(link.max_clicks),
        shown(link.clicks_left),
        shown(link.fallback_url),
        link.forward_query.to_string(),
        link.forward_path.to_string(),
        shown(link.redirect_status),
        link.archived.to_string(),
        link.has_password.to_string(),
        shown(link.blocked),
        json(Some(link.rules).filter(|rules| !rules.is_empty())),
        json(Some(link.split).filter(|split| !split.is_empty())),
        json(link.preview),
        link.click_count.to_string(),
        link.short_url,
    ]
}
