use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::network::Network;
use super::{Array, end_to_end, filled};
use crate::{graphical, measurement, softmax, weights};

/// Read from the attributes of `hushtable.measurement.Measurement`.
#[derive(FromPyObject)]
struct Measurement<'py> {
    columns: Vec<usize>,
    groups: Option<PyReadonlyArray1<'py, u32>>,
    counts: PyReadonlyArray1<'py, f64>,
    precision: PyReadonlyArray1<'py, f64>,
}

impl Measurement<'_> {
    fn owned(self) -> PyResult<measurement::Measurement> {
        let groups = self.groups.map(|groups| groups.to_vec()).transpose()?;
        Ok(measurement::Measurement {
            columns: self.columns,
            groups,
            counts: self.counts.to_vec()?,
            precision: self.precision.to_vec()?,
        })
    }
}

#[pyclass(module = "hushtable._core")]
pub struct Weights(weights::Weights);

#[pymethods]
impl Weights {
    #[new]
    fn new(sizes: Vec<usize>, averaged: bool) -> PyResult<Self> {
        Ok(Self(weights::Weights::uniform(sizes, averaged)?))
    }

    fn add(&mut self, measurement: Measurement) -> PyResult<()> {
        Ok(self.0.add(measurement.owned()?)?)
    }

    fn fit(&mut self, py: Python, total: f64, replays: usize) {
        py.detach(|| self.0.fit(total, replays));
    }

    fn marginals<'py>(
        &self,
        py: Python<'py>,
        marginals: Vec<Vec<usize>>,
        total: f64,
    ) -> Array<'py, f32> {
        end_to_end(py, || self.0.marginals(&marginals), |share| (share * total) as f32)
    }

    fn network(&self, py: Python) -> Network {
        Network(py.detach(|| self.0.network()))
    }
}

#[pyclass(module = "hushtable._core")]
pub struct Graphical(graphical::Graphical);

#[pymethods]
impl Graphical {
    #[new]
    fn new(sizes: Vec<usize>) -> Self {
        Self(graphical::Graphical::new(sizes))
    }

    fn add(&mut self, measurement: Measurement, scale: f64) -> PyResult<()> {
        Ok(self.0.add(measurement.owned()?, scale)?)
    }

    fn cells_with(&self, py: Python, candidates: Vec<Vec<usize>>) -> PyResult<Vec<f64>> {
        Ok(py.detach(|| self.0.cells_with(&candidates))?)
    }

    fn fit(&mut self, py: Python, total: f64, evaluations: usize, temper: f64) -> PyResult<()> {
        Ok(py.detach(|| self.0.fit(total, evaluations, temper))?)
    }

    fn marginals<'py>(
        &self,
        py: Python<'py>,
        marginals: Vec<Vec<usize>>,
        total: f64,
        sample_rows: usize,
        seed: u64,
    ) -> Array<'py, f32> {
        end_to_end(
            py,
            || self.0.marginals(&marginals, sample_rows, seed),
            |share| (share * total) as f32,
        )
    }

    fn network(&self, py: Python) -> PyResult<Network> {
        Ok(Network(py.detach(|| self.0.network())?))
    }
}

#[pyclass(module = "hushtable._core")]
pub struct Softmax(softmax::Softmax);

#[pymethods]
impl Softmax {
    #[new]
    fn new(base: &Network, balanced: Vec<usize>) -> PyResult<Self> {
        Ok(Self(softmax::Softmax::new(&base.0, balanced)?))
    }

    fn add(
        &mut self,
        measurement: Measurement,
        child: (usize, Vec<u16>),
        potentials: Vec<(PyReadonlyArray1<u32>, f32)>,
    ) -> PyResult<()> {
        let potentials =
            potentials.into_iter().map(|(groups, scale)| Ok((groups.to_vec()?, scale)));
        Ok(self.0.add(measurement.owned()?, child, potentials.collect::<PyResult<_>>()?)?)
    }

    fn settle_bins(&mut self, bins: Vec<usize>, turns: usize) -> PyResult<()> {
        Ok(self.0.settle_bins(bins, turns)?)
    }

    fn set_moments(
        &mut self,
        scores: Vec<(usize, Vec<f32>)>,
        means: PyReadonlyArray1<f64>,
        sigma: f64,
        scale: f32,
        max_regressors: usize,
    ) -> PyResult<()> {
        Ok(self.0.set_moments(scores, means.as_slice()?, (sigma, scale), max_regressors)?)
    }

    fn fit<'py>(
        &mut self,
        py: Python<'py>,
        total: f64,
        rows: usize,
        steps: Vec<f32>,
        seed: u64,
    ) -> Array<'py, u16> {
        let length = rows * self.0.network.sizes.len();
        filled(py, length, |codes| self.0.fit(total, &steps, seed, codes))
    }

    fn network(&self) -> Network {
        let crate::network::Network { sizes, nodes, .. } = &self.0.network;
        Network(crate::network::Network::of(sizes.clone(), nodes.clone()))
    }
}
