use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::{Array, filled};
use crate::noise::{self, Shape};

#[pyclass(module = "hushtable._core")]
pub struct Sampler(noise::Sampler);

impl Sampler {
    fn add<'py>(
        &mut self,
        shape: Shape,
        values: PyReadonlyArray1<'py, i64>,
        rate: f64,
    ) -> Array<'py, i64> {
        let (py, values) = (values.py(), values.as_slice()?);
        filled(py, values.len(), |noisy| self.0.add_noise(shape, rate, values, noisy))
    }
}

#[pymethods]
impl Sampler {
    #[new]
    fn new(insecure_seed: Option<u64>) -> Self {
        Self(noise::Sampler::new(insecure_seed))
    }

    fn laplace<'py>(&mut self, values: PyReadonlyArray1<'py, i64>, rate: f64) -> Array<'py, i64> {
        self.add(Shape::Laplace, values, rate)
    }

    fn gaussian<'py>(&mut self, values: PyReadonlyArray1<'py, i64>, rate: f64) -> Array<'py, i64> {
        self.add(Shape::Gaussian, values, rate)
    }

    fn choose(&mut self, scores: PyReadonlyArray1<i64>, rate: f64) -> PyResult<usize> {
        let (py, scores) = (scores.py(), scores.as_slice()?);
        Ok(py.detach(|| self.0.choose(scores, rate))?)
    }

    fn respond<'py>(
        &mut self,
        codes: PyReadonlyArray1<'py, i64>,
        size: u64,
        rate: f64,
    ) -> Array<'py, i64> {
        let (py, codes) = (codes.py(), codes.as_slice()?);
        filled(py, codes.len(), |reports| self.0.respond(codes, size, rate, reports))
    }
}
