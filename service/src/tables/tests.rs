use std::io::{Cursor, Write};

use proptest::{prelude::*, test_runner::RngSeed};
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::*;

const CLEAN: &str = "name,phone\nZoë Müller,+44 7700 900123\nJosé,07700900124\n";

fn open(bytes: impl AsRef<[u8]>, expected: &[&str]) -> Result<Table, Problem> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    Table::open(file, expected)
}

/// The header and then each row, with `¦` between cells.
fn read(bytes: impl AsRef<[u8]>, expected: &[&str]) -> Vec<String> {
    let table = open(bytes, expected).unwrap();
    [table.columns.join("¦")].into_iter().chain(table.map(|row| row.unwrap().cells.join("¦"))).collect()
}

fn numbers(bytes: impl AsRef<[u8]>) -> Vec<u32> {
    open(bytes, &[]).unwrap().map(|row| row.unwrap().number).collect()
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, code: ProblemCode, words: &str) {
    let problem = open(bytes, &[]).and_then(|table| table.collect::<Result<Vec<_>, _>>()).unwrap_err();
    assert_eq!((problem.code, problem.field.as_deref()), (code, Some("file")), "{problem}");
    assert!(problem.detail.contains(words), "{problem}");
}

fn csv(rows: &[Vec<String>]) -> Vec<u8> {
    let mut writer = CsvWriter::new(Vec::new()).unwrap();
    rows.iter().for_each(|row| writer.row(row).unwrap());
    writer.finish().unwrap()
}

fn xlsx(rows: &[&[&str]]) -> Vec<u8> {
    let mut writer = XlsxWriter::new(Vec::new()).unwrap();
    rows.iter().for_each(|row| writer.row(*row).unwrap());
    writer.finish().unwrap()
}

/// A small workbook with one part added or replaced.
fn xlsx_with(name: &str, content: &str) -> Vec<u8> {
    let mut original = ZipArchive::new(Cursor::new(xlsx(&[&["name"], &["Ann"]]))).unwrap();
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..original.len() {
        let part = original.by_index(index).unwrap();
        if part.name_raw() != name.as_bytes() {
            zip.raw_copy_file(part).unwrap();
        }
    }
    zip.start_file(name, SimpleFileOptions::default()).unwrap();
    zip.write_all(content.as_bytes()).unwrap();
    zip.finish().unwrap().into_inner()
}

#[test]
fn every_separator_line_end_and_title_reads_like_the_clean_file() {
    let titles = ["", "Spring\n", "Spring,\n,\n", "\n\nThe spring list\nExported 2026-01-02\n\n", "Spring, by Ann\n"];
    for separator in [",", ";", "\t", "|"] {
        for end in ["\n", "\r\n", "\r"] {
            for (title, expected) in titles.iter().flat_map(|title| [(title, &[][..]), (title, &["Phone"])]) {
                let file = format!("{title}{CLEAN}").replace(',', separator).replace('\n', end);
                assert_eq!(read(&file, expected), read(CLEAN, &[]), "{file:?}");
            }
        }
    }
}

#[test]
fn every_encoding_reads_like_the_clean_file() {
    let marked = format!("\u{feff}{CLEAN}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let western = encoding_rs::WINDOWS_1252.encode(CLEAN).0.into_owned();
    for file in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), western, marked.clone().into_bytes()] {
        assert_eq!(read(file, &[]), ["name¦phone", "Zoë Müller¦+44 7700 900123", "José¦07700900124"]);
    }
    for (encoding, name) in [(encoding_rs::WINDOWS_1251, "Мария Иванова"), (encoding_rs::SHIFT_JIS, "山田さくら")]
    {
        assert_eq!(read(encoding.encode(&format!("name\n{name}")).0, &[]), ["name", name]);
    }
}

#[test]
fn a_legacy_pound_sign_and_a_polish_name_are_told_apart() {
    assert_eq!(read(b"item,price\ntea,\xa35\n", &[])[1], "tea¦£5");
    assert_eq!(read(encoding_rs::WINDOWS_1250.encode("name\nŁukasz Wałęsa\n").0, &[])[1], "Łukasz Wałęsa");
}

#[test]
fn an_accent_late_in_the_file_decides_its_encoding() {
    let file = [b"name,id\n", &b"Ann,1\n".repeat(200_000)[..], b"Jos\xe9,2"].concat();
    assert_eq!(read(file, &[]).last().unwrap(), "José¦2");
}

#[test]
fn a_stray_byte_in_utf8_is_named_and_garbles_nothing() {
    assert_refused([CLEAN.as_bytes(), b"Ren\xe9,1\n"].concat(), ProblemCode::InvalidRequest, "Row 4 is not UTF-8");
}

#[test]
fn an_ambiguous_separator_is_settled_by_a_hint_or_a_sep_line_or_else_refused() {
    let file = "name;price,net\nTea;1,5\n";
    assert_refused(file, ProblemCode::InvalidRequest, "commas or by semicolons");
    assert_eq!(read(file, &["name"]), ["name¦price,net", "Tea¦1,5"]);
    assert_eq!(read(format!("sep=;\r\n{file}"), &[]), read(file, &["name"]));
    assert_eq!(numbers(format!("sep=;\r\n{file}")), [2]);
}

