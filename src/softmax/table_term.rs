//! A table of logits, fitted to one measurement of a column by some earlier ones.
//!
//! Each logit is a sum of potentials, most of which it shares with other cells. So a cell that is
//! lost in the noise follows its neighbours, and a large one follows its own count.

use multiversion::multiversion;

use super::pull;
use crate::lanes::{LANES, Lanes, ZEROS};
use crate::math::exp32;
use crate::measurement::Measurement;
use crate::network::Term;

/// The potentials are logarithms, for which a quadratic model holds only this far.
const MAX_MOVE: f32 = 2.0;
/// Far enough to empty a cell, and near enough that a node's logits cannot overflow.
const MAX_LOGIT: f32 = 20.0;
const FIRST_PASSES: usize = 4;
/// The share of its Poisson variance that a count is allowed, in the data and in the particles.
const POISSON_SHARE: f32 = 0.1;
/// The error in a context's rows: as a share of them, and of the particles' Poisson variance.
const CONTEXT_ERROR: (f32, f32) = (0.01, 0.2);
/// A count is clear of its noise from this many standard deviations.
const CLEAR_Z: f32 = 4.0;

struct Potentials {
    /// The one that each cell uses.
    places: Vec<u32>,
    values: Vec<f32>,
    scale: f32,
}

pub struct TableTerm {
    measurement: Measurement,
    /// For each of the child's codes, its code in the measurement, which has `size` of them.
    merge: Vec<u16>,
    size: usize,
    /// Coarsest first.
    potentials: Vec<Potentials>,
    logits: Vec<f32>,
    is_new: bool,
}

impl TableTerm {
    pub fn new(
        measurement: Measurement,
        merge: Vec<u16>,
        size: usize,
        potentials: Vec<(Vec<u32>, f32)>,
    ) -> Self {
        let logits = vec![0.0; measurement.counts.len()];
        let mut term =
            Self { measurement, merge, size, potentials: Vec::new(), logits, is_new: true };
        term.extend(potentials);
        term
    }

    /// Averages in another measurement of the same table.
    pub fn add(&mut self, measurement: Measurement, potentials: Vec<(Vec<u32>, f32)>) {
        self.measurement.average_with(&measurement);
        self.extend(potentials);
    }

    fn extend(&mut self, potentials: Vec<(Vec<u32>, f32)>) {
        for (places, scale) in potentials {
            if self.potentials.iter().all(|own| own.places != places) {
                let count = places.iter().max().map_or(0, |&last| last as usize + 1);
                self.potentials.push(Potentials { places, values: vec![0.0; count], scale });
            }
        }
        self.potentials.sort_by_key(|own| own.values.len());
    }

    pub fn columns(&self) -> &[usize] {
        &self.measurement.columns
    }

    pub fn context(&self) -> &[usize] {
        &self.columns()[..self.columns().len() - 1]
    }

    pub fn cells(&self) -> usize {
        self.logits.len()
    }

    pub fn term(&self, child: usize) -> Term {
        let codes = self.merge.len();
        let mut loadings = Vec::new();
        if self.merge.iter().map(|&group| usize::from(group)).ne(0..self.size) {
            loadings.resize(self.size * codes, 0.0);
            for (code, &group) in self.merge.iter().enumerate() {
                loadings[usize::from(group) * codes + code] = 1.0;
            }
        }
        Term { child, loadings, tables: vec![(self.context().to_vec(), self.logits.clone())] }
    }

    /// The rows in each cell, given the `expected` particles, which stand for `weight` rows each.
    fn estimates(&self, expected: &[Lanes], weight: f32) -> Vec<f32> {
        let width = self.merge.len().div_ceil(LANES);
        let mut estimates = vec![0.0; self.cells()];
        for (row, codes) in estimates.chunks_exact_mut(self.size).zip(expected.chunks_exact(width))
        {
            for (&group, expected) in self.merge.iter().zip(codes.as_flattened()) {
                row[usize::from(group)] += expected * weight;
            }
        }
        estimates
    }

    /// As `update`, for a column on its own, but rows move only among its first `bins` codes. To
    /// move others would part columns that are missing together.
    pub fn settle(&mut self, expected: &[Lanes], weight: f32, bins: usize) -> Vec<Lanes> {
        let estimates = self.estimates(expected, weight);
        let bins = usize::from(self.merge[bins - 1]) + 1;
        let mut counts: Vec<_> = estimates.iter().map(|&own| f64::from(own)).collect();
        let measured = &self.measurement.counts[..bins];
        let ratio = counts[..bins].iter().sum::<f64>() / measured.iter().sum::<f64>().max(1.0);
        counts.iter_mut().zip(measured).for_each(|(count, own)| *count = own * ratio);
        let measured = std::mem::replace(&mut self.measurement.counts, counts);
        let factors = self.update(expected, weight, 1.0);
        self.measurement.counts = measured;
        factors
    }

    /// Moves toward the measurement. Returns the factors by which that changes the shares of the
    /// `expected` particles.
    pub fn update(&mut self, expected: &[Lanes], weight: f32, step: f32) -> Vec<Lanes> {
        let width = self.merge.len().div_ceil(LANES);
        let estimates = self.estimates(expected, weight);
        let before = self.logits.clone();
        let passes = if std::mem::take(&mut self.is_new) { FIRST_PASSES } else { 1 };
        descend(self, estimates, weight, step, passes);
        let mut changes = before;
        changes
            .iter_mut()
            .zip(&self.logits)
            .for_each(|(change, now)| *change = exp32(now - *change));
        let mut factors = vec![ZEROS; expected.len()];
        for (row, changes) in factors.chunks_exact_mut(width).zip(changes.chunks_exact(self.size)) {
            for (factor, &group) in row.as_flattened_mut().iter_mut().zip(&self.merge) {
                *factor = changes[usize::from(group)];
            }
        }
        factors
    }
}

