//! The page of a link's rules and its A/B split, with the tester.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::extract::{Path, Query};
use hopline_domain::{
    ProblemCode,
    accounts::Permission,
    links::{Link, LinkPatch, MAX_SIDES, Rule, Side},
};
use leptos::{prelude::*, server_fn::ServerFn};
use serde::{Deserialize, Serialize};

use super::{
    link_path,
    rule_form::{RuleFields, RuleForm, described},
    tester,
};
use crate::{
    failure::Failure,
    stats::analytics_path,
    ui::{Act, Entry, Field, Form, Kept, Section, parse_number},
    web::{Caller, Done, PageResult, caller},
};

#[derive(Deserialize)]
pub struct Params {
    edit: Option<usize>,
}

pub(super) fn rules_path(link: &Link) -> String {
    format!("{}/rules", link_path(&link.name()))
}

pub async fn rules_page(caller: Caller, Path(code): Path<String>, Query(Params { edit }): Query<Params>) -> PageResult {
    let link = caller.hopline.link(&caller.actor, code.as_str().into()).await?;
    let (tester, may_edit) = (tester::section(&caller, &code).await?, caller.actor.may(Permission::EditLinks));
    let title = format!("Rules of {}", link.label());
    let lead = format!("The first that fits a visitor wins. The others go to the split or to {}", link.long_url);
    let (for_form, for_split) = (link.clone(), link.clone());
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
                    <ol class="entries">{(0..link.rules.len()).map(|at| entry(&link, at, may_edit)).collect_view()}</ol>
                    {may_edit.then(|| rule_form(&for_form, edit))}
                </Section>
                <Section title="A/B split" lead="Each side takes its share of visitors, who stay on it. The rest go to the link's own destination.">
                    {split_form(&for_split, may_edit)}
                </Section>
                {tester()}
            </div>
        }
    })
}

/// Tells whether the rules that a page showed are still the link's.
fn version(rules: &[Rule]) -> String {
    let mut hasher = DefaultHasher::new();
    serde_json::to_string(rules).unwrap_or_default().hash(&mut hasher);
    hasher.finish().to_string()
}

fn entry(link: &Link, at: usize, may_edit: bool) -> AnyView {
    let with = |action: &str| {
        vec![
            ("link", link.name()),
            ("version", version(&link.rules)),
            ("at", at.to_string()),
            ("action", action.to_owned()),
        ]
    };
    let (up, remove, edit) = (with("up"), with("remove"), format!("{}?edit={at}#rule", rules_path(link)));
    view! {
        <Entry name=format!("{}. {}", at + 1, described(&link.rules[at], &caller().zone())) detail=link.rules[at].long_url.clone()>
            {may_edit.then(|| view! {
                {(at > 0).then(|| view! { <Act action=MoveRule::PATH with=up>"Move up"</Act> })}
                <a class="button small" href=edit>"Edit"</a>
                <Act action=MoveRule::PATH with=remove class="button small danger">"Remove"</Act>
            })}
        </Entry>
    }.into_any()
}

fn rule_form(link: &Link, edit: Option<usize>) -> AnyView {
    let at = edit.unwrap_or(usize::MAX).min(link.rules.len());
    let (rule, name, version, back) =
        (link.rules.get(at).cloned(), link.name(), version(&link.rules), rules_path(link));
    let is_new = rule.is_none();
    view! {
        <h3 id="rule">{if is_new { "New rule".to_owned() } else { format!("Rule {}", at + 1) }}</h3>
        <Form action=SaveRule::PATH>
            <Kept name="link" value=name />
            <Kept name="version" value=version />
            <Kept name="at" value=at.to_string() />
            <RuleFields rule=rule.unwrap_or_default() />
            <div class="buttons">
                <button class="button primary">{if is_new { "Add rule" } else { "Save rule" }}</button>
                {(!is_new).then(|| view! { <a class="button quiet" href=back>"Cancel"</a> })}
            </div>
        </Form>
    }
    .into_any()
}

fn split_form(link: &Link, may_edit: bool) -> AnyView {
    let (name, sides) = (link.name(), link.split.clone());
    let count = MAX_SIDES.min(sides.len() + usize::from(may_edit));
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
        <Form action=SaveSplit::PATH>
            <Kept name="link" value=name />
            <fieldset class="form" disabled=!may_edit>{(0..count).map(row).collect_view()}</fieldset>
            {may_edit.then(|| view! {
                <div class="buttons"><button class="button">"Save split"</button> <span class="note">"Clear a destination to remove it."</span></div>
            })}
        </Form>
    }.into_any()
}

async fn change_rules(name: &str, shown: &str, change: impl FnOnce(&mut Vec<Rule>)) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    actor.require(Permission::EditLinks)?;
    let mut rules = hopline.link(&actor, name.into()).await?.rules;
    if version(&rules) != shown {
        return Err(ProblemCode::Conflict.because("The rules were changed meanwhile. Reload the page.").into());
    }
    change(&mut rules);
    let link =
        hopline.edit_link(&actor, name.into(), LinkPatch { rules: Some(Some(rules)), ..LinkPatch::default() }).await?;
    Ok(Done::go(rules_path(&link)).saying("The rules are saved, and in force."))
}

#[server(prefix = "/app/do", endpoint = "save-rule")]
async fn save_rule(link: String, version: String, at: usize, rule: RuleForm) -> Result<Done, Failure> {
    let rule = rule.into_rule()?;
    change_rules(&link, &version, |rules| if at < rules.len() { rules[at] = rule } else { rules.push(rule) }).await
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Move {
    Up,
    Remove,
}

#[server(prefix = "/app/do", endpoint = "move-rule")]
async fn move_rule(link: String, version: String, at: usize, action: Move) -> Result<Done, Failure> {
    change_rules(&link, &version, |rules| match action {
        _ if at >= rules.len() => {}
        Move::Up => rules.swap(at, at.saturating_sub(1)),
        Move::Remove => _ = rules.remove(at),
    })
    .await
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SideForm {
    long_url: String,
    percent: String,
}

#[server(prefix = "/app/do", endpoint = "save-split")]
async fn save_split(link: String, #[server(default)] sides: Vec<SideForm>) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let side =
        |SideForm { long_url, percent }| Ok(Side { long_url, percent: parse_number("split", &percent)?.unwrap_or(50) });
    let split =
        sides.into_iter().filter(|side| !side.long_url.trim().is_empty()).map(side).collect::<Result<_, Failure>>()?;
    let link = hopline
        .edit_link(&actor, link.as_str().into(), LinkPatch { split: Some(Some(split)), ..LinkPatch::default() })
        .await?;
    Ok(Done::go(rules_path(&link)).saying("The split is saved, and in force."))
}
