//! A mixture of equally likely components, each with independent columns, fitted to noisy marginals.
//!
//! A marginal is a matrix product, so the model has no size limit. The loss is the squared error
//! weighted by 1/σ², plus a pull of each component toward the columns' overall distributions.

mod adam;
mod matrix;
mod term;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::error::{Result, ensure};
use crate::measurement::Measurement;
use crate::network::{Network, Node};
use crate::pool;
use crate::table::{Alignment, checked_cells, volume};
use adam::{descend, softmax, unbiased};
use term::{Slices, Term};

/// Gradients are summed in this many fixed shards, so results do not depend on the thread count.
const SHARDS: usize = 2;
/// How often to look again at which cells are worth computing.
const REVIEW_STEPS: usize = 12;

/// Every array has one row of `components` numbers for each value of each column.
pub struct Mixture {
    sizes: Vec<usize>,
    components: usize,
    /// Where each column's rows start.
    starts: Vec<usize>,
    log_shares: Vec<f32>,
    shares: Vec<f32>,
    /// Adam's running mean of the gradient and of its square.
    moments: (Vec<f32>, Vec<f32>),
    steps: i32,
    measurements: Vec<Measurement>,
}

impl Mixture {
    /// Scatters the components around the given weights of each column's values.
    pub fn new(columns: &[Vec<f64>], components: usize, seed: u64) -> Result<Self> {
        ensure((1..=4096).contains(&components), "the number of components is out of range")?;
        let mut rng = SmallRng::seed_from_u64(seed);
        let (mut starts, mut log_shares) = (vec![0], Vec::new());
        for weights in columns {
            ensure(
                !weights.is_empty() && weights.iter().all(|&weight| weight > 0.0),
                "weights must be positive",
            )?;
            let total: f64 = weights.iter().sum();
            for weight in weights {
                log_shares.extend(
                    (0..components)
                        .map(|_| (weight / total).ln() as f32 + rng.random_range(-1.0..1.0)),
                );
            }
            starts.push(log_shares.len());
        }
        let mut shares = vec![0.0; log_shares.len()];
        let moments = (shares.clone(), shares.clone());
        starts.windows(2).for_each(|at| {
            softmax(&mut log_shares[at[0]..at[1]], &mut shares[at[0]..at[1]], components)
        });
        let sizes = columns.iter().map(Vec::len).collect();
        Ok(Self {
            sizes,
            components,
            starts,
            log_shares,
            shares,
            moments,
            steps: 0,
            measurements: Vec::new(),
        })
    }

    pub fn add(&mut self, measurement: Measurement) -> Result<()> {
        measurement.check(&self.sizes)?;
        measurement.merge_into(&mut self.measurements);
        Ok(())
    }

    fn span(&self, column: usize) -> std::ops::Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    fn marginal(&self, columns: &[usize], products: &mut Vec<f32>) -> Vec<f32> {
        let leading = volume(&columns[..columns.len() - 1], &self.sizes) as usize;
        Slices::new(self, columns, 0..leading).shares(self, products)
    }

    pub fn marginals(&self, marginals: &[Vec<usize>]) -> Result<Vec<Vec<f32>>> {
        for marginal in marginals {
            ensure(!marginal.is_empty(), "a marginal needs a column")?;
            checked_cells(marginal, &self.sizes)?;
        }
        Ok(pool::install(|| {
            marginals
                .par_iter()
                .map_init(Vec::new, |products, columns| self.marginal(columns, products))
                .collect()
        }))
    }

    /// The measurements as they stand now, dealt into shards of about equal work.
    fn terms(&self, total: f64) -> [Vec<Term>; SHARDS] {
        let term =
            |products: &mut Vec<f32>, measurement| Term::new(self, measurement, total, products);
        let mut terms: Vec<_> = self.measurements.par_iter().map_init(Vec::new, term).collect();
        terms.sort_by_key(|term| std::cmp::Reverse(term.work()));
        let mut shards = [const { (0, Vec::new()) }; SHARDS];
        for term in terms {
            let shard = shards.iter_mut().min_by_key(|shard| shard.0).expect("there is a shard");
            shard.0 += term.work();
            shard.1.push(term);
        }
        shards.map(|shard| shard.1)
    }

    /// Takes Adam steps at a rate that moves from `rates.0` to `rates.1`.
    pub fn fit(&mut self, total: f64, steps: usize, rates: (f32, f32), pull: f32) {
        let mut buffers = vec![(vec![0.0; self.shares.len()], Vec::new()); SHARDS];
        let mut shards = Default::default();
        pool::install(|| {
            for step in 0..steps {
                if step % REVIEW_STEPS == 0 {
                    shards = self.terms(total);
                }
                (&mut buffers, &shards).into_par_iter().for_each(
                    |((gradient, products), terms)| {
                        gradient.fill(0.0);
                        terms
                            .iter()
                            .for_each(|term| term.differentiate(self, total, gradient, products));
                    },
                );
                self.steps = self.steps.saturating_add(1);
                let rate = unbiased(
                    rates.0 + (rates.1 - rates.0) * step as f32 / steps as f32,
                    self.steps,
                );
                self.descend(std::array::from_fn(|shard| &buffers[shard].0[..]), rate, pull);
            }
        });
    }

    fn descend(&mut self, gradients: [&[f32]; SHARDS], rate: f32, pull: f32) {
        let mut rest =
            [&mut self.log_shares[..], &mut self.shares, &mut self.moments.0, &mut self.moments.1];
        let mut columns = Vec::new();
        for at in self.starts.windows(2) {
            let arrays =
                rest.each_mut().map(|rest| rest.split_off_mut(..at[1] - at[0]).unwrap_or_default());
            columns.push((arrays, gradients.map(|gradient| &gradient[at[0]..at[1]])));
        }
        let (components, pull) = (self.components, pull / self.components as f32);
        columns
            .into_par_iter()
            .for_each(|(arrays, gradients)| descend(arrays, gradients, components, rate, pull));
    }

    /// The component is a hidden column after the others.
    pub fn network(&self) -> Network {
        let (hidden, sizes) = (self.sizes.len(), [&self.sizes[..], &[self.components]].concat());
        let root = Node::normalised(vec![hidden], vec![1.0; self.components], &sizes);
        let columns = (0..hidden).map(|column| {
            let table = Alignment::new(&[hidden, column], &[column, hidden], &sizes)
                .expand(&self.shares[self.span(column)]);
            Node::normalised(
                vec![hidden, column],
                table.into_iter().map(f64::from).collect(),
                &sizes,
            )
        });
        Network { nodes: [root].into_iter().chain(columns).collect(), sizes }
    }
}
