//! A campaign's settings. One row pauses, expires or repoints all its links.

use std::sync::Arc;

use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    campaigns::{Campaign, CampaignSettings, field_key, parse_name, sms},
    links::Reach,
    webhooks::Event,
};

use super::recipe::{REFERENCE, Recipe};
use crate::{
    Actor, Hopline, Result,
    clock::timestamp,
    db::{Query, Sql, sql},
    feed::Change,
    links::named_id,
    operations::{Job, make_due},
    redirects::Group,
};

const LISTED: i64 = 1000;

impl Hopline {
    /// The newest thousand.
    pub async fn campaigns(&self, actor: &Actor) -> Result<Vec<Campaign>> {
        self.find_campaigns(self.db.read(), sql!("workspace_id = $1", actor.require(Permission::Read)?.workspace_id))
            .await
    }

    pub async fn campaign(&self, actor: &Actor, name: &str) -> Result<Campaign> {
        let id = named_id(self.db.read(), "campaign", actor.require(Permission::Read)?.workspace_id, name).await?;
        self.campaign_by_id(self.db.read(), id).await
    }

    pub async fn create_campaign(&self, actor: &Actor, settings: CampaignSettings) -> Result<Campaign> {
        let workspace_id = actor.require(Permission::CreateLinks)?.workspace_id;
        let name = required_name(settings.name.as_deref())?;
        self.vet_template(&settings).await?;
        let change = self.begin_change(0).await?;
        let make = "INSERT INTO campaigns (workspace_id, name) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id";
        let id = change.db.optional(sql!(make, workspace_id, &name)).await?.ok_or_else(|| name_taken(&name))?;
        let campaign = self.apply_settings(&change, workspace_id, id, settings).await?;
        self.commit(change).await?;
        Ok(campaign)
    }

    pub async fn edit_campaign(&self, actor: &Actor, name: &str, settings: CampaignSettings) -> Result<Campaign> {
        let workspace_id = actor.require(Permission::EditLinks)?.workspace_id;
        self.vet_template(&settings).await?;
        let mut change = self.begin_change(0).await?;
        let id = named_id(&change.db, "campaign", workspace_id, name).await?;
        let reaches_links =
            settings.expires_at.is_some() || settings.paused.is_some() || settings.repoint == Some(true);
        change.outdated.groups.extend(reaches_links.then_some(Group::Campaign(id)));
        let campaign = self.apply_settings(&change, workspace_id, id, settings).await?;
        self.announce(&change.db, workspace_id, Event::CampaignUpdated, &serde_json::json!({"campaign": campaign}))
            .await?;
        self.commit(change).await?;
        Ok(campaign)
    }

    /// Its links stop at once, and are then deleted in steps with their clicks.
    pub async fn delete_campaign(self: &Arc<Self>, actor: &Actor, name: &str) -> Result<()> {
        let workspace_id = actor.require(Permission::EditLinks)?.workspace_id;
        let mut change = self.begin_change(0).await?;
        let id = named_id(&change.db, "campaign", workspace_id, name).await?;
        change.db.run(sql!("DELETE FROM campaigns WHERE id = $1", id)).await?;
        change.db.run(sql!("INSERT INTO discarded_campaigns VALUES ($1)", id)).await?;
        change.outdated.groups.push(Group::Campaign(id));
        self.commit(change).await?;
        self.sweep_briefly().await;
        Ok(())
    }

    pub(crate) async fn sweep_campaigns(&self) -> Result<()> {
        for id in self.db.read().all::<i64>(sql!("SELECT id FROM discarded_campaigns")).await? {
            self.delete_links_of("campaign_id", id).await?;
            self.db.write().run(sql!("DELETE FROM discarded_campaigns WHERE id = $1", id)).await?;
        }
        Ok(())
    }

    /// The characters and the text-message segments that its short links save, beside `text` other characters.
    pub async fn campaign_savings(&self, actor: &Actor, name: &str, text: u16) -> Result<(i64, i64)> {
        let id = named_id(self.db.read(), "campaign", actor.require(Permission::Read)?.workspace_id, name).await?;
        let domain_id = self.db.read().one(sql!("SELECT domain_id FROM campaigns WHERE id = $1", id)).await?;
        let lengths = self
            .db
            .read()
            .all(sql!("SELECT characters, links FROM campaign_lengths WHERE campaign_id = $1", id))
            .await?;
        let short = self.with_site(domain_id, |site| sms::characters(&site.short_url("")))
            + i64::from(self.campaign_code_length(domain_id));
        Ok(sms::savings(&lengths, short, text.into()))
    }

    /// Before the lock is taken, since it may wait for Google.
    async fn vet_template(&self, settings: &CampaignSettings) -> Result<(), Problem> {
        let recipe = Recipe { destination: settings.destination.clone().flatten(), ..Recipe::default() };
        let refusal = self.vet(Vec::from_iter(recipe.sample(&self.site).as_deref().map(|url| (0, url)))).await.pop();
        refusal.map_or(Ok(()), |(_, problem)| Err(problem.on("destination")))
    }

