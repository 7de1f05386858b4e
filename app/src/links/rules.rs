//! The page of a link's rules and its A/B split, with the tester.

use axum::extract::{Path, Query};
use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    links::{Link, LinkPatch, MAX_RULES, MAX_SIDES, Rule, Side},
};
use leptos::{prelude::*, server_fn::ServerFn};
use serde::{Deserialize, Serialize};

use super::{
    link_path,
    rule_form::{RuleFields, RuleForm, described},
    tester, tracking,
};
use crate::{
    failure::Failure,
    stats::analytics_path,
    ui::{Act, Confirm, Entry, Field, Form, Kept, Section, parse_number},
    web::{Caller, Done, PageResult, caller, fingerprint},
};

#[derive(Deserialize)]
pub struct Params {
    edit: Option<String>,
}

pub(super) fn rules_path(link: &Link) -> String {
    format!("{}/rules", link_path(&link.name()))
}

pub async fn rules_page(caller: Caller, Path(code): Path<String>, Query(Params { edit }): Query<Params>) -> PageResult {
    let link = caller.hopline.link(&caller.actor, code.as_str().into()).await?;
    let (tester, may_edit) = (tester::section(&caller, &code).await?, caller.actor.may(Permission::EditLinks));
    let title = format!("Rules of {}", link.label());
    let lead = format!("The first that fits a visitor wins. The others go to the split or to {}", link.long_url);
    let (for_form, for_split, ids) = (link.clone(), link.clone(), ids(&link.rules));
    let edited = ids.iter().position(|id| Some(id) == edit.as_ref()).map(|at| (at, ids[at].clone()));
    caller.page(&title.clone(), || {
        view! {
            <div class="narrow stack">
                <div class="page-head">
                    <h1>{title}</h1>
                    <div class="buttons">
                        <a class="button" href=analytics_path("link", &code)>"Results"</a>
                        <a class="button" href=link_path(&code)>"Back to the link"</a>
                    </div>
                </div>
                <Section title="Rules" lead>
                    <ol class="entries">{ids.into_iter().enumerate().map(|(at, id)| entry(&link, at, id, may_edit)).collect_view()}</ol>
                    {may_edit.then(|| rule_form(&for_form, edited))}
                </Section>
                <Section title="A/B split" lead="Each side takes its share of visitors, who stay on it. The rest go to the link's own destination.">
                    {split_form(&for_split, may_edit)}
                </Section>
                {tester()}
            </div>
        }
    })
}

/// Names each rule by what it says, so that a page acts on the rule it showed wherever that has moved.
fn ids(rules: &[Rule]) -> Vec<String> {
    let twins_before = |at: usize| rules[..at].iter().filter(|earlier| **earlier == rules[at]).count();
    (0..rules.len()).map(|at| version(&(&rules[at], twins_before(at)))).collect()
}

fn version(value: &impl Serialize) -> String {
    fingerprint(&[serde_json::to_string(value).unwrap_or_default()])
}

fn entry(link: &Link, at: usize, id: String, may_edit: bool) -> AnyView {
    let with = |action: &str| vec![("link", link.name()), ("id", id.clone()), ("action", action.to_owned())];
    let (up, remove, edit) = (with("up"), with("remove"), format!("{}?edit={id}#rule", rules_path(link)));
    let warning = format!("The visitors of rule {} no longer go to {}", at + 1, link.rules[at].long_url);
    view! {
        <Entry name=format!("{}. {}", at + 1, described(&link.rules[at], &caller().zone())) detail=link.rules[at].long_url.clone()>
            {may_edit.then(|| view! {
                {(at > 0).then(|| view! { <Act action=MoveRule::PATH with=up>"Move up"</Act> })}
                <a class="button small" href=edit>"Edit"</a>
                <Confirm label="Remove" warning>
                    <Act action=MoveRule::PATH with=remove class="button small danger">"Remove the rule"</Act>
                </Confirm>
            })}
        </Entry>
    }.into_any()
}

