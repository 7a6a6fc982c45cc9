//! The bindings: they convert arguments, release the GIL, and hold no logic.

mod cells;
mod estimators;
mod network;
mod noise;
mod records;
mod tables;

use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::codes::Codes;
use crate::error::{Error, Result, ensure};

type Array<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;

pyo3::import_exception!(hushtable.errors, LimitError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::TooLarge(cells) => LimitError::new_err(format!(
                "this needs a table of {cells:.3e} cells: use fewer columns"
            )),
        }
    }
}

/// A new array, written without the GIL. NumPy allocates it, since NumPy asks for huge pages.
fn filled<T: Element + Send>(
    py: Python<'_>,
    length: usize,
    fill: impl FnOnce(&mut [T]) -> Result<()> + Send,
) -> Array<'_, T> {
    let array = PyArray1::zeros(py, length, false);
    let mut guard = array.readwrite();
    let slice = guard.as_slice_mut()?;
    py.detach(|| fill(slice))?;
    Ok(array)
}

/// Computes tables without the GIL and lays them end to end in one array.
fn end_to_end<S: Copy + Send + Sync, T: Element + Send>(
    py: Python<'_>,
    compute: impl FnOnce() -> Result<Vec<Vec<S>>> + Send,
    convert: impl Fn(S) -> T + Sync,
) -> Array<'_, T> {
    let tables = py.detach(compute)?;
    filled(py, tables.iter().map(Vec::len).sum(), |mut rest| {
        for table in &tables {
            let place = rest.split_off_mut(..table.len()).unwrap_or_default();
            place.iter_mut().zip(table).for_each(|(place, &value)| *place = convert(value));
        }
        Ok(())
    })
}

fn codes<'a>(array: &'a PyReadonlyArray2<u16>) -> PyResult<Codes<'a>> {
    ensure(array.is_c_contiguous(), "codes must be stored column by column")?;
    Ok(Codes { values: array.as_slice()?, rows: array.shape()[1] })
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::cells::{
        decode, encode, hash_cells, parse_cells, rank_in_groups, read_dates, scatter,
        search_sorted, spell_keys, tally,
    };
    #[pymodule_export]
    use super::estimators::{Graphical, Softmax, Weights};
    #[pymodule_export]
    use super::network::{Network, draw_given};
    #[pymodule_export]
    use super::noise::Sampler;
    #[pymodule_export]
    use super::records::{sheet_records, split_cells, text_records, whole_records};
    #[pymodule_export]
    use super::tables::{count, dependences, formula_scores, misfits, products};

    #[pymodule_export]
    const MAX_POINTS: usize = crate::formulas::MAX_POINTS;
    #[pymodule_export]
    const MAX_RATE: f64 = crate::noise::MAX_RATE;
    #[pymodule_export]
    const MAX_RECORD_BYTES: usize = crate::records::MAX_RECORD_BYTES;
}
