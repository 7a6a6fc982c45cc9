//! Multiplicative weights over a joint domain small enough to list.

use crate::error::Result;
use crate::measurement::Measurement;
use crate::network::{Network, chain};
use crate::table::{Alignment, checked_cells, project, spread, sum_into};

pub struct Weights {
    sizes: Vec<usize>,
    columns: Vec<usize>,
    /// Sums to one.
    joint: Vec<f64>,
    /// The sum of the joint after each round, when the paper's averaged iterate is wanted.
    iterates: Option<Vec<f64>>,
    measurements: Vec<Measurement>,
    alignments: Vec<Alignment>,
}

impl Weights {
    pub fn uniform(sizes: Vec<usize>, averaged: bool) -> Result<Self> {
        let columns: Vec<_> = (0..sizes.len()).collect();
        let cells = checked_cells(&columns, &sizes)?;
        let (joint, iterates) =
            (vec![1.0 / cells as f64; cells], averaged.then(|| vec![0.0; cells]));
        Ok(Self {
            sizes,
            columns,
            joint,
            iterates,
            measurements: Vec::new(),
            alignments: Vec::new(),
        })
    }

    pub fn add(&mut self, measurement: Measurement) -> Result<()> {
        measurement.check(&self.sizes)?;
        let alignment = Alignment::new(&self.columns, &measurement.columns, &self.sizes);
        self.alignments.push(match &measurement.groups {
            Some(groups) => Alignment::from_map(alignment.expand(groups)),
            None => alignment,
        });
        self.measurements.push(measurement);
        Ok(())
    }

    /// Updates on the newest measurement, then replays all of them `replays` times.
    pub fn fit(&mut self, total: f64, replays: usize) {
        let known = self.measurements.len();
        if known > 0 {
            self.update(known - 1, total, 1.0);
        }
        // Shrinking steps settle between measurements that disagree, instead of on the last one.
        for replay in 0..replays {
            (0..known)
                .for_each(|index| self.update(index, total, 1.0 / (2.0 + replay as f64 / 2.0)));
        }
        if let Some(iterates) = &mut self.iterates {
            iterates.iter_mut().zip(&self.joint).for_each(|(sum, weight)| *sum += weight);
        }
    }

    fn update(&mut self, index: usize, total: f64, step: f64) {
        let (measurement, alignment) = (&self.measurements[index], &self.alignments[index]);
        let mut factors = vec![0.0; measurement.counts.len()];
        sum_into(alignment, &self.joint, &mut factors);
        let mut mass = 0.0;
        for ((cell, count), precision) in
            factors.iter_mut().zip(&measurement.counts).zip(&measurement.precision)
        {
            let (share, residual) = (*cell, count / total - *cell);
            // The error bound is proved for the paper's step of 1/2. It is slow for small cells,
            // so otherwise the step is the one that closes the residual, damped near the noise.
            let rate = if self.iterates.is_some() {
                0.5
            } else {
                step / (share + 0.25 / (total * precision.sqrt()))
            };
            *cell = (rate * residual).clamp(-1.0, 1.0).exp();
            mass += share * *cell;
        }
        spread(alignment, &mut self.joint, &factors, |weight, factor| {
            *weight *= factor * (1.0 / mass)
        });
    }

    /// Shares under the latest iterate.
    pub fn marginals(&self, marginals: &[Vec<usize>]) -> Result<Vec<Vec<f64>>> {
        marginals.iter().try_for_each(|marginal| checked_cells(marginal, &self.sizes).map(drop))?;
        let subsets: Vec<_> = marginals.iter().map(Vec::as_slice).collect();
        Ok(project(&self.joint, &self.columns, &subsets, &self.sizes))
    }

    pub fn network(&self) -> Network {
        let joint = self.iterates.as_ref().unwrap_or(&self.joint);
        Network::of(self.sizes.clone(), chain(joint, &self.columns, &[], &self.sizes))
    }
}
