use hopline_domain::{accounts::Permission, links::code::as_segment};
use leptos::{prelude::*, server_fn::ServerFn};

use super::Section;
use crate::{
    failure::Failure,
    stats::analytics_path,
    ui::{Act, Confirm, Inline, InlineField},
    web::{Caller, Done, PageResult, caller},
};

pub async fn tags_page(caller: Caller) -> PageResult {
    let tags = caller.hopline.tags(&caller.actor).await?;
    let lead = match tags.is_empty() {
        true => "There are none yet. Give a link a tag, and it will show here.",
        false => "Renaming or deleting a tag changes it on every link. The links themselves stay.",
    };
    caller.settings_page("Tags", || {
        view! {
            <Section title="All tags" lead><ul class="entries">{tags.into_iter().map(tag).collect_view()}</ul></Section>
        }
    })
}

fn tag(name: String) -> AnyView {
    let changes = caller().actor.may(Permission::EditLinks).then(|| {
        let (with, label, value) = (vec![("tag", name.clone())], format!("New name of {name}"), name.clone());
        view! {
            <Inline action=RenameTag::PATH with=with.clone()>
                <InlineField name="name" label value required=true />
                <button class="button small">"Rename"</button>
            </Inline>
            <Confirm label="Delete" warning="The tag comes off every link, and pages shared for it stop working.">
                <Act action=DeleteTag::PATH with class="button small danger">"Delete the tag"</Act>
            </Confirm>
        }
    });
    view! { <li><div><a class="chip" href=format!("/app/links?tag={}", as_segment(&name))>{name.clone()}</a></div>
    <a class="button small quiet" href=analytics_path("tag", &name)>"Figures"</a> {changes}</li> }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "rename-tag")]
async fn rename_tag(tag: String, name: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.rename_tag(&actor, &tag, &name).await?;
    Ok(Done::stay().saying("The tag is renamed."))
}

#[server(prefix = "/app/do", endpoint = "delete-tag")]
async fn delete_tag(tag: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.delete_tag(&actor, &tag).await?;
    Ok(Done::stay().saying("The tag is deleted."))
}