/// `edited` is the place and id of the rule to show, if not a new one.
fn rule_form(link: &Link, edited: Option<(usize, String)>) -> AnyView {
    let ((at, id), link, back) = (edited.unzip(), link.clone(), rules_path(link));
    let (name, rule) = (link.name(), at.map(|at| link.rules[at].clone()).unwrap_or_default());
    // A refused edit stays one, even if its rule has since been changed.
    let refused = caller()
        .submission
        .filter(|sent| sent.action == SaveRule::PATH && sent.typed("id").is_some_and(|id| !id.is_empty()));
    let at = at.or_else(|| refused?.typed("at")?.parse().ok().filter(|at| *at < MAX_RULES));
    view! {
        <h3 id="rule">{at.map_or("New rule".to_owned(), |at| format!("Rule {}", at + 1))}</h3>
        <Form action=SaveRule::PATH whole=true>
            <Kept name="link" value=name />
            <Kept name="id" value=id.unwrap_or_default() />
            <Kept name="at" value=at.unwrap_or_default().to_string() />
            <Kept name="count" value=link.rules.len().to_string() />
            <RuleFields rule />
            {tracking::checkbox(&link)}
            <div class="buttons">
                <button class="button primary">{if at.is_some() { "Save rule" } else { "Add rule" }}</button>
                {at.map(|_| view! { <a class="button quiet" href=back>"Cancel"</a> })}
            </div>
        </Form>
    }
    .into_any()
}

fn split_form(link: &Link, may_edit: bool) -> AnyView {
    let (name, link) = (link.name(), link.clone());
    let typed = (0..MAX_SIDES).filter(|at| caller().posted.has(&format!("sides[{at}][long_url]"))).count();
    let (sides, shown) = (link.split.clone(), version(&link.split));
    let count = MAX_SIDES.min(sides.len() + usize::from(may_edit)).max(typed);
    let row = move |at: usize| {
        let (url, percent) = sides.get(at).map(|side| (side.long_url.clone(), side.percent.to_string())).unzip();
        view! {
            <div class="form-row side">
                <Field name=format!("sides[{at}][long_url]") label="Other destination" kind="url" value=url />
                <Field name=format!("sides[{at}][percent]") label="Share in %" kind="number" value=percent placeholder="50" />
            </div>
        }
    };
    view! {
        <Form action=SaveSplit::PATH whole=true>
            <Kept name="link" value=name />
            <Kept name="shown" value=shown />
            <fieldset class="form" disabled=!may_edit>{(0..count).map(row).collect_view()}</fieldset>
            {may_edit.then(|| view! {
                {tracking::checkbox(&link)}
                <div class="buttons"><button class="button">"Save split"</button> <span class="note">"Clear a destination to remove it."</span></div>
            })}
        </Form>
    }.into_any()
}

async fn link_to_edit(name: &str) -> Result<Link, Failure> {
    let Caller { hopline, actor, .. } = caller();
    actor.require(Permission::EditLinks)?;
    Ok(hopline.link(&actor, name.into()).await?)
}

async fn save(link: &str, patch: LinkPatch, saved: &str) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(Done::go(rules_path(&hopline.edit_link(&actor, link.into(), patch).await?)).saying(saved))
}

async fn save_rules(link: Link) -> Result<Done, Failure> {
    let name = link.name();
    let patch = LinkPatch { rules: Some(Some(link.rules)), ..LinkPatch::default() };
    save(&name, patch, "The rules are saved, and in force.").await
}

fn place_of(link: &Link, id: &str) -> Option<usize> {
    ids(&link.rules).iter().position(|other| other == id)
}

fn destination(link: &Link, field: &str, typed: String, adds_utm: bool) -> Result<String, Problem> {
    caller().ask_about_address(field, &typed)?;
    Ok(if adds_utm { tracking::with_values(link, &typed) } else { typed })
}

