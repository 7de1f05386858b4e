use flate2::{Compression, write::GzEncoder};

use super::*;

const MYSQLDUMP: &str = r#"/*M!999999\- enable the sandbox mode */
-- MariaDB dump; it's invented
/*!40101 SET NAMES utf8mb4 */;
CREATE TABLE `blog_log` (`id` int, `note` text);
INSERT INTO `blog_log` VALUES (1,'x;\nINSERT INTO `go_url` VALUES (\'no\');');
INSERT INTO `go_log` VALUES (1,'2024-05-04 02:45:16','Wiki','direct','Agent\0/1','203.0.113.9','gb'),
(2,'2024-05-04 03:00:00','Wiki','https://News.example.org/a?b','Agent\0/1','203.0.113.9',''),
(3,'2024-05-04 04:00:00','wiki','http://203.0.113.9/','Agent\0/1','203.0.113.10',NULL),
(4,'0000-00-00 00:00:00','wiki','direct','','','');
DROP TABLE IF EXISTS `go_url`;
CREATE TABLE `go_url` (
  `url` text NOT NULL COMMENT 'where, (roughly',
  `keyword` varchar(100) CHARACTER SET utf8mb4 NOT NULL DEFAULT '',
  `title` text,
  `timestamp` timestamp NOT NULL DEFAULT current_timestamp(),
  `ip` varchar(41) NOT NULL,
  `clicks` int(10) unsigned NOT NULL,
  PRIMARY KEY (`keyword`),
  KEY `ip` (`ip`,`clicks`)
) ENGINE=InnoDB;
INSERT INTO `go_url` VALUES ('https://example.com/a_(b),c;--','Wiki','Zoë\'s \"a\\b\"\r\nit''s','2020-01-02 03:04:05','203.0.113.9',17),('short'),('https://example.com',0x77696b69,NULL,'2020-01-02 03:04:05','',1);
"#;

fn packed(text: &str) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn a_dump_gives_links_and_clicks_but_no_address() {
    let latin1 = encoding_rs::WINDOWS_1252.encode(MYSQLDUMP).0.into_owned();
    for saved in [MYSQLDUMP.into(), packed(MYSQLDUMP), utf16(&MYSQLDUMP.replace('\n', "\r\n")), latin1] {
        assert!(layout(file(&saved), &Options::default()).unwrap().is_dump);
        let found = read(saved);
        assert_eq!((found.codes(), found.rejected_rows()), (vec!["Wiki", "wiki"], vec![2]));
        let link = json!({
            "code": "Wiki", "long_url": "https://example.com/a_(b),c;--", "title": r#"Zoë's "a\b" it's"#,
            "created_at": "2020-01-02T03:04:05Z", "total": 17,
        });
        assert_eq!(said(&found.links)[0], link);
        let clicks = json!([
            {"code": "Wiki", "at": "2024-05-04T02:45:16Z", "user_agent": "Agent/1", "country": "GB"},
            {"code": "Wiki", "at": "2024-05-04T03:00:00Z", "user_agent": "Agent/1", "referrer": "news.example.org"},
            {"code": "wiki", "at": "2024-05-04T04:00:00Z", "user_agent": "Agent/1"},
        ]);
        assert_eq!(json!(found.clicks), clicks);
        let visitors = Vec::from_iter(found.clicks.iter().map(|click| click.visitor.unwrap()));
        assert!(visitors[0] == visitors[1] && visitors[1] != visitors[2]);
        assert_ne!(read(MYSQLDUMP).clicks[0].visitor, Some(visitors[0]));
    }
}

#[test]
fn columns_come_from_the_statement_or_else_from_yourls_itself() {
    let found = read(
        "-- phpMyAdmin SQL Dump\nSET SQL_MODE = \"NO_AUTO_VALUE_ON_ZERO\";\nSTART TRANSACTION;\n\
         INSERT IGNORE INTO `db`.`url` (`clicks`, `keyword`, `url`) VALUES\n(3, _binary 'a', 'https://example.com');\n\
         replace into url values ('b','https://example.com','','2020-01-02 03:04:05','',3);\nCOMMIT;",
    );
    assert_eq!((found.codes(), found.links[0].total, found.links[1].total), (vec!["a", "b"], 3, 3));
}

#[test]
fn a_dump_that_is_cut_mixed_or_foreign_is_refused() {
    let gzip = packed(MYSQLDUMP);
    for (saved, why) in [
        (MYSQLDUMP.as_bytes()[..MYSQLDUMP.len() - 9].to_vec(), "cut short"),
        (gzip[..gzip.len() - 20].into(), "cut short"),
        (format!("{MYSQLDUMP}INSERT INTO old_url VALUES ('a');").into(), "“go_url” and “old_url”"),
        ("INSERT INTO posts VALUES (1);".into(), "no YOURLS links"),
        (packed("url\nhttps://example.com"), "Unpack"),
    ] {
        assert!(refusal(saved).detail.contains(why), "{why}");
    }
}
