//! Streams the rows that a MySQL dump inserts, however long its statements are.

use std::{
    collections::HashMap,
    io::{self, BufRead},
};

use encoding_rs::WINDOWS_1252;

use super::values::is_one_of;
use crate::tables::{MAX_COLUMNS, MAX_ROW_BYTES};

/// More than YOURLS's text columns hold. The rest of a longer value is passed over.
const MAX_VALUE_BYTES: usize = MAX_ROW_BYTES / 10;

#[derive(Clone, Copy, PartialEq)]
enum Token {
    /// A keyword, a number or a name without quotes.
    Word,
    Quoted,
    Sign(u8),
    End,
}

/// The start of an `INSERT` statement.
pub(super) struct Insert {
    pub database: String,
    pub table: String,
    /// In lower case. Empty if neither the statement nor a `CREATE TABLE` names them.
    pub columns: Vec<String>,
}

pub(super) struct Dump<R> {
    input: R,
    token: Token,
    /// What the current token says.
    bytes: Vec<u8>,
    database: String,
    is_wanted: fn(&str) -> bool,
    created: HashMap<String, Vec<String>>,
}

impl<R: BufRead> Dump<R> {
    /// `is_wanted` picks tables by their names.
    pub fn new(input: R, is_wanted: fn(&str) -> bool) -> Self {
        let token = Token::Sign(b';');
        Self { input, token, bytes: Vec::new(), database: String::new(), is_wanted, created: HashMap::new() }
    }

    /// Passes over any rows that are left of the one before.
    pub fn next_insert(&mut self) -> io::Result<Option<Insert>> {
        loop {
            while !matches!(self.token, Token::Sign(b';') | Token::End) {
                self.advance()?;
            }
            if self.advance()? == Token::End {
                return Ok(None);
            }
            if self.take(&["use"])? {
                self.database = self.text();
            } else if self.take(&["create"])? && self.take(&["table"])? {
                while self.take(&["if", "not", "exists"])? {}
                let (table, columns) = (self.name()?, self.columns()?);
                if (self.is_wanted)(&table) && self.created.len() < MAX_COLUMNS {
                    self.created.insert(table, columns);
                }
            } else if self.take(&["insert", "replace"])? {
                while self.take(&["low_priority", "delayed", "high_priority", "ignore", "into"])? {}
                let (table, mut columns) = (self.name()?, self.columns()?);
                if (self.is_wanted)(&table) && self.take(&["values", "value"])? {
                    if columns.is_empty() {
                        columns = self.created.get(&table).cloned().unwrap_or_default();
                    }
                    return Ok(Some(Insert { database: self.database.clone(), table, columns }));
                }
            }
        }
    }