/// An edit gives the `id` of its rule, where that was `at`, and the `count` of rules that the page showed.
#[server(prefix = "/app/do", endpoint = "save-rule")]
async fn save_rule(
    link: String,
    #[server(default)] id: String,
    #[server(default)] at: usize,
    #[server(default)] count: usize,
    rule: RuleForm,
    #[server(default)] adds_utm: bool,
) -> Result<Done, Failure> {
    let caller = caller();
    let (mut link, mut rule) = (link_to_edit(&link).await?, rule.into_rule(&caller.zone())?);
    rule.long_url = destination(&link, "rule[long_url]", rule.long_url, adds_utm)?;
    if rule.until.is_some_and(|until| until <= caller.hopline.clock.timestamp()) {
        caller.ask("until", "This time has passed, so the rule fits nobody.")?;
    }
    match place_of(&link, &id) {
        _ if id.is_empty() => link.rules.push(rule),
        Some(at) => link.rules[at] = rule,
        None if let Some(theirs) = link.rules.get(at).filter(|_| link.rules.len() >= count) => {
            let theirs = format!("{}, to {}", described(theirs, &caller.zone()), theirs.long_url);
            let question = format!(
                "Someone else has changed the rules. Rule {} is now “{theirs}”. Replace it with yours?",
                at + 1
            );
            caller.ask_to_replace("rules", question)?;
            link.rules[at] = rule;
        }
        None => {
            caller.ask_to_replace(
                "rules",
                "Someone else has removed this rule. Put yours back in its place?".to_owned(),
            )?;
            link.rules.insert(at.min(link.rules.len()), rule);
        }
    }
    save_rules(link).await
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Move {
    Up,
    Remove,
}

#[server(prefix = "/app/do", endpoint = "move-rule")]
async fn move_rule(link: String, id: String, action: Move) -> Result<Done, Failure> {
    let mut link = link_to_edit(&link).await?;
    let gone = "Someone else has changed or removed that rule. These are the rules as they are now.";
    let at = place_of(&link, &id).ok_or_else(|| ProblemCode::Conflict.because(gone))?;
    match action {
        Move::Up => link.rules.swap(at, at.saturating_sub(1)),
        Move::Remove => _ = link.rules.remove(at),
    }
    save_rules(link).await
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SideForm {
    long_url: String,
    percent: String,
}

/// `shown` is the version of the split that the page showed.
#[server(prefix = "/app/do", endpoint = "save-split")]
async fn save_split(
    link: String,
    shown: Option<String>,
    #[server(default)] sides: Vec<SideForm>,
    #[server(default)] adds_utm: bool,
) -> Result<Done, Failure> {
    let link = link_to_edit(&link).await?;
    if shown.is_some_and(|shown| shown != version(&link.split)) {
        let theirs = Vec::from_iter(link.split.iter().map(|side| format!("{}% to {}", side.percent, side.long_url)));
        let change = if theirs.is_empty() {
            "removed the split".to_owned()
        } else {
            format!("set the split to {}", theirs.join(", "))
        };
        caller().ask_to_replace("split", format!("Someone else {change} meanwhile. Replace that with yours?"))?;
    }
    let side = |(at, SideForm { long_url, percent })| {
        Ok(Side {
            long_url: destination(&link, &format!("sides[{at}][long_url]"), long_url, adds_utm)?,
            percent: parse_number(&format!("sides[{at}][percent]"), &percent)?.unwrap_or(50),
        })
    };
    let typed = sides.into_iter().enumerate().filter(|(_, side)| !side.long_url.trim().is_empty());
    let split = typed.map(side).collect::<Result<_, Problem>>()?;
    save(
        &link.name(),
        LinkPatch { split: Some(Some(split)), ..LinkPatch::default() },
        "The split is saved, and in force.",
    )
    .await
}
