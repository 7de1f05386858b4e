//! Changing links, one by a patch or many by an action. Both end in the same save.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    campaigns::parse_name,
    links::{
        Behaviour, BulkAction, Link, LinkPatch, MAX_REFERENCE_CHARS, MAX_TITLE_CHARS, Reach, Rule, ShortCode,
        parse_tags,
    },
    text,
    webhooks::Event,
};

use super::{
    LinkRef,
    codes::Codes,
    guards, history, names, search,
    stored::{COLUMNS, StoredLink},
};
use crate::{
    Actor, Hopline, Member, Result, accounts::passwords, campaigns, db::Batch, domains::BASE_DOMAIN, feed::Change,
    groups::Regrouping,
};

impl Hopline {
    pub async fn edit_link(&self, actor: &Actor, name: LinkRef<'_>, mut patch: LinkPatch) -> Result<Link> {
        let member = actor.require(Permission::EditLinks)?;
        if let Some(given) = &mut patch.password {
            let password = given.take().filter(|password| !password.is_empty());
            password.as_deref().map(guards::pending_hash).transpose()?;
            *given = OptionFuture::from(password.as_deref().map(passwords::hash)).await.transpose()?;
        }
        self.vet_patch(&patch, member.workspace_id).await?;
        let mut change = self.begin_change(0).await?;
        let before = self.stored_link(&change.db, member.workspace_id, name).await?;
        let mut link = before.clone();
        self.patch_settings(&mut link, &patch)?;
        self.patch_behaviour(&mut link, &patch)?;
        if link.behaviour().max_clicks.is_some() && before.behaviour().max_clicks.is_none() {
            guards::start_limit(&change.db, &before, &mut link).await?;
        }
        patch_codes(&mut change, &before, &mut link, patch).await?;
        Ok(self.save_edits(change, member, &[before], vec![link.clone()]).await?.pop().unwrap_or(link).into_link(self))
    }

    /// Acts on every link or on none, and returns how many there were. `tags` are for tagging and untagging.
    pub async fn act_on_links(
        self: &Arc<Self>,
        actor: &Actor,
        codes: &[String],
        action: BulkAction,
        tags: &[String],
    ) -> Result<usize> {
        let member = actor.require(Permission::EditLinks)?;
        let tags = parse_tags(tags)?;
        if tags.is_empty() && matches!(action, BulkAction::Tag | BulkAction::Untag) {
            return Err(Problem::invalid("tags", "Name at least one tag.").into());
        }
        let change = self.begin_change(0).await?;
        let before = self.stored_links(&change.db, member.workspace_id, codes).await?;
        let (mut after, now) = (before.clone(), self.clock.now());
        for link in &mut after {
            match action {
                BulkAction::Tag => link.settings.tags = parse_tags(&[&link.settings.tags[..], &tags].concat())?,
                BulkAction::Untag => link.settings.tags.retain(|tag| !tags.contains(tag)),
                BulkAction::Archive | BulkAction::Unarchive => {
                    link.settings.is_archived = action == BulkAction::Archive
                }
                BulkAction::Expire => {
                    link.set_expiry(Some(link.expires_at().map_or(now, |expiry| expiry.min(now))), now)
                }
                BulkAction::Delete => {
                    self.commit_deletion(change, &before).await?;
                    self.sweep_briefly().await;
                    return Ok(before.len());
                }
            }
        }
        self.save_edits(change, member, &before, after).await?;
        Ok(before.len())
    }

    async fn vet_patch(&self, patch: &LinkPatch, workspace_id: i64) -> Result<(), Problem> {
        if self.safe_browsing.is_none() {
            return Ok(());
        }
        let (rules, sides) = (
            patch.rules.iter().flatten().flatten().map(|rule| &rule.long_url),
            patch.split.iter().flatten().flatten().map(|side| &side.long_url),
        );
        let typed = patch.long_url.iter().chain(patch.fallback_url.iter().flatten()).chain(rules).chain(sides);
        let urls = Vec::from_iter(typed.filter_map(|url| self.destination(url, Reach::Anywhere, workspace_id).ok()));
        self.vet(urls.iter().map(|url| (0, url.as_str())).collect())
            .await
            .pop()
            .map_or(Ok(()), |(_, refusal)| Err(refusal))
    }