#[test]
fn a_single_column_keeps_its_commas_and_drops_its_title() {
    assert_eq!(read("url\nhttps://a.example/1,2\nhttps://a.example/3,4\n", &[])[1], "https://a.example/1,2");
    assert_eq!(read("name\nAnn\nSmith, Jo\n", &[]), ["name", "Ann", "Smith, Jo"]);
    assert_eq!(read("Spring\n\nphone\n07700900123\n", &[]), ["phone", "07700900123"]);
    assert_eq!(read("phone\nnone\n07700900123\n", &[]), ["phone", "none", "07700900123"]);
}

#[test]
fn a_typed_or_pasted_table_reads_like_a_saved_one() {
    let saved = ["name¦city¦id", "Ann¦Leeds, UK¦1"];
    assert_eq!(read("name, city, id\nAnn, \"Leeds, UK\", 1\n", &[]), saved);
    assert_eq!(read("```csv\nname,city,id\nAnn,\"Leeds, UK\",1\n```\n", &[]), saved);
}

#[test]
fn a_record_is_never_taken_for_the_header() {
    assert_refused("Ann,ann@example.com\nBo,bo@example.com\n", ProblemCode::InvalidRequest, "Row 1 holds data");
    assert_eq!(read("id,channel\n1,email\n2,sms\n", &["email"]).len(), 3);
    assert_eq!(read(",name\n0,Ann\n1,Bo\n", &[])[0], "Column 1¦name");
    assert_eq!(read(format!("Report\nBy,ann@example.com\n\n{CLEAN}"), &[]), read(CLEAN, &[]));
    assert_eq!(read("Sales\nname,2025,2026\nAnn,1,2\n", &[])[0], "name¦2025¦2026");
}

#[test]
fn blank_and_repeated_names_can_be_told_apart() {
    let table = open(" Long URL ,,tag,Tag,tag (2),\na,b,c,d,e,\n", &[]).unwrap();
    assert_eq!(table.columns, ["Long URL", "Column 2", "tag", "Tag (3)", "tag (2)"]);
}

#[test]
fn rows_are_numbered_as_a_spreadsheet_shows_them() {
    for end in ["\n", "\r\n", "\r"] {
        assert_eq!(numbers("\nname,id\n\"Ann\nLee\",1\n\n,,,\n \nBo,2".replace('\n', end)), [3, 7]);
    }
}

#[test]
fn short_rows_are_padded_and_long_rows_lose_nothing() {
    assert_eq!(read("name,id\nAnn\nBo,2,,\nLee, Jo,3\n", &[]), ["name¦id", "Ann¦", "Bo¦2", "Lee¦ Jo¦3"]);
    let late_note = format!(",name,id\n{}note,Bo,2\n", ",Ann,1\n".repeat(60));
    assert_eq!(read(late_note, &[]).last().unwrap(), "Bo¦2¦note");
}

#[test]
fn an_open_quote_is_refused_with_its_row() {
    for rest in ["Cy,3\n", "\"Lee, Jo\",3\nDi,4\n"] {
        assert_refused(format!("name,id\nAnn,1\n\"Bo,2\n{rest}"), ProblemCode::InvalidRequest, "Row 3 opens a quote");
    }
    assert_refused("name;\"id\nAnn;1\n", ProblemCode::InvalidRequest, "Row 1 opens a quote");
    assert_eq!(read("item,id\n5\" nail,1\nsaw,2\n", &[]), ["item¦id", "5\" nail¦1", "saw¦2"]);
}

#[test]
fn nothing_follows_a_problem() {
    let file = [b"\xef\xbb\xbfname\n", &b"Ann\n".repeat(60)[..], b"\xe9\nBo\n"].concat();
    assert!(open(file, &[]).unwrap().last().unwrap().is_err());
}

