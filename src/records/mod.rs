//! Delimited text and sheet rows to columns. No input is an error: a bad record is marked.

mod fault;
mod split;

use std::borrow::Cow;

use foldhash::HashMap;

pub use fault::Fault;
pub use split::{Dialect, MAX_RECORD_BYTES, split_cells, whole_records};

pub type Cell<'a> = Cow<'a, str>;

/// What is public about the rows to come.
pub struct Header {
    /// Empty for a column with no name.
    pub names: Vec<String>,
    /// Declared labels, which never mark a row as a total.
    pub labels: Vec<String>,
    /// The positions of the columns to keep.
    pub wanted: Vec<usize>,
}

/// A column's distinct cells, laid out as an Arrow large string array, and each row's index.
pub struct Column {
    pub offsets: Vec<i64>,
    pub text: Vec<u8>,
    pub indices: Vec<i32>,
}

pub struct Records {
    pub columns: Vec<Column>,
    pub faults: Vec<u8>,
    /// The number of cells in each record, through its last filled one.
    pub widths: Vec<u32>,
}

struct Builder<'a> {
    header: &'a Header,
    records: Records,
    seen: Vec<HashMap<Cell<'a>, i32>>,
}

impl<'a> Builder<'a> {
    fn new(header: &'a Header) -> Self {
        let empty = |_| Column { offsets: vec![0], text: Vec::new(), indices: Vec::new() };
        let columns = header.wanted.iter().map(empty).collect();
        Self {
            header,
            records: Records { columns, faults: Vec::new(), widths: Vec::new() },
            seen: vec![HashMap::default(); header.wanted.len()],
        }
    }

    /// A row with no filled cell is not a record. `known` is a fault that the cells cannot show.
    fn push(&mut self, cells: &[Cell<'a>], known: Fault) {
        let Some(last) = cells.iter().rposition(|cell| !cell.trim().is_empty()) else { return };
        self.records.widths.push(last as u32 + 1);
        self.records.faults.push(fault::of(cells, last + 1, self.header).max(known) as u8);
        let columns = self.records.columns.iter_mut().zip(&mut self.seen);
        for ((column, seen), &position) in columns.zip(&self.header.wanted) {
            let cell = cells.get(position).unwrap_or(&Cow::Borrowed(""));
            let index = seen.get(cell).copied().unwrap_or_else(|| {
                let index = seen.len() as i32;
                seen.insert(cell.clone(), index);
                column.text.extend(cell.as_bytes());
                column.offsets.push(column.text.len() as i64);
                index
            });
            column.indices.push(index);
        }
    }
}

/// `text` starts and ends between records, and has U+FFFD for bytes that did not decode.
pub fn from_text(text: &str, dialect: Dialect, header: &Header) -> Records {
    let (mut builder, mut cells) = (Builder::new(header), Vec::new());
    let is_undecoded =
        |text: &str| memchr::memmem::find(text.as_bytes(), "\u{fffd}".as_bytes()).is_some();
    let any_undecoded = is_undecoded(text);
    for record in split::records(text, dialect, true) {
        let record = record.trim_end_matches(['\r', '\n']);
        if record.len() <= MAX_RECORD_BYTES {
            let is_closed = split_cells(record, dialect.delimiter, &mut cells);
            let known = match (any_undecoded && is_undecoded(record), is_closed) {
                (true, _) => Fault::Undecoded,
                (false, false) => Fault::StrayQuote,
                (false, true) => Fault::Sound,
            };
            builder.push(&cells, known);
        }
    }
    builder.records
}

pub fn from_rows(rows: &[Vec<String>], header: &Header) -> Records {
    let mut builder = Builder::new(header);
    for row in rows {
        let mut cells: Vec<Cell> = row.iter().map(Cell::from).collect();
        // A sheet has no short rows: its cells are blank.
        cells.resize(cells.len().max(header.names.len()), Cell::default());
        builder.push(&cells, Fault::Sound);
    }
    builder.records
}
