//! A link's rules, as far as a Shlink client can see them.

use axum::Json;
use hopline_domain::{
    Problem,
    accounts::Permission,
    links::shlink::{self, Condition},
    links::{Link, LinkPatch, MAX_RULES, Rule},
};
use hopline_service::links::LinkRef;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call};

const FIELD: &str = "redirectRules";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SentRule {
    long_url: String,
    conditions: Vec<Condition>,
}

pub async fn list(call: &Call, name: LinkRef<'_>) -> Answer {
    Ok(shown(&call.hopline.link(&call.actor, name).await?))
}

pub async fn save(call: &Call, name: LinkRef<'_>) -> Answer {
    let Call { hopline, actor, body, .. } = call;
    actor.require(Permission::EditLinks)?;
    let sent: Vec<SentRule> = body
        .structured(FIELD)?
        .ok_or_else(|| Problem::invalid(FIELD, "Send the whole list of rules, or an empty one."))?;
    // One too many is enough for the edit to refuse them.
    let sent = sent.iter().take(MAX_RULES + 1).map(|rule| shlink::rule(&rule.long_url, &rule.conditions));
    let sent = sent.collect::<Result<_, _>>().map_err(|why| Problem::invalid(FIELD, why))?;
    let rules = with_hidden(sent, &hopline.link(actor, name).await?.rules);
    let saved = hopline.edit_link(actor, name, LinkPatch { rules: Some(Some(rules)), ..LinkPatch::default() }).await;
    Ok(shown(&saved.map_err(|error| Problem::from(error).on(FIELD))?))
}

fn shown(link: &Link) -> Json<Value> {
    let visible = link.rules.iter().filter_map(|rule| Some((&rule.long_url, shlink::of(rule)?)));
    let rules = visible
        .zip(1..)
        .map(|((long_url, conditions), priority)| json!({"longUrl": long_url, "priority": priority, "conditions": conditions}));
    Json(json!({"defaultLongUrl": link.long_url, FIELD: Vec::from_iter(rules)}))
}

/// Puts back the old rules that the client never saw.
///
/// The first rule that fits wins, so each stays ahead of the rules it was ahead of. As far as that allows, it also
/// stays behind those it was behind, and keeps its place in the list.
fn with_hidden(mut sent: Vec<Rule>, old: &[Rule]) -> Vec<Rule> {
    let mut unclaimed = Vec::from_iter(sent.iter().map(shlink::of));
    let (mut places, mut hidden) = (Vec::new(), Vec::new());
    for rule in old {
        match shlink::of(rule) {
            None => hidden.push((places.len(), rule)),
            seen => {
                let place = unclaimed.iter().position(|conditions| *conditions == seen);
                places.push(place.inspect(|place| unclaimed[*place] = None));
            }
        }
    }
    let length = sent.len();
    for (seen_before, rule) in hidden.into_iter().rev() {
        let (earlier, later) = places.split_at(seen_before);
        let wanted = earlier.iter().flatten().fold(seen_before, |wanted, place| wanted.max(place + 1));
        sent.insert(later.iter().flatten().fold(wanted.min(length), |at, place| at.min(*place)), rule.clone());
    }
    sent
}