/// The measurement beside the model's counts, which move as if a context's particles were alike.
struct Residuals {
    size: usize,
    counts: Vec<f32>,
    estimates: Vec<f32>,
    precisions: Vec<f32>,
    /// Each context's rows.
    totals: Vec<f32>,
}

impl Residuals {
    /// The particles only estimate a context's rows, which this column cannot change. So the
    /// measurement has a say in them too, and what is fitted is the shares within each context.
    #[inline(always)]
    fn rescale(&mut self, measurement: &Measurement, masses: &[f32], weight: f32) {
        let cells = self.precisions.iter_mut().zip(&measurement.precision).zip(&self.estimates);
        for ((precision, &measured), estimate) in cells {
            let (measured, poisson) = (measured as f32, POISSON_SHARE * (1.0 + weight) * estimate);
            *precision = measured / (1.0 + measured * poisson);
        }
        for (context, &mass) in masses.iter().enumerate().filter(|own| *own.1 > 0.0) {
            let (row, before) =
                (context * self.size..(context + 1) * self.size, self.totals[context]);
            let trust = 1.0 / ((CONTEXT_ERROR.0 * mass).powi(2) + CONTEXT_ERROR.1 * weight * mass);
            let (mut weighted, mut precision) = (trust * mass, trust);
            for cell in row.clone() {
                let share = self.estimates[cell] / before;
                weighted += share * self.precisions[cell] * self.counts[cell];
                precision += share * self.precisions[cell] * share;
            }
            let total = (weighted / precision).max(0.1 * mass);
            self.estimates[row].iter_mut().for_each(|estimate| *estimate *= total / before);
            self.totals[context] = total;
        }
    }

    /// A Newton step for each potential, as if the others stood still.
    #[inline(always)]
    fn steps(&self, Potentials { places, values, scale }: &Potentials, step: f32) -> Vec<f32> {
        let mut sums = vec![(0.0f32, 0.0f32); values.len()];
        for (context, total) in self.totals.iter().enumerate().filter(|own| *own.1 > 0.0) {
            let row = context * self.size..(context + 1) * self.size;
            let gap = |cell: usize| self.counts[cell] - self.estimates[cell];
            let force = |cell: usize| gap(cell) * self.precisions[cell];
            let mean =
                row.clone().map(|cell| self.estimates[cell] * force(cell)).sum::<f32>() / total;
            for cell in row {
                let (estimate, (slope, bend)) =
                    (self.estimates[cell], &mut sums[places[cell] as usize]);
                *slope += estimate * (force(cell) - mean);
                // Where a cell is far from its count, the residual is what bends the loss.
                *bend += estimate * (estimate + 0.5 * gap(cell).abs()) * self.precisions[cell];
            }
        }
        let newton = |(&value, (slope, bend)): (&f32, (f32, f32))| {
            let pull = pull(value, *scale);
            (step * (slope - pull * value) / (bend + pull)).clamp(-MAX_MOVE, MAX_MOVE)
        };
        values.iter().zip(sums).map(newton).collect()
    }

    /// A clear count where the model has nearly nothing gives no slope to follow, so it jumps.
    #[inline(always)]
    fn jump(&self, cell: usize) -> Option<f32> {
        let (count, estimate) = (self.counts[cell], self.estimates[cell]);
        let is_clear = count * count * self.precisions[cell] > CLEAR_Z * CLEAR_Z;
        (is_clear && estimate > 0.0 && count > 3.0 * estimate)
            .then(|| (count / estimate).ln().min(2.0 * MAX_MOVE))
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn descend(term: &mut TableTerm, estimates: Vec<f32>, weight: f32, step: f32, passes: usize) {
    let TableTerm { measurement, size, potentials, logits, .. } = term;
    let (size, cells, sets) = (*size, logits.len(), potentials.len());
    let masses: Vec<f32> = estimates.chunks_exact(size).map(|row| row.iter().sum()).collect();
    let counts = measurement.counts.iter().map(|&count| count as f32).collect();
    let mut residuals =
        Residuals { size, counts, estimates, precisions: vec![0.0; cells], totals: masses.clone() };
    for _ in 0..passes {
        residuals.rescale(measurement, &masses, weight);
        for (index, own) in potentials.iter_mut().enumerate() {
            let mut steps = residuals.steps(own, step);
            if index + 1 == sets && steps.len() == cells {
                for (cell, &place) in own.places.iter().enumerate() {
                    steps[place as usize] = residuals.jump(cell).unwrap_or(steps[place as usize]);
                }
            }
            own.values.iter_mut().zip(&steps).for_each(|(value, step)| *value += step);
            let moves: Vec<_> = own.places.iter().map(|&place| steps[place as usize]).collect();
            for ((logit, estimate), by) in
                logits.iter_mut().zip(&mut residuals.estimates).zip(moves)
            {
                let moved = (*logit + by).clamp(-MAX_LOGIT, MAX_LOGIT);
                *estimate *= exp32(moved - std::mem::replace(logit, moved));
            }
            for (row, total) in residuals.estimates.chunks_exact_mut(size).zip(&residuals.totals) {
                let ratio = total / row.iter().sum::<f32>().max(1e-30);
                row.iter_mut().for_each(|estimate| *estimate *= ratio);
            }
        }
    }
}
