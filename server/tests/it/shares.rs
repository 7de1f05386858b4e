//! Shared pages show what was shared, and only for as long as it is.

use hopline_testkit::Client;
use serde_json::{Value, json};

use crate::support::{OWNER, TestSite, path_of, text};

/// A shared page that is open in a browser.
struct OpenPage {
    node: Client,
    token: String,
    board: Value,
}

impl OpenPage {
    fn on(node: &Client, share: &Value) -> Self {
        let token = text(&share["url"]).rsplit('/').next().unwrap().to_owned();
        Self { node: Client::new(&node.origin), token, board: Value::Null }
    }

    /// All that is on show after one refresh.
    fn refresh(&mut self) -> String {
        let call = json!({"source": {"Shared": self.token}, "query": "", "seen": self.board["version"]});
        let fresh = self.node.post("/app/do/load-board", call).expect(200).json();
        if !fresh.is_null() {
            self.board = fresh;
        }
        self.board.to_string()
    }
}

#[test]
fn an_edit_leaves_a_shared_page_at_its_next_refresh_on_every_node() {
    let site = TestSite::start();
    let sibling = site.instance.sibling();
    let other = sibling.serve(&[]);
    let codes = ["untagged", "referenced", "in-bulk", "deleted"];
    for code in codes {
        site.create(json!({"long_url": "example.com", "custom_alias": code, "tags": ["t"]}));
        site.visit(&format!("/{code}"));
    }
    site.settle();
    let share = |subject| site.owner.post("/api/v1/shares", subject).expect(200).json();
    let (of_tag, of_link) = (share(json!({"tag": "t"})), share(json!({"link": "referenced"})));
    let mut pages = [OpenPage::on(&site.owner, &of_tag), OpenPage::on(&other.client, &of_tag)];
    let mut page_of_link = OpenPage::on(&other.client, &of_link);
    assert!(page_of_link.refresh().contains("referenced"));

    for code in codes {
        assert!(pages.iter_mut().all(|page| page.refresh().contains(code)), "{code}");
        let link = format!("/api/v1/urls/{code}");
        match code {
            "untagged" => site.owner.patch(&link, json!({"tags": []})).expect(200),
            "referenced" => site.owner.patch(&link, json!({"reference": "r"})).expect(200),
            "in-bulk" => site
                .owner
                .post("/api/v1/actions", json!({"action": "untag", "codes": [code], "tags": ["t"]}))
                .expect(200),
            _ => site.owner.delete(&link).expect(204),
        };
        assert!(pages.iter_mut().all(|page| !page.refresh().contains(code)), "{code}");
    }
    assert!(!page_of_link.refresh().contains("referenced"));
    assert!(!site.visitor().get(path_of(text(&of_tag["url"]))).expect(200).text().contains("untagged"));
}

#[test]
fn making_links_does_not_count_as_an_edit() {
    let site = TestSite::start();
    site.link("a");
    let last_edit = || site.rows::<i64>("SELECT last_edit FROM feed_head");
    let before = last_edit();
    site.link("b");
    assert_eq!(last_edit(), before);
}

#[test]
fn the_list_names_all_that_a_page_is_bound_to_and_the_page_does_not() {
    let site = TestSite::start();
    site.create(json!({"long_url": "example.com", "custom_alias": "sale", "tags": ["inner"], "reference": "r"}));
    let share = site.owner.post("/api/v1/shares", json!({"link": "sale", "tag": "inner"})).expect(200).json();
    let list = site.signed_in(OWNER).get("/app/settings/shared").expect(200).text();
    assert!(list.contains("/sale”, only within the tag “inner”"), "{list}");
    let page = OpenPage::on(&site.owner, &share).refresh();
    assert!(!page.contains("inner") && !page.contains("sale"), "{page}");
}