    async fn apply_settings(
        &self,
        change: &Change,
        workspace_id: i64,
        id: i64,
        settings: CampaignSettings,
    ) -> Result<Campaign> {
        let CampaignSettings { name, domain, destination, utm, expires_at, paused, repoint } = settings;
        let (mut update, mut assignments) = (sql!("", id), Vec::new());
        let mut set =
            |column: &str, value: sea_orm::Value| assignments.push(format!("{column} = {}", update.bind(value)));
        if name.is_some() {
            let name = required_name(name.as_deref())?;
            if named_id(&change.db, "campaign", workspace_id, &name).await.is_ok_and(|other| other != id) {
                return Err(name_taken(&name).into());
            }
            set("name", name.into());
        }
        if let Some(domain) = domain {
            set("domain_id", self.domain_id(workspace_id, domain.as_deref())?.into());
        }
        let mut recipe =
            Recipe::read(&change.db.one::<String>(sql!("SELECT recipe FROM campaigns WHERE id = $1", id)).await?)?;
        let has_new_destination = destination.is_some();
        recipe.destination = destination
            .unwrap_or(recipe.destination)
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty());
        recipe.utm = utm.map_or(recipe.utm, Option::unwrap_or_default);
        for (_, value) in recipe.utm.pairs() {
            hopline_domain::text::line("utm", value, 500)?;
        }
        if repoint == Some(true) {
            self.check_repoint(&recipe, change.db.one(sql!("SELECT kept FROM campaigns WHERE id = $1", id)).await?)?;
            change
                .db
                .run(sql!(
                    "UPDATE sheets SET recipe = $1 WHERE campaign_id = $2 AND state <> 'done'",
                    recipe.json()?,
                    id
                ))
                .await?;
            set("repoint", recipe.json()?.into());
            set("repointed_at", change.position.into());
            set("revisited_through", 0_i64.into());
            make_due(&change.db, Job::ScreenLinks).await?;
        } else if recipe.destination.is_some() {
            recipe.template(&self.site)?;
        }
        if let Some(sample) = recipe.sample(&self.site).filter(|_| has_new_destination || repoint == Some(true)) {
            self.destination(&sample, Reach::Anywhere, workspace_id).map_err(|problem| problem.on("destination"))?;
        }
        set("recipe", recipe.json()?.into());
        if let Some(expiry) = expires_at.map(|time| time.map(|time| time.as_millisecond())) {
            set("expires_at", expiry.into());
            set("grace_from", expiry.map(|expiry| expiry.max(self.clock.now())).into());
        }
        if let Some(paused) = paused {
            set("is_paused", paused.into());
        }
        update.text = format!("UPDATE campaigns SET {} WHERE id = $1", assignments.join(", "));
        change.db.run(update).await?;
        self.campaign_by_id(&change.db, id).await
    }

    fn check_repoint(&self, recipe: &Recipe, kept: Option<String>) -> Result<(), Problem> {
        let is_kept = |name: &String| {
            field_key(name) == REFERENCE
                || kept.as_ref().is_none_or(|kept| kept.lines().any(|key| key == field_key(name)))
        };
        let Some(unknown) = recipe.template(&self.site)?.names.into_iter().find(|name| !is_kept(name)) else {
            return Ok(());
        };
        let kept: String = kept
            .unwrap_or_default()
            .lines()
            .filter(|key| *key != REFERENCE)
            .map(|key| format!(", {{{key}}}"))
            .collect();
        Err(Problem::invalid(
            "destination",
            format!("Not every link has a value for {{{unknown}}}. All can fill {{reference}}{kept}."),
        ))
    }

    async fn campaign_by_id(&self, db: &impl Sql, id: i64) -> Result<Campaign> {
        let found = self.find_campaigns(db, sql!("id = $1", id)).await?.pop();
        Ok(found.ok_or_else(|| ProblemCode::NotFound.because("This workspace has no such campaign."))?)
    }

    async fn find_campaigns(&self, db: &impl Sql, test: Query) -> Result<Vec<Campaign>> {
        let text = format!(
            "SELECT id, domain_id, name, recipe, expires_at, is_paused, links,
                (SELECT CAST(coalesce(sum(links), 0) AS BIGINT) FROM campaign_waits WHERE campaign_id = campaigns.id)
            FROM campaigns WHERE {} ORDER BY id DESC LIMIT {LISTED}",
            test.text
        );
        let campaign = |(id, domain_id, name, recipe, expires_at, paused, links, links_clicked): (
            _,
            _,
            _,
            String,
            Option<i64>,
            _,
            _,
            _,
        )| {
            let (Recipe { destination, utm, .. }, domain) =
                (Recipe::read(&recipe)?, self.with_site(domain_id, |site| site.authority().to_owned()));
            Ok(Campaign {
                id,
                name,
                domain,
                destination,
                utm,
                expires_at: expires_at.map(timestamp),
                paused,
                links,
                links_clicked,
            })
        };
        db.all(Query { text, ..test }).await?.into_iter().map(campaign).collect()
    }
}

fn required_name(name: Option<&str>) -> Result<String, Problem> {
    parse_name("name", name)?.ok_or_else(|| Problem::invalid("name", "A campaign needs a name."))
}

pub(crate) fn has_expired() -> Problem {
    ProblemCode::Conflict.because("The campaign has expired. Give it a later expiry first.")
}

fn name_taken(name: &str) -> Problem {
    ProblemCode::Conflict.because(format!("There is already a campaign “{name}”.")).on("name")
}
