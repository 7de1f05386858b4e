use super::*;

fn published(text: &str) -> Option<List> {
    List::published(text).map(|(list, _)| List::from_bytes(&list.to_bytes()))
}

fn holds(list: &List, url: &str) -> bool {
    list.holds(Url::parse(url).unwrap().as_str())
}

#[test]
fn every_common_form_lists_a_host_with_its_subdomains_and_spellings() {
    for text in [
        "bad.example",
        "# note\n\n BAD.example. # why",
        "127.0.0.1 localhost\n0.0.0.0 0.0.0.0\n0.0.0.0\tother.example bad.example",
        "*.bad.example",
        "[Adblock]\n! note\n||bad.example^\nnotbad.example##.ad\n@@||notbad.example^",
        "address=/bad.example/0.0.0.0",
        "https://bad.example/",
        "||bad.example^$doc,important\n||notbad.example^$script",
        "bad.example/*",
        "http://bad.example,2026-01-01,phish",
        r#""2026-01-01 10:00:00", "1.5", "bad.example", "https://notbad.example""#,
        "id,url\n\"7\",\"http://bad.example\",\"https://notbad.example/7\"",
    ] {
        let list = published(text).unwrap();
        for url in [
            "https://bad.example",
            "http://a.b.Bad.Example.:8080/x?y",
            "https://ｂad。example/",
            "https://%62ad.example",
            "app://BAD.example/x",
            "microsoft-edge:https://bad.example",
            "ftp://bad.example",
            "edge:https:bad.example",
            "intent://a#Intent;S.url=https%3A%2F%2Fbad.example;end",
        ] {
            assert!(holds(&list, url), "{text}: {url}");
        }
        for url in [
            "https://notbad.example",
            "https://bad.example.org",
            "https://good.example/bad.example?https://bad.example",
            "http://localhost",
            "mailto:a@good.example?body=https://bad.example",
        ] {
            assert!(!holds(&list, url), "{text}: {url}");
        }
    }
    let list = published("bücher.example\n192.0.2.1\n198.51.100.0/24").unwrap();
    assert!(
        [
            "https://xn--bcher-kva.example",
            "http://0xc0000201",
            "http://198.51.100.7/x",
            "http://[::ffff:192.0.2.1]:81/"
        ]
        .iter()
        .all(|url| holds(&list, url))
    );
}

#[test]
fn an_address_lists_only_what_lies_below_it() {
    let list =
        published("http://www.docs.example/forms/a%20b/\nhttps://docs.example/view?id=1\nhttps://app.example/#/login")
            .unwrap();
    for url in [
        "https://docs.example/forms/a b",
        "https://m.docs.example//forms/%61%20b/c?x#y",
        "https://docs.example/view?id=1&utm=2",
        "https://app.example/#/login",
    ] {
        assert!(holds(&list, url), "{url}");
    }
    for url in [
        "https://docs.example",
        "https://docs.example/forms/a bc",
        "https://docs.example/view?id=12",
        "https://app.example/",
    ] {
        assert!(!holds(&list, url), "{url}");
    }
}

#[test]
fn an_error_page_is_no_list() {
    for text in [
        "",
        r#"{"message":"limit","url":"https://docs.example/"}"#,
        "# nothing",
        "com\n.org",
        "<html>\n<h1>Too many requests</h1>\nPlease write to us at help.example or try again later",
    ] {
        assert!(published(text).is_none(), "{text}");
    }
    assert!(
        List::typed("list", "a.example, wiki\nmailto:")
            .is_ok_and(|list| holds(&list, "mailto:a@b.example") && holds(&list, "http://wiki/x"))
    );
    assert!(List::typed("list", "ok.example").is_ok_and(|list| !list.admits("intent://ok.example#Intent;end")));
    assert!(
        List::typed("list", "a.example # a note, too\nscam.example fake shop")
            .is_err_and(|problem| problem.detail.starts_with("Line 2"))
    );
}

/// Each address is held exactly if it is marked with `+`, in a published list and in a typed one.
#[track_caller]
fn check(rules: &str, urls: &[&str]) {
    for list in [published(&format!("{rules}\n||other.example^$doc,important")).unwrap(), List::saved(rules)] {
        for url in urls {
            let (mark, address) = url.split_at(1);
            assert_eq!(holds(&list, &format!("https://{address}")), mark == "+", "{rules}: {url}");
        }
    }
}

#[test]
fn a_reason_is_a_note_whatever_it_holds() {
    for options in [
        "doc,reason=See https://real.example",
        "doc,reason=malicious",
        "reason=Not real.example, but a fake of it,all",
        r#"reason="scam,script, see real.example",document"#,
        r"doc,reason='real.example\'s twin,image'",
        "all,reason=Asks $5 for real.example/app # real.example",
        "all,reason=Asks $$ for real.example/app",
        "_,doc,___",
    ] {
        let rule = format!("||fake.example^${options}");
        check(&rule, &["+fake.example", "+www.fake.example/x", "-real.example", "-real.example/app"]);
        assert_eq!(List::published(&rule).unwrap().1, 1, "{rule}");
        let typed = List::typed("allowlist", &rule).unwrap();
        assert!(typed.admits("https://fake.example/") && !typed.admits("https://real.example/"), "{rule}");
    }
}

