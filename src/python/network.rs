use numpy::{
    PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::{Array, codes, filled};
use crate::network::{self, Evidence};

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Tables<'py> = Vec<(Vec<usize>, Floats<'py>)>;
type Term<'py> = (usize, Floats<'py>, Tables<'py>);

#[pyclass(frozen, module = "hushtable._core")]
pub struct Network(pub network::Network);

#[pymethods]
impl Network {
    #[new]
    #[pyo3(signature = (sizes, tables, terms = Vec::new()))]
    fn new(py: Python, sizes: Vec<usize>, tables: Tables, terms: Vec<Term>) -> PyResult<Self> {
        let tables = tables
            .into_iter()
            .map(|(family, table)| Ok((family, table.to_vec()?)))
            .collect::<PyResult<_>>()?;
        let narrow = |own: Floats| own.readonly().as_array().iter().map(|&x| x as f32).collect();
        let term = |(child, loadings, tables): Term| network::Term {
            child,
            loadings: narrow(loadings),
            tables: tables.into_iter().map(|(context, table)| (context, narrow(table))).collect(),
        };
        let terms = terms.into_iter().map(term).collect();
        Ok(Self(py.detach(|| network::Network::new(sizes, tables)?.with_terms(terms))?))
    }

    #[getter]
    fn is_exact(&self) -> bool {
        self.0.is_exact()
    }

    #[getter]
    fn sizes(&self) -> Vec<usize> {
        self.0.sizes.clone()
    }

    #[getter]
    fn cells(&self) -> usize {
        let terms = self.0.terms().flat_map(|term| &term.tables).map(|own| own.1.len());
        self.0.nodes.iter().map(|node| node.table.len()).chain(terms).sum()
    }

    fn tables<'py>(&self, py: Python<'py>) -> Tables<'py> {
        self.0
            .nodes
            .iter()
            .map(|node| (node.family.clone(), PyArray1::from_slice(py, &node.table)))
            .collect()
    }

    fn terms<'py>(&self, py: Python<'py>) -> Vec<Term<'py>> {
        let wide = |values: &[f32]| PyArray1::from_iter(py, values.iter().copied().map(f64::from));
        let term = |term: &network::Term| {
            let tables = term.tables.iter().map(|(context, table)| (context.clone(), wide(table)));
            (term.child, wide(&term.loadings), tables.collect())
        };
        self.0.terms().map(term).collect()
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Vec<usize>, Tables<'py>, Vec<Term<'py>>) {
        (self.sizes(), self.tables(py), self.terms(py))
    }

    fn evidence_factors<'py>(&self, py: Python<'py>, proposals: usize, seed: u64) -> Floats<'py> {
        PyArray1::from_vec(py, py.detach(|| self.0.evidence_factors(proposals, seed)))
    }

    fn marginal<'py>(&self, py: Python<'py>, columns: Vec<usize>) -> Array<'py, f64> {
        Ok(PyArray1::from_vec(py, py.detach(|| self.0.marginal(&columns))?))
    }

    fn condition<'py>(
        &self,
        columns: Vec<usize>,
        patterns: PyReadonlyArray2<'py, u16>,
        weights: Vec<(usize, Vec<f64>)>,
        max_cells: f64,
    ) -> PyResult<(Self, Floats<'py>)> {
        let evidence =
            Evidence { columns: &columns, patterns: codes(&patterns)?, weights: &weights };
        let (network, probabilities) =
            patterns.py().detach(|| self.0.condition(&evidence, max_cells))?;
        Ok((Self(network), PyArray1::from_vec(patterns.py(), probabilities)))
    }

    fn draw(&self, py: Python, mut codes: PyReadwriteArray2<u16>, seed: u64) -> PyResult<()> {
        let codes = codes.as_slice_mut()?;
        Ok(py.detach(|| self.0.draw(codes, seed))?)
    }

    fn balance(
        &self,
        py: Python,
        mut codes: PyReadwriteArray2<u16>,
        columns: Vec<usize>,
        tables: usize,
        seed: u64,
    ) -> PyResult<()> {
        let codes = codes.as_slice_mut()?;
        Ok(py.detach(|| self.0.balance(codes, &columns, tables, seed))?)
    }
}

#[pyfunction]
pub fn draw_given<'py>(
    given: PyReadonlyArray1<'py, u16>,
    table: PyReadonlyArray2<f64>,
    seed: u64,
) -> Array<'py, u16> {
    let (py, given, width, table) =
        (given.py(), given.as_slice()?, table.shape()[1], table.as_slice()?);
    filled(py, given.len(), |drawn| network::draw_given(given, table, width, seed, drawn))
}
