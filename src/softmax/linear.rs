//! Logits that are linear in the earlier columns' scores, fitted to the noisy moments.
//!
//! The loss is the moments' squared error over their variance, plus a penalty on the coefficients.
//! Each of the child's scores proposes a Gauss-Newton step, and a line search scales them together.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::matrix::{gram, solve};
use super::particles::Fitting;
use super::pull;
use crate::error::{Result, ensure};
use crate::lanes::{LANES, Lanes, padded};
use crate::math::sum_pairs;
use crate::network::{Network, Term};

/// Of one balanced particle's product of two scores.
const PARTICLE_VARIANCE: f64 = 0.1;
/// Of the error in the regressors' own moments, which no coefficient can undo.
const INHERITED_SHARE: f64 = 0.5;
/// The prior's tail is light, or a coefficient would chase a moment that the tables rule out.
const LEAST_PULL: f32 = 1.0;
/// A score varies at least this much within a row, as far as the steps are concerned.
const LEAST_VARIANCE: f64 = 0.005;
/// The particles that estimate a Jacobian, and their weight beside the regressors' moments.
const JACOBIAN_ROWS: usize = 512;
const JACOBIAN_WEIGHT: f64 = 0.8;
/// Of the step that was tried.
const MAX_STRETCH: f64 = 1.5;

/// A column, and a number for each of its codes.
pub type Score = (usize, Vec<f32>);

#[derive(Default)]
pub struct Linear {
    scores: Vec<Score>,
    /// These two have a row and a column for each score.
    measured: Vec<Vec<f64>>,
    modelled: Vec<Vec<f64>>,
    /// For each score, one for each of its regressors.
    coefficients: Vec<Vec<f64>>,
    intercepts: Vec<f64>,
    /// For each score, the earlier ones that it depends on.
    regressors: Vec<Vec<usize>>,
    sigma: f64,
    scale: f32,
}

fn by_column(scores: &[Score]) -> impl Iterator<Item = &[Score]> {
    scores.chunk_by(|a, b| a.0 == b.0)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

impl Linear {
    pub fn set(
        &mut self,
        network: &Network,
        scores: Vec<Score>,
        measured: &[f64],
        (sigma, scale): (f64, f32),
        max_regressors: usize,
    ) -> Result<()> {
        let (mut order, count) = (network.nodes.iter().map(|node| node.child()), scores.len());
        ensure(
            scores.iter().all(|(column, own)| network.sizes.get(*column) == Some(&own.len()))
                && by_column(&scores).all(|own| own.len() <= LANES && order.any(|c| c == own[0].0))
                && measured.len() == count * count
                && count > 0,
            "the moments have the wrong shape",
        )?;
        self.measured = measured.chunks_exact(count).map(<[f64]>::to_vec).collect();
        (self.sigma, self.scale) = (sigma, scale);
        if scores != self.scores {
            (self.modelled, self.intercepts) = (self.measured.clone(), vec![0.0; count]);
            let mut columns = Vec::new();
            (self.regressors, self.coefficients) = (Vec::new(), Vec::new());
            for own in by_column(&scores) {
                let own = self.regressors.len()..self.regressors.len() + own.len();
                let chosen = self.strongest(&columns, &own, max_regressors);
                self.coefficients.resize(own.end, vec![0.0; chosen.len()]);
                self.regressors.resize(own.end, chosen);
                columns.push(own);
            }
            self.scores = scores;
        }
        Ok(())
    }

    /// About `most` scores, of the `earlier` columns whose moments with `own` are largest.
    fn strongest(&self, earlier: &[Range<usize>], own: &Range<usize>, most: usize) -> Vec<usize> {
        let mut columns = earlier.to_vec();
        columns.sort_by_cached_key(|other| {
            let moments = own.clone().flat_map(|own| &self.measured[own][other.clone()]);
            Reverse(moments.map(|moment| moment.abs().to_bits()).max())
        });
        let mut chosen = Vec::new();
        for column in columns {
            if chosen.len() < most {
                chosen.extend(column);
            }
        }
        chosen.sort_unstable();
        chosen
    }

    /// The part that concerns one column, if it has scores.
    pub fn regression(&mut self, child: usize) -> Option<Regression<'_>> {
        let start = self.scores.iter().position(|own| own.0 == child)?;
        let own = start..start + self.scores.iter().filter(|own| own.0 == child).count();
        let regressors = self.regressors[start].clone();
        let pairs = regressors.iter().flat_map(|&a| regressors.iter().map(move |&b| (a, b)));
        let gaps: Vec<_> = pairs
            .filter(|&(a, b)| self.scores[a].0 < self.scores[b].0)
            .map(|(a, b)| self.measured[a][b] - self.modelled[a][b])
            .collect();
        let excess = dot(&gaps, &gaps) / gaps.len().max(1) as f64 - self.sigma.powi(2);
        let variance = self.sigma.powi(2) + INHERITED_SHARE * excess.max(0.0);
        let scores = regressors.iter().map(|&own| self.scores[own].clone()).collect();
        Some(Regression {
            linear: self,
            child,
            own,
            regressors,
            scores,
            variance,
            jacobians: Vec::new(),
        })
    }
}

