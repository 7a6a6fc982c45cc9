use numpy::PyArray1;
use pyo3::prelude::*;

use crate::records::{self, Dialect, Header, Records};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Column<'py> = (Vector<'py, i64>, Vector<'py, u8>, Vector<'py, i32>);
type Arrays<'py> = (Vec<Column<'py>>, Vector<'py, u8>, Vector<'py, u32>);

/// `hushtable.io.reading.text_stream.Dialect`.
#[derive(FromPyObject)]
pub struct Punctuation {
    delimiter: Option<char>,
    is_spaced: bool,
    line_end: char,
}

impl Punctuation {
    fn of_width(self, width: usize) -> Dialect {
        Dialect {
            delimiter: self.delimiter.map(|mark| mark as u8),
            is_spaced: self.is_spaced,
            line_end: self.line_end as u8,
            width: width.max(1),
        }
    }
}

fn arrays(py: Python<'_>, records: Records) -> Arrays<'_> {
    let columns = records.columns.into_iter().map(|column| {
        (
            PyArray1::from_vec(py, column.offsets),
            PyArray1::from_vec(py, column.text),
            PyArray1::from_vec(py, column.indices),
        )
    });
    (
        columns.collect(),
        PyArray1::from_vec(py, records.faults),
        PyArray1::from_vec(py, records.widths),
    )
}

#[pyfunction]
pub fn split_cells(record: &str, delimiter: Option<char>) -> Vec<String> {
    let mut cells = Vec::new();
    records::split_cells(record, delimiter.map(|mark| mark as u8), &mut cells);
    cells.into_iter().map(String::from).collect()
}

/// In characters, by which Python slices.
#[pyfunction]
pub fn whole_records(py: Python<'_>, text: &str, dialect: Punctuation, width: usize) -> usize {
    py.detach(|| text[..records::whole_records(text, dialect.of_width(width))].chars().count())
}

#[pyfunction]
pub fn text_records<'py>(
    py: Python<'py>,
    text: &str,
    dialect: Punctuation,
    names: Vec<String>,
    labels: Vec<String>,
    wanted: Vec<usize>,
) -> Arrays<'py> {
    let (dialect, header) = (dialect.of_width(names.len()), Header { names, labels, wanted });
    arrays(py, py.detach(|| records::from_text(text, dialect, &header)))
}

#[pyfunction]
pub fn sheet_records(
    py: Python<'_>,
    rows: Vec<Vec<String>>,
    names: Vec<String>,
    labels: Vec<String>,
    wanted: Vec<usize>,
) -> Arrays<'_> {
    arrays(py, py.detach(|| records::from_rows(&rows, &Header { names, labels, wanted })))
}