    /// Fills `row` with the statement's next values, `NULL` as empty text. False once it has no more.
    pub fn next_row(&mut self, row: &mut Vec<String>) -> io::Result<bool> {
        if self.token != Token::Sign(b'(') {
            return Ok(false);
        }
        row.clear();
        // The last token wins, because a character set may come first, as in `_binary 'text'`.
        self.list(row, |dump, value| *value = dump.value())?;
        if self.token == Token::Sign(b',') && self.advance()? == Token::End {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(true)
    }

    /// The first word of each definition that is not that of a key.
    fn columns(&mut self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        if self.token == Token::Sign(b'(') {
            self.list(&mut names, |dump, name| {
                if name.is_empty() {
                    *name = dump.text().to_lowercase();
                }
            })?;
        }
        names.retain(|name| !is_one_of(name, &["primary", "key", "unique", "index", "fulltext", "constraint"]));
        Ok(names)
    }

    /// Reads from an opening bracket past its closing one, showing `read` each token of each entry.
    fn list(&mut self, entries: &mut Vec<String>, read: impl Fn(&Self, &mut String)) -> io::Result<()> {
        let (mut depth, mut entry) = (1_u64, String::new());
        while depth > 0 {
            match self.advance()? {
                Token::End => return Err(io::ErrorKind::UnexpectedEof.into()),
                Token::Sign(b'(') => depth += 1,
                Token::Sign(sign @ (b',' | b')')) => {
                    if depth == 1 && entries.len() < MAX_COLUMNS {
                        entries.push(std::mem::take(&mut entry));
                    }
                    depth -= u64::from(sign == b')');
                }
                Token::Sign(_) => {}
                Token::Word | Token::Quoted => read(self, &mut entry),
            }
        }
        self.advance().map(drop)
    }

    /// Without the database that may stand before it.
    fn name(&mut self) -> io::Result<String> {
        let mut name = self.text();
        while self.advance()? == Token::Sign(b'.') {
            self.advance()?;
            name = self.text();
        }
        Ok(name)
    }

    fn take(&mut self, keywords: &[&str]) -> io::Result<bool> {
        let is_there = self.token == Token::Word && is_one_of(&self.text(), keywords);
        if is_there {
            self.advance()?;
        }
        Ok(is_there)
    }

    fn value(&self) -> String {
        match (self.token, &self.bytes[..]) {
            (Token::Word, word) if word.eq_ignore_ascii_case(b"null") => String::new(),
            (Token::Word, [b'0', b'x', digits @ ..]) => text(&hex::decode(digits).unwrap_or_default()),
            _ => self.text(),
        }
    }

    fn text(&self) -> String {
        text(&self.bytes)
    }

    fn advance(&mut self) -> io::Result<Token> {
        self.token = loop {
            self.bytes.clear();
            let Some(byte) = self.byte()? else { break Token::End };
            match (byte, self.peek()?) {
                (b'#', _) | (b'-', Some(b'-')) => _ = self.input.skip_until(b'\n')?,
                (b'/', Some(b'*')) => while self.input.skip_until(b'*')? > 0 && !self.skip(b'/')? {},
                (b'\'' | b'"' | b'`', _) => break self.quoted(byte)?,
                _ if byte.is_ascii_whitespace() => {}
                _ if is_in_word(byte) => {
                    self.bytes.push(byte);
                    self.keep_while(is_in_word)?;
                    break Token::Word;
                }
                _ => break Token::Sign(byte),
            }
        };
        Ok(self.token)
    }

    fn quoted(&mut self, quote: u8) -> io::Result<Token> {
        loop {
            self.keep_while(|byte| byte != quote && (byte != b'\\' || quote == b'`'))?;
            let meant = match self.byte()?.ok_or(io::ErrorKind::UnexpectedEof)? {
                b'\\' => match self.byte()?.ok_or(io::ErrorKind::UnexpectedEof)? {
                    b'0' => 0,
                    b'b' => 8,
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    b'Z' => 26,
                    other => other,
                },
                _ if self.skip(quote)? => quote,
                _ => return Ok(Token::Quoted),
            };
            self.bytes.extend((self.bytes.len() < MAX_VALUE_BYTES).then_some(meant));
        }
    }

    fn keep_while(&mut self, belongs: impl Fn(u8) -> bool) -> io::Result<()> {
        loop {
            let buffer = self.input.fill_buf()?;
            let length = buffer.iter().position(|&byte| !belongs(byte)).unwrap_or(buffer.len());
            let is_over = length < buffer.len() || buffer.is_empty();
            self.bytes.extend_from_slice(&buffer[..length.min(MAX_VALUE_BYTES - self.bytes.len())]);
            self.input.consume(length);
            if is_over {
                return Ok(());
            }
        }
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.input.fill_buf()?.first().copied())
    }

    fn byte(&mut self) -> io::Result<Option<u8>> {
        Ok(self.peek()?.inspect(|_| self.input.consume(1)))
    }

    fn skip(&mut self, byte: u8) -> io::Result<bool> {
        let is_next = self.peek()? == Some(byte);
        self.input.consume(is_next.into());
        Ok(is_next)
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'-' | 0x80..)
}

/// What is not UTF-8 is taken for `latin1`, as MySQL calls Windows-1252.
fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned(), str::to_owned)
}
