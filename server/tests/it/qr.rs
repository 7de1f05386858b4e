//! QR codes, read back by a decoder that shares no code with the encoder.

use std::io::Cursor;

use hopline_domain::links::code::as_segment;

use crate::support::{TestSite, URLS, text};

fn decode(side: usize, is_dark: impl FnMut(usize, usize) -> bool) -> String {
    rqrr::PreparedImage::prepare_from_bitmap(side, side, is_dark).detect_grids()[0].decode().unwrap().1
}

pub fn decode_png(bytes: &[u8]) -> (usize, String) {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let side = reader.next_frame(&mut pixels).unwrap().width as usize;
    (side, decode(side, |x, y| pixels[y * side + x] < 128))
}

/// Paints the path's runs, each `Mx yhLENGTHv1h-LENGTHz`.
fn decode_svg(svg: &str) -> String {
    let attribute = |start: &str| svg.split_once(start).unwrap().1.split('"').next().unwrap();
    let side: usize = attribute("viewBox=\"0 0 ").split(' ').next().unwrap().parse().unwrap();
    let mut is_dark = vec![false; side * side];
    for run in attribute("<path d=\"").split_terminator('z') {
        let numbers: Vec<usize> =
            run[1..].split([' ', 'h', 'v']).take(3).map(|number| number.parse().unwrap()).collect();
        is_dark[numbers[1] * side + numbers[0]..][..numbers[2]].fill(true);
    }
    decode(side * 4, |x, y| is_dark[y / 4 * side + x / 4])
}

#[test]
fn both_formats_decode_to_the_link_and_their_scans_are_counted_apart() {
    let site = TestSite::start();
    for (alias, size) in [("menu", 150), ("🎉/café", 333)] {
        let link = site.link(alias);
        let qr = |query: &str| site.owner.get(&format!("{URLS}/{}/qr?{query}", as_segment(alias))).expect(200);
        let (side, scanned) = decode_png(&qr(&format!("format=png&size={size}")).body);
        assert_eq!((side, &scanned), (size, &format!("{}?_qr", text(&link["short_url"]))));
        assert_eq!(decode_svg(&qr("").text()), scanned);
        assert_eq!(site.visit(scanned.strip_prefix(site.hopline.site.origin()).unwrap()), link["long_url"]);
    }
    site.visit("/menu");
    site.settle();
    assert_eq!((site.count("clicks"), site.count("clicks WHERE is_qr")), (3, 2));
}

#[test]
fn the_longest_alias_has_a_code_and_an_absurd_size_has_none() {
    let site = TestSite::start();
    let alias = "🎉".repeat(200);
    site.link(&alias);
    let status = |query| site.owner.get(&format!("{URLS}/{}/qr?{query}", as_segment(&alias))).status;
    assert_eq!(["format=png&size=64", "size=63", "size=4097", "format=gif"].map(status), [200, 400, 400, 400]);
}