    fn patch_settings(&self, link: &mut StoredLink, patch: &LinkPatch) -> Result<(), Problem> {
        let settings = &mut link.settings;
        if let Some(long_url) = &patch.long_url {
            settings.destination = if *long_url == settings.destination {
                long_url.clone()
            } else {
                self.destination(long_url, Reach::Anywhere, link.workspace_id)?
            };
        }
        for (field, given, max_chars, setting) in [
            ("title", &patch.title, MAX_TITLE_CHARS, &mut settings.title),
            ("reference", &patch.reference, MAX_REFERENCE_CHARS, &mut settings.reference),
        ] {
            if let Some(given) = given {
                *setting = text::optional_line(field, given.as_deref(), max_chars)?;
            }
        }
        if let Some(name) = &patch.campaign {
            settings.campaign = parse_name("campaign", name.as_deref())?;
        }
        if let Some(tags) = &patch.tags {
            settings.tags = parse_tags(tags.as_deref().unwrap_or_default())?;
        }
        settings.forward_query = patch.forward_query.map_or(settings.forward_query, |given| given.unwrap_or(true));
        settings.is_archived = patch.archived.map_or(settings.is_archived, |given| given.unwrap_or(false));
        if let Some(expires_at) = patch.expires_at {
            link.set_expiry(expires_at.map(|time| time.as_millisecond()), self.clock.now());
        }
        Ok(())
    }

    /// The patch's password is a hash by now.
    fn patch_behaviour(&self, link: &mut StoredLink, patch: &LinkPatch) -> Result<(), Problem> {
        let LinkPatch {
            rules,
            split,
            starts_at,
            max_clicks,
            password,
            fallback_url,
            forward_path,
            redirect_status,
            preview,
            ..
        } = patch.clone();
        let old = link.behaviour().clone();
        let mut new = Behaviour {
            rules: rules.map_or(old.rules, Option::unwrap_or_default),
            split: split.map_or(old.split, Option::unwrap_or_default),
            starts_at: starts_at.unwrap_or(old.starts_at),
            max_clicks: max_clicks.unwrap_or(old.max_clicks),
            password_hash: password.unwrap_or(old.password_hash),
            fallback_url: fallback_url.unwrap_or(old.fallback_url),
            forward_path: forward_path.map_or(old.forward_path, Option::unwrap_or_default),
            redirect_status: redirect_status.unwrap_or(old.redirect_status),
            preview: preview.unwrap_or(old.preview),
            destinations: old.destinations,
        };
        if new != *link.behaviour() {
            // One that it has already is no new risk, and an admin may have let it be.
            new.check(|url| {
                if link.behaviour().other_destinations().any(|old| old == url) {
                    Ok(url.to_owned())
                } else {
                    self.destination(url, Reach::Anywhere, link.workspace_id)
                }
            })?;
            new.rules
                .iter()
                .filter(|rule| !link.behaviour().rules.contains(rule))
                .try_for_each(Rule::check_languages)?;
            link.set_behaviour(new, self.clock.now());
        }
        // An expiry that has passed is meant to end the link, started or not.
        match patch.expires_at.flatten() {
            _ if starts_at.is_some() => guards::check_times(link),
            Some(expiry) if expiry > self.clock.timestamp() => {
                guards::check_times(link).map_err(|problem| problem.on("expires_at"))
            }
            _ => Ok(()),
        }
    }