#[test]
fn only_a_rule_about_opening_a_page_counts() {
    for options in ["doc,script", "all,~popup", "popup", "~script", "1p", "~third-party,doc", "doc,method=get|head"] {
        check(&format!("||a.example^${options}"), &["+a.example"]);
    }
    for options in [
        "script",
        "3p",
        "doc,third-party",
        "all,~doc",
        "script,reason=doc",
        "doc,removeparam=id",
        "doc,csp=script-src 'none' b.example",
        "doc,urlskip=?url",
        "doc,method=post",
        "doc,domain=b.example",
        "dnsrewrite=b.example",
        "client=192.0.2.1",
        "doc,unheard-of",
    ] {
        check(&format!("||a.example^${options}"), &["-a.example", "-b.example"]);
    }
    for line in [
        "a.example,b.example##.ad > b.example",
        "a.example,b.example#@#.ad",
        "a.example#$#body { background: url(https://b.example) }",
        "a.example#%#//scriptlet('set', 'b.example')",
        "a.example##+js(set, b.example)",
        "a.example$$script[src=\"b.example\"]",
        "! ||a.example^",
    ] {
        check(line, &["-a.example", "-b.example"]);
        assert!(published(line).is_none(), "{line}");
    }
}

#[test]
fn a_pattern_has_wildcards_separators_and_anchors_and_ignores_case() {
    check("||a.example/Get*.exe|$doc", &["+a.example/get/x.EXE", "+m.a.example//%67et.exe", "-a.example/get.exe?x"]);
    check("||a.example/Get$doc,match-case", &["+a.example/Getting", "-a.example/get"]);
    check("||a.example/go^$all", &["+a.example/go", "+a.example/go?x", "-a.example/gone", "-a.example"]);
    check("a.example/go$doc,reason=See b.example", &["+a.example/go", "-a.example", "-b.example"]);
    check("||a.example^*&id=$doc", &["+a.example/x?y&id=1", "-a.example/x?id=1"]);
    check("||a.example/|$doc", &["+a.example", "-a.example/x"]);
    check("|https://a.example^$doc", &["+a.example/x", "-b.a.example"]);
    for whole in ["||a.example", "||A.example/", "||a.example^|", "||a.example:8080^", "a.example$all", "*a.example^"] {
        check(whole, &["+a.example/x", "+b.a.example", "-nota.example"]);
    }
    check("||bücher.example^\n||[2001:db8::1]^", &["+xn--bcher-kva.example", "+[2001:db8:0::1]/x"]);
}

#[test]
fn a_pattern_that_names_no_one_site_blocks_none() {
    let rules =
        "||ads.example.\n||ads*.example^\n.example/ads/$doc\n/ads.example/$doc\n-ads.example^\n||example^\n*$doc";
    let list = published(&format!("{rules}\n0.0.0.0 bad.example\n192.0.2.0/24")).unwrap();
    assert!(["https://ads.example/ads/x", "https://ads.example"].iter().all(|url| !holds(&list, url)));
    assert!(["https://bad.example", "http://192.0.2.7"].iter().all(|url| holds(&list, url)));
    assert!(
        List::typed("list", "ok.example\n||ads*.example^").is_err_and(|problem| problem.detail.starts_with("Line 2"))
    );
}

#[test]
fn exceptions_and_domains_narrow_a_rule() {
    check("||a.example^\n@@||ok.a.example^$doc", &["+a.example", "-ok.a.example", "-x.ok.a.example"]);
    check("@@||a.example/help/\n||a.example^$all", &["+a.example/x", "-a.example/help/x"]);
    check(
        "||a.example^\n@@||a.example^$script\n@@||a.example^$ghide\n@@||a.example^$domain=b.example",
        &["+a.example"],
    );
    check("||a.example^$important\n@@||a.example^\n@@||ok.a.example^$important", &["+a.example", "-ok.a.example"]);
    check(
        "||a.example^$document,badfilter\n||a.example^$doc\n||b.example^$doc\n||b.example^$badfilter",
        &["-a.example", "+b.example"],
    );
    check("||a.example^$doc,domain=~ok.a.example|~b.example", &["+a.example", "-ok.a.example"]);
    check("||a.example^$doc,domain=~ok.*|~a_note.*", &["+a.example", "-ok.a.example", "+notok.a.example"]);
    check("$all,ipaddress=192.0.2.1", &["+192.0.2.1/x", "-192.0.2.10", "-a.example"]);
    check("||a.example^\n@@|www.a.example|", &["+a.example", "-www.a.example/x", "+b.www.a.example"]);
    check("||a.example^$doc,denyallow=ok.a.example", &["+a.example", "-ok.a.example"]);
    check("||a.example^$doc,to=bad.a.example", &["-a.example", "+bad.a.example"]);
    check(
        "*$doc,domain=a.example|b.example|~ok.b.example",
        &["+a.example", "+b.example/x", "-ok.b.example", "-c.example"],
    );
    assert!(List::saved("@@||a.example^").is_empty());
}

#[test]
fn signs_of_a_rule_inside_an_address_are_part_of_it() {
    let list = published("https://a.example/pay$all\nhttps://b.example/x^y|z##w").unwrap();
    assert!(["https://a.example/pay$all", "https://b.example/x^y|z##w"].iter().all(|url| holds(&list, url)));
    assert!(!holds(&list, "https://a.example/pay"));
}
