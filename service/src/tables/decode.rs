//! Turns a text file of any encoding into UTF-8.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

const EVIDENCE_BYTES: usize = 100_000;

/// Broken UTF-8 passes through unrepaired, so that the row it is in can be named.
pub(crate) fn utf8(mut file: File, has_mark: bool) -> io::Result<impl Read + Send> {
    let encoding = if has_mark { None } else { legacy_encoding(&file)? };
    file.rewind()?;
    Ok(DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(file))
}

/// The detector is slow and ASCII tells it nothing, so it gets only the other lines, however late they come.
fn legacy_encoding(file: &File) -> io::Result<Option<&'static Encoding>> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let (mut reader, mut line, mut fed) = (BufReader::new(file), Vec::new(), 0);
    let (mut utf8_lines, mut other_lines) = (0, 0);
    while fed < EVIDENCE_BYTES && reader.by_ref().take(EVIDENCE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        if !line.is_ascii() {
            // The detector reads £5 as the Polish Ł5.
            if (0..line.len()).any(|at| !matches!(line[at..], [0..0x80, ..] | [0xa3, b'0'..=b'9', ..])) {
                detector.feed(&line, false);
            }
            fed += line.len();
            match str::from_utf8(&line) {
                Err(error) if error.error_len().is_some() || line.len() < EVIDENCE_BYTES => other_lines += 1,
                _ => utf8_lines += 1,
            }
        }
        line.clear();
    }
    // One stray byte rules UTF-8 out for the detector, which would garble every other row.
    Ok((other_lines > utf8_lines).then(|| detector.guess(None, Utf8Detection::Deny)))
}