    /// Returns the links that changed.
    async fn save_edits(
        &self,
        mut change: Change,
        member: &Member,
        before: &[StoredLink],
        after: Vec<StoredLink>,
    ) -> Result<Vec<StoredLink>> {
        // Its campaign is deleted, and an edit would hide it from the sweep.
        if before.iter().any(|link| link.terms.is_some() && link.settings.campaign.is_none()) {
            return Err(super::no_such_link().into());
        }
        let moved = before.iter().zip(&after).filter(|(before, after)| {
            (&before.settings.tags, &before.settings.campaign) != (&after.settings.tags, &after.settings.campaign)
        });
        let moved = Vec::from_iter(moved.map(|(link, _)| link.id));
        let regrouping = Regrouping::begin(&change.db, &moved).await?;
        let changed = before.iter().zip(after).map(|(before, after)| (history::changes(before, &after), after));
        let (changes, mut links): (Vec<_>, Vec<_>) = changed.filter(|(changes, _)| !changes.is_empty()).unzip();
        let (db, ids) = (&change.db, links.iter().map(|link| link.id).collect::<Vec<_>>());

        let former: Vec<_> = links.iter().map(StoredLink::campaign_id).collect();
        names::attach_campaigns(db, &mut links).await?;
        for (link, former) in links.iter().zip(former) {
            campaigns::move_link(db, link, former).await?;
        }
        let rows: Vec<_> = links.iter().map(|link| link.row(change.position, link.fingerprint())).collect();
        let assignment = |name| match name {
            "fingerprint" => format!("{name} = CASE WHEN links.{name} < 0 THEN links.{name} ELSE batch.{name} END"),
            _ => format!("{name} = batch.{name}"),
        };
        let assignments = Vec::from_iter(COLUMNS.split(',').skip(1).map(str::trim).map(assignment));
        let update = format!("UPDATE links SET {} FROM batch WHERE links.id = batch.id", assignments.join(", "));
        Batch::new(COLUMNS, rows).run(db, &update).await?;
        Batch::of_ids(&ids).run(db, "DELETE FROM aliases WHERE link_id IN (SELECT id FROM batch)").await?;
        names::detach_tags(db, &ids).await?;
        names::attach_tags(db, &links).await?;
        regrouping.finish(db).await?;
        names::attach_aliases(db, &links).await?;
        search::reindex(db, &links).await?;
        history::record(db, member, self.clock.now(), ids.into_iter().zip(changes).collect()).await?;

        self.check_later(db, &links).await?;
        self.settle_blocks(&mut change, &mut links, None).await?;
        change.outdated.families.extend(links.iter().flat_map(|link| link.codes().map(|code| link.key(code))));
        self.announce_links(&change, Event::LinkUpdated, &links).await?;
        self.commit(change).await?;
        Ok(links)
    }
}

async fn patch_codes(change: &mut Change, before: &StoredLink, link: &mut StoredLink, patch: LinkPatch) -> Result<()> {
    // A code that the link has already is taken as it is.
    let parse = |code: String| {
        if before.codes().any(|held| held == code) {
            Ok(code)
        } else {
            ShortCode::parse_alias(&code, before.domain_id != BASE_DOMAIN).map(String::from)
        }
    };

    if let Some(aliases) = patch.aliases.map(Option::unwrap_or_default) {
        link.aliases =
            aliases.into_iter().map(parse).collect::<Result<_, _>>().map_err(|problem| problem.on("aliases"))?;
    }
    if let Some(code) = patch.custom_alias {
        link.aliases.push(std::mem::replace(&mut link.code, parse(code)?));
        link.is_custom = true;
    }
    link.settle_aliases()?;

    if before.is_blocked_by_an_admin() && !link.codes().eq(before.codes()) {
        return Err(ProblemCode::Forbidden
            .because("An admin has blocked this link, so its codes stay as they are.")
            .into());
    }
    let mut codes = Codes::default();
    codes.read(&change.db, &[before, link]).await?;
    for code in link.codes() {
        let field = if code == link.code { "custom_alias" } else { "aliases" };
        codes
            .claim(link, code)
            .map_err(|problem| if problem.code == ProblemCode::AliasTaken { problem.on(field) } else { problem })?;
    }
    before.codes().filter(|held| !link.codes().any(|code| code == *held)).for_each(|code| codes.release(before, code));
    link.is_custom = codes.is_custom(link);
    codes.save(change).await
}
