use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::{Array, filled};
use crate::{cells, values};

type Parsed<'py> = (Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<f64>>);

/// Takes the buffers of an Arrow large string array.
#[pyfunction]
pub fn parse_cells<'py>(
    offsets: PyReadonlyArray1<'py, i64>,
    text: PyReadonlyArray1<u8>,
) -> PyResult<Parsed<'py>> {
    let (py, offsets, text) = (offsets.py(), offsets.as_slice()?, text.as_slice()?);
    let (forms, spellings, values): (Vec<_>, Vec<_>, Vec<_>) = py.detach(|| {
        let cells = offsets.windows(2).map(|at| {
            cells::parse(&String::from_utf8_lossy(&text[at[0] as usize..at[1] as usize]))
        });
        cells.map(|cell| (cell.form as u8, cell.spelling as u8, cell.values)).collect()
    });
    Ok((
        PyArray1::from_vec(py, forms),
        PyArray1::from_vec(py, spellings),
        PyArray1::from_vec(py, values.into_flattened()),
    ))
}

#[pyfunction]
pub fn encode<'py>(
    indices: PyReadonlyArray1<'py, i32>,
    table: PyReadonlyArray1<u16>,
) -> Array<'py, u16> {
    let (py, indices, table) = (indices.py(), indices.as_slice()?, table.as_slice()?);
    filled(py, indices.len(), |codes| values::look_up(indices, table, codes))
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