/// How a score's moments move with its coefficients, for each unit of its variance within a row.
struct Jacobian {
    /// Steps pivot on these means of the regressors, and so leave the child's own counts alone.
    centre: Vec<f64>,
    rows: Vec<Vec<f64>>,
    squared: Vec<Vec<f64>>,
}

pub struct Regression<'a> {
    linear: &'a mut Linear,
    child: usize,
    /// The places of the child's scores and of its regressors, and the regressors themselves.
    own: Range<usize>,
    regressors: Vec<usize>,
    scores: Vec<Score>,
    /// Of a measured moment, as a target for this column.
    variance: f64,
    jacobians: Vec<Jacobian>,
}

impl Regression<'_> {
    fn loadings(&self) -> Vec<f32> {
        self.linear.scores[self.own.clone()].iter().flat_map(|own| own.1.clone()).collect()
    }

    pub fn term(&self) -> Option<Term> {
        let (Linear { coefficients, intercepts, .. }, own) = (&*self.linear, self.own.clone());
        (!self.regressors.is_empty())
            .then(|| self.term_of(&coefficients[own.clone()], &intercepts[own], 1.0))
    }

    fn term_of(&self, coefficients: &[Vec<f64>], intercepts: &[f64], factor: f64) -> Term {
        let (rank, mut regressor) = (self.own.len(), 0);
        let table = |scores: &[Score]| {
            let share = if regressor == 0 { factor } else { 0.0 };
            let start: Vec<_> = intercepts.iter().map(|own| (share * own) as f32).collect();
            let mut table = start.repeat(scores[0].1.len());
            for (_, values) in scores {
                for (row, value) in table.chunks_exact_mut(rank).zip(values) {
                    for (number, coefficients) in row.iter_mut().zip(coefficients) {
                        *number += value * (factor * coefficients[regressor]) as f32;
                    }
                }
                regressor += 1;
            }
            (vec![scores[0].0], table)
        };
        let tables = by_column(&self.scores).map(table).collect();
        Term { child: self.child, loadings: self.loadings(), tables }
    }

    /// Records the particles' moments, and returns each score's variance within a row.
    fn observe(&mut self, fitting: &mut Fitting) -> Vec<f64> {
        let loadings = padded(&self.loadings(), fitting.size, |x| x);
        let earlier: Vec<_> = by_column(&self.scores).map(|own| own[0].0).collect();
        let (sums, rows) = (fitting.score_sums(&loadings, &earlier), fitting.rows() as f64);
        let Linear { scores, modelled, .. } = &mut *self.linear;
        let mut set = |a: usize, b: usize, sum: f64| {
            (modelled[a][b], modelled[b][a]) = (sum / rows, sum / rows)
        };
        let (mut rest, mut regressor): (&[Lanes], _) = (&sums, 0);
        for column in by_column(&self.scores) {
            let by_code = rest.split_off(..column[0].1.len()).unwrap_or_default();
            for (_, values) in column {
                for (lane, own) in self.own.clone().enumerate() {
                    let product = |sums: Lanes, value| f64::from(sums[lane] * value);
                    set(own, self.regressors[regressor], sum_pairs(by_code, values, product));
                }
                regressor += 1;
            }
        }
        let (squares, counts) = (rest[0], rest[1..].as_flattened());
        for (a, b) in self.own.clone().flat_map(|a| (self.own.start..=a).map(move |b| (a, b))) {
            let products = scores[a].1.iter().zip(&scores[b].1).zip(counts);
            set(a, b, products.map(|((a, b), count)| f64::from(a * b * count)).sum());
        }
        let within = |(own, square): (usize, f32)| modelled[own][own] - f64::from(square) / rows;
        self.own.clone().zip(squares).map(within).map(|own| own.max(LEAST_VARIANCE)).collect()
    }

    /// The regressors' covariances among the rows in which a score is still uncertain. Those can be
    /// few and unusual, such as the people who were asked a question.
    fn jacobian(&self, own: usize, fitting: &Fitting) -> Jacobian {
        let (codes, particles) = fitting.uncertain(&self.linear.scores[own].1, JACOBIAN_ROWS);
        let values = |(column, values): &Score| {
            particles.iter().map(|&row| values[usize::from(codes.column(*column)[row])]).collect()
        };
        let mut values: Vec<Vec<f32>> = self.scores.iter().map(values).collect();
        let centred = |values: &mut Vec<f32>| {
            let mean = values.iter().sum::<f32>() / JACOBIAN_ROWS as f32;
            values.iter_mut().for_each(|value| *value -= mean);
            f64::from(mean)
        };
        let centre = values.iter_mut().map(centred).collect();
        let mut rows = gram(&values);
        for (row, &a) in rows.iter_mut().zip(&self.regressors) {
            for (mean, &b) in row.iter_mut().zip(&self.regressors) {
                let overall = self.linear.modelled[a][b];
                *mean = JACOBIAN_WEIGHT * *mean / JACOBIAN_ROWS as f64
                    + (1.0 - JACOBIAN_WEIGHT) * overall;
            }
        }
        let narrow: Vec<_> =
            rows.iter().map(|row| row.iter().map(|&x| x as f32).collect()).collect();
        Jacobian { centre, squared: gram(&narrow), rows }
    }

    fn pull(&self, coefficient: f64) -> f64 {
        f64::from(pull(coefficient as f32, self.linear.scale) + LEAST_PULL)
    }

    fn gaps(&self, own: usize) -> Vec<f64> {
        let (measured, modelled) = (&self.linear.measured[own], &self.linear.modelled[own]);
        self.regressors.iter().map(|&other| measured[other] - modelled[other]).collect()
    }

    /// Cut short to where the logits move by about one, past which a linear model fails.
    fn step(&self, own: usize, jacobian: &Jacobian, within: f64, variance: f64) -> Vec<f64> {
        let (gaps, mut bends, mut moves) = (self.gaps(own), jacobian.squared.clone(), Vec::new());
        for (regressor, (bends, row)) in bends.iter_mut().zip(&jacobian.rows).enumerate() {
            let coefficient = self.linear.coefficients[own][regressor];
            bends.iter_mut().for_each(|bend| *bend *= within * within / variance);
            // The second part outweighs the rounding of the square.
            bends[regressor] += self.pull(coefficient) + 1e-5 * bends[regressor];
            moves.push(dot(row, &gaps) * within / variance - self.pull(coefficient) * coefficient);
        }
        solve(&mut bends, &mut moves);
        let moved: Vec<_> = jacobian.rows.iter().map(|row| dot(row, &moves)).collect();
        let spread = dot(&moved, &moves).abs().sqrt().max(1.0);
        moves.iter().map(|by| if spread.is_finite() { by / spread } else { 0.0 }).collect()
    }

    pub fn update(&mut self, fitting: &mut Fitting) {
        let withins = self.observe(fitting);
        if self.regressors.is_empty() {
            return;
        }
        if self.jacobians.is_empty() {
            let each = self.own.clone().into_par_iter().map(|own| self.jacobian(own, fitting));
            self.jacobians = each.collect();
        }
        let variance = self.variance + PARTICLE_VARIANCE / fitting.rows() as f64;
        let each = self.own.clone().into_par_iter().zip(&self.jacobians).zip(withins);
        let moves: Vec<_> = each
            .map(|((own, jacobian), within)| self.step(own, jacobian, within, variance))
            .collect();
        let before: Vec<_> = self.own.clone().map(|own| self.gaps(own)).collect();
        let pivots = moves.iter().zip(&self.jacobians);
        let shifts: Vec<_> = pivots.map(|(moves, own)| -dot(moves, &own.centre)).collect();
        fitting.add_logits(self.term_of(&moves, &shifts, 1.0));
        self.observe(fitting);

        let (mut slope, mut bend) = (0.0, 1e-12);
        let mut gains = before.clone();
        for (((own, moves), before), gains) in
            self.own.clone().zip(&moves).zip(&before).zip(&mut gains)
        {
            gains.iter_mut().zip(self.gaps(own)).for_each(|(gain, after)| *gain -= after);
            let coefficients = &self.linear.coefficients[own];
            slope += dot(gains, before) / variance
                - sum_pairs(moves, coefficients, |by, value| self.pull(value) * value * by);
            bend += dot(gains, gains) / variance
                + sum_pairs(moves, coefficients, |by, value| self.pull(value) * by * by);
        }
        let stretch = (slope / bend).clamp(0.0, MAX_STRETCH);
        fitting.add_logits(self.term_of(&moves, &shifts, stretch - 1.0));
        let Linear { coefficients, intercepts, modelled, .. } = &mut *self.linear;
        self.own.clone().zip(shifts).for_each(|(own, shift)| intercepts[own] += stretch * shift);
        for ((own, moves), gains) in self.own.clone().zip(moves).zip(gains) {
            for (regressor, (by, gain)) in moves.into_iter().zip(gains).enumerate() {
                coefficients[own][regressor] += stretch * by;
                let other = self.regressors[regressor];
                modelled[own][other] += (stretch - 1.0) * gain;
                modelled[other][own] = modelled[own][other];
            }
        }
    }
}
