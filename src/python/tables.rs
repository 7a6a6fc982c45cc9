use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::{Array, codes, end_to_end};
use crate::error::{Error, ensure};
use crate::formulas::{self, Formula, Target};
use crate::moments;
use crate::scores::{self, Dependence};

#[pyfunction]
pub fn count<'py>(
    values: PyReadonlyArray2<'py, u16>,
    sizes: Vec<usize>,
    marginals: Vec<Vec<usize>>,
) -> Array<'py, i64> {
    let codes = codes(&values)?;
    end_to_end(values.py(), || crate::count::count(codes, &sizes, &marginals), i64::from)
}

#[pyfunction]
pub fn products<'py>(
    values: PyReadonlyArray2<'py, u16>,
    scores: Vec<(usize, Vec<i16>)>,
    bound: u32,
    is_l1: bool,
) -> Array<'py, i64> {
    let (py, codes) = (values.py(), codes(&values)?);
    Ok(PyArray1::from_vec(py, py.detach(|| moments::products(codes, &scores, bound, is_l1))?))
}

type Table<'py> = Bound<'py, PyArray1<i64>>;

/// Skips the borrow tracking, which takes quadratic time on many views of one array.
fn slices<'a>(tables: &'a [Table]) -> PyResult<Vec<&'a [i64]>> {
    // SAFETY: these are the curator's exact counts, which nothing writes to once they are made.
    tables.iter().map(|table| Ok(unsafe { table.as_slice() }?)).collect()
}

#[pyfunction]
pub fn misfits<'py>(
    tables: Vec<Table>,
    estimates: PyReadonlyArray1<'py, f32>,
    slack: f32,
    spread: f32,
) -> Array<'py, i64> {
    let (py, tables, mut estimates) = (estimates.py(), slices(&tables)?, estimates.as_slice()?);
    ensure(
        tables.iter().map(|table| table.len()).sum::<usize>() == estimates.len(),
        "the estimates have the wrong shape",
    )?;
    let score = |table: &&[i64]| {
        scores::misfit(table, estimates.split_off(..table.len()).unwrap_or_default(), slack, spread)
    };
    Ok(PyArray1::from_vec(py, py.detach(|| tables.iter().map(score).collect())))
}

#[pyfunction]
pub fn dependences<'py>(
    py: Python<'py>,
    kind: &str,
    tables: Vec<Table>,
    child_sizes: Vec<usize>,
) -> Array<'py, i64> {
    let kind = match kind {
        "R" => Dependence::R,
        "F" => Dependence::F,
        "I" => Dependence::Information,
        _ => return Err(Error::Invalid("unknown score").into()),
    };
    let tables = slices(&tables)?;
    let scores =
        tables.iter().zip(child_sizes).map(|(table, size)| scores::dependence(kind, table, size));
    Ok(PyArray1::from_vec(py, py.detach(|| scores.collect::<Result<_, _>>())?))
}

type Floats<'py> = PyReadonlyArray1<'py, f64>;
type FormulaParts = (usize, Vec<(usize, f64)>, f64, bool, bool);

#[pyfunction]
pub fn formula_scores<'py>(
    py: Python<'py>,
    operands: Vec<Floats>,
    targets: Vec<(Floats, Floats, Floats, f64, f64)>,
    formulas: Vec<FormulaParts>,
) -> Array<'py, i64> {
    let operands = operands.iter().map(|own| own.as_slice()).collect::<Result<Vec<_>, _>>()?;
    let mut own_targets = Vec::new();
    for (values, densities, rewards, step, period) in &targets {
        own_targets.push(Target {
            values: values.as_slice()?,
            densities: densities.as_slice()?,
            rewards: rewards.as_slice()?,
            step: *step,
            period: *period,
        });
    }
    let formula = |(target, terms, constant, is_product, is_floored)| Formula {
        target,
        terms,
        constant,
        is_product,
        is_floored,
    };
    let formulas: Vec<_> = formulas.into_iter().map(formula).collect();
    Ok(PyArray1::from_vec(py, py.detach(|| formulas::scores(&operands, &own_targets, &formulas))?))
}