#[test]
fn other_formats_are_refused_with_advice() {
    let mut ods = ZipWriter::new(Cursor::new(Vec::new()));
    ods.start_file("content.xml", SimpleFileOptions::default()).unwrap();
    let (ods, cut) = (ods.finish().unwrap().into_inner(), &xlsx(&[&["name"]])[..900]);
    for file in [&b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0\0"[..], b"%PDF-1.7\n", b"<html>", b"[\n {", &ods, cut] {
        assert_refused(file, ProblemCode::InvalidRequest, "as CSV");
    }
    for file in [&b""[..], b",,\n \n", &xlsx(&[])] {
        assert_refused(file, ProblemCode::InvalidRequest, "empty");
    }
}

#[test]
fn rows_beyond_the_limits_are_too_large() {
    assert_eq!(open("a,".repeat(MAX_COLUMNS), &[]).unwrap().columns.len(), MAX_COLUMNS);
    for file in ["a,".repeat(MAX_COLUMNS + 1).into(), "a,".repeat(20_000).into(), xlsx(&[&["a"; MAX_COLUMNS + 1]])] {
        assert_refused(file, ProblemCode::TooLarge, "Row 1 has more than 500 columns");
    }
    let long = "x".repeat(30_000);
    for file in [format!("name\n{}", long.repeat(40)).into(), xlsx(&[&["name"], &[long.as_str(); 40]])] {
        assert_refused(file, ProblemCode::TooLarge, "Row 2 is longer");
    }
}

#[test]
fn a_workbook_that_would_fill_the_memory_is_too_large() {
    let mut huge = xlsx_with("xl/sharedStrings.xml", "<sst/>");
    let entry = huge.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    huge[entry + 24..entry + 28].copy_from_slice(&300_000_000_u32.to_le_bytes());
    let endless = xlsx_with("xl/worksheets/sheet1.xml", &"x".repeat(2 * MAX_ROW_BYTES));
    let styles = format!("<name val=\"{}\"/>{}", "x".repeat(100_000), "<xf/>".repeat(5_000));
    for file in [huge, endless, xlsx_with("xl/styles.xml", &styles)] {
        assert_refused(file, ProblemCode::TooLarge, "once unpacked");
    }
}

#[test]
fn the_table_is_found_past_hidden_sheets_cover_sheets_titles_and_margins() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_hidden(true).write(0, 0, "secret").unwrap();
    workbook.add_worksheet().set_active(true);
    workbook.add_worksheet().write(0, 0, "Exported on Monday").unwrap();
    let sheet = workbook.add_worksheet().write(0, 0, "Spring").unwrap();
    sheet.write_row(2, 2, ["name", "note"]).unwrap().write_row(4, 2, ["Ann", "'=1"]).unwrap();
    let file = workbook.save_to_buffer().unwrap();
    assert_eq!(read(&file, &[]), ["name¦note", "Ann¦'=1"]);
    assert_eq!(numbers(&file), [5]);
}

#[test]
fn workbook_values_read_as_excel_shows_them() {
    let day = ExcelDateTime::from_ymd(2026, 3, 1).unwrap().to_excel();
    let cases = [
        (447_700_900_123.0, "General", "447700900123"),
        (0.1 + 0.2, "General", "0.3"),
        (-1234.0, "#,##0.00", "-1234"),
        (501.0, "00000", "00501"),
        (447_700_900_123.0, "\\+0", "+447700900123"),
        (7_700_900_123.0, "\"0\"#", "07700900123"),
        (2_025_550_100.0, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(202) 555-0100"),
        (day, "dd/mm/yyyy", "2026-03-01"),
        (day + 13.0 / 24.0, "m/d/yy h:mm", "2026-03-01T13:00:00"),
        (0.75, "h:mm", "18:00:00"),
    ];
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().write(0, 0, "value").unwrap().write(1, 0, true).unwrap();
    sheet.write(2, 0, Formula::new("=1+1").set_result("2")).unwrap();
    for (row, (value, format, _)) in (3..).zip(cases) {
        sheet.write_with_format(row, 0, value, &Format::new().set_num_format(format)).unwrap();
    }
    let shown = [&["value", "TRUE", "2"][..], &cases.map(|(.., shown)| shown)].concat();
    assert_eq!(read(workbook.save_to_buffer().unwrap(), &[]), shown);
}

#[test]
fn formulas_are_neutralised_and_phone_numbers_are_not() {
    let mut writer = CsvWriter::continuing(Vec::new());
    writer.row(["=1+1", " @A1", "-1+cmd|x", "\tx", "'=1"]).unwrap();
    writer.row(["+44 7700 900123", "-12.5", "'tis"]).unwrap();
    let written = "\"'=1+1\",\"' @A1\",\"'-1+cmd|x\",\"'\tx\",\"''=1\"\n\"+44 7700 900123\",-12.5,\"'tis\"\n";
    assert_eq!(String::from_utf8(writer.finish().unwrap()).unwrap(), written);
    assert_eq!(csv(&[]), "\u{feff}".as_bytes());
}

#[test]
fn a_written_workbook_holds_its_cells_as_typed() {
    let cells = ["=1+1", "007", "", " a\r\nb ", "'+1", "<&>_x000D_"];
    assert_eq!(read(xlsx(&[&["a", "b", "c", "d", "e", "f"], &cells]), &[])[1], cells.join("¦"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_written_reads_back_the_same(
        mut rows in prop::collection::vec(prop::collection::vec("['=+@ \t\r\n\",;|01a.\0-]{0,6}|.{0,8}", 3), 0..60),
    ) {
        rows.retain(|row| extent(row) > 0);
        let file = csv(&[vec![["one", "two", "three"].map(String::from).into()], rows.clone()].concat());
        let read: Vec<_> = open(file, &["one"]).unwrap().map(|row| row.unwrap().cells).collect();
        prop_assert_eq!(read, rows);
    }
}
