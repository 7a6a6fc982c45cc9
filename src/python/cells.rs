use numpy::{PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use super::{Array, filled};
use crate::{cells, values};

type Parsed<'py> = (Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<f64>>);
type Strings<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<u8>>);

/// Takes the buffers of an Arrow large string array.
fn strings<'a>(offsets: &[i64], text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    offsets.windows(2).map(|at| &text[at[0] as usize..at[1] as usize])
}

#[pyfunction]
pub fn parse_cells<'py>(
    offsets: PyReadonlyArray1<'py, i64>,
    text: PyReadonlyArray1<u8>,
) -> PyResult<Parsed<'py>> {
    let (py, offsets, text) = (offsets.py(), offsets.as_slice()?, text.as_slice()?);
    let (forms, spellings, values): (Vec<_>, Vec<_>, Vec<_>) = py.detach(|| {
        let cells = strings(offsets, text).map(|cell| cells::parse(&String::from_utf8_lossy(cell)));
        cells.map(|cell| (cell.form as u8, cell.spelling, cell.values)).collect()
    });
    Ok((
        PyArray1::from_vec(py, forms),
        PyArray1::from_vec(py, spellings),
        PyArray1::from_vec(py, values.into_flattened()),
    ))
}

#[pyfunction]
pub fn read_dates<'py>(
    offsets: PyReadonlyArray1<'py, i64>,
    text: PyReadonlyArray1<u8>,
    order: usize,
    last_year: i16,
) -> Array<'py, f64> {
    let (py, offsets, text) = (offsets.py(), offsets.as_slice()?, text.as_slice()?);
    let read = |cell| cells::read_date(&String::from_utf8_lossy(cell), order, last_year);
    Ok(PyArray1::from_vec(py, py.detach(|| strings(offsets, text).map(read).collect())))
}

#[pyfunction]
pub fn spell_keys<'py>(
    offsets: PyReadonlyArray1<'py, i64>,
    text: PyReadonlyArray1<u8>,
) -> PyResult<Strings<'py>> {
    let (py, offsets, text) = (offsets.py(), offsets.as_slice()?, text.as_slice()?);
    let (mut ends, mut keys) = (vec![0], String::new());
    py.detach(|| {
        for cell in strings(offsets, text) {
            cells::key::spell(&String::from_utf8_lossy(cell), &mut keys);
            ends.push(keys.len() as i64);
        }
    });
    Ok((PyArray1::from_vec(py, ends), PyArray1::from_vec(py, keys.into_bytes())))
}

#[pyfunction]
pub fn hash_cells<'py>(
    offsets: PyReadonlyArray1<'py, i64>,
    text: PyReadonlyArray1<u8>,
) -> Array<'py, u64> {
    let (py, offsets, text) = (offsets.py(), offsets.as_slice()?, text.as_slice()?);
    Ok(PyArray1::from_vec(
        py,
        py.detach(|| strings(offsets, text).map(xxhash_rust::xxh3::xxh3_64).collect()),
    ))
}

#[derive(FromPyObject)]
pub enum Indices<'py> {
    Narrow(PyReadonlyArray1<'py, u8>),
    Medium(PyReadonlyArray1<'py, u16>),
    Wide(PyReadonlyArray1<'py, u32>),
}

/// Evaluates `$body` without the GIL, with `$slice` bound to indices of whichever width.
macro_rules! with_indices {
    ($indices:expr, $slice:ident => $body:expr) => {
        with_indices!($indices, $slice, $body, Narrow Medium Wide)
    };
    ($indices:expr, $slice:ident, $body:expr, $($width:ident)*) => {
        match $indices {
            $(Indices::$width(array) => {
                let $slice = array.as_slice()?;
                Ok(array.py().detach(|| $body)?)
            })*
        }
    };
}

#[pyfunction]
pub fn encode(
    indices: Indices,
    table: PyReadonlyArray1<u16>,
    mut codes: PyReadwriteArray1<u16>,
) -> PyResult<()> {
    let (table, codes) = (table.as_slice()?, codes.as_slice_mut()?);
    with_indices!(indices, indices => values::look_up(indices, table, codes))
}

#[pyfunction]
pub fn tally(indices: Indices, mut counts: PyReadwriteArray1<i64>) -> PyResult<()> {
    let counts = counts.as_slice_mut()?;
    with_indices!(indices, indices => values::tally(indices, counts))
}

#[pyfunction]
pub fn decode<'py>(
    codes: PyReadonlyArray1<'py, u16>,
    table: PyReadonlyArray1<i64>,
) -> Array<'py, i64> {
    let (py, codes, table) = (codes.py(), codes.as_slice()?, table.as_slice()?);
    filled(py, codes.len(), |found| values::look_up(codes, table, found))
}

#[pyfunction]
pub fn scatter<'py>(
    pieces: PyReadonlyArray1<'py, u16>,
    starts: Vec<f64>,
    widths: Vec<f64>,
    whole: bool,
    seed: u64,
) -> Array<'py, f64> {
    let (py, pieces) = (pieces.py(), pieces.as_slice()?);
    filled(py, pieces.len(), |found| values::scatter(pieces, &starts, &widths, whole, seed, found))
}

#[pyfunction]
pub fn search_sorted<'py>(
    edges: PyReadonlyArray1<'py, f64>,
    values: PyReadonlyArray1<f64>,
) -> Array<'py, i64> {
    let (py, edges, values) = (edges.py(), edges.as_slice()?, values.as_slice()?);
    filled(py, values.len(), |places| {
        values::search_sorted(edges, values, places);
        Ok(())
    })
}

#[pyfunction]
pub fn rank_in_groups<'py>(
    groups: PyReadonlyArray1<'py, u32>,
    hashes: PyReadonlyArray1<u64>,
) -> Array<'py, i64> {
    let (py, groups, hashes) = (groups.py(), groups.as_slice()?, hashes.as_slice()?);
    filled(py, groups.len(), |ranks| values::rank_in_groups(groups, hashes, ranks))
}
