//! A mixture of equally likely components, each with independent columns, fitted to noisy marginals.
//!
//! A marginal is a matrix product, so the model has no size limit. The loss is the squared error
//! weighted by 1/σ², plus a pull of each component toward the columns' overall distributions.

use multiversion::multiversion;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::error::{Result, ensure};
use crate::math::exp32;
use crate::measurement::Measurement;
use crate::network::{Network, Node};
use crate::pool;
use crate::table::{Alignment, checked_cells, sum_into};

/// Gradients are summed in this many fixed shards, so results do not depend on the thread count.
const SHARDS: usize = 2;
const MOMENTUM: f32 = 0.9;
const MEMORY: f32 = 0.99;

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

    /// For each prefix of `columns`, each component's share of each of its cells.
    fn prefixes(&self, columns: &[usize], products: &mut Vec<Vec<f32>>) {
        products.resize(products.len().max(columns.len() + 1), Vec::new());
        products[0].resize(self.components, 1.0);
        for (length, &column) in columns.iter().enumerate() {
            let (shorter, longer) = products.split_at_mut(length + 1);
            outer(
                &shorter[length],
                &self.shares[self.span(column)],
                &mut longer[0],
                self.components,
            );
        }
    }

    fn marginal(&self, columns: &[usize], products: &mut Vec<Vec<f32>>) -> Vec<f32> {
        let (&last, leading) = columns.split_last().expect("a marginal has a column");
        self.prefixes(leading, products);
        let (leading, last) = (
            Matrix::new(&products[leading.len()], self.components),
            Matrix::new(&self.shares[self.span(last)], self.components),
        );
        let mut shares = vec![0.0; leading.rows * last.rows];
        multiply(1.0 / self.components as f32, leading, last.transposed(), 0.0, &mut shares);
        shares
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

    /// Adds the derivative of one measurement's error in each share.
    fn differentiate(
        &self,
        measurement: &Measurement,
        total: f64,
        gradient: &mut [f32],
        products: &mut Vec<Vec<f32>>,
    ) {
        let Measurement { columns, groups, counts, precision } = measurement;
        let (components, mut errors) = (self.components, self.marginal(columns, products));
        let scale = total / components as f64;
        let error = |share: f64, cell: usize| {
            ((total * share - counts[cell]) * precision[cell] * scale) as f32
        };
        if let Some(groups) = groups {
            let (pooling, mut pooled) =
                (Alignment::from_map(groups.clone()), vec![0.0; counts.len()]);
            sum_into(
                &pooling,
                &errors.iter().map(|&share| share.into()).collect::<Vec<_>>(),
                &mut pooled,
            );
            errors = pooling.expand(
                &pooled
                    .iter()
                    .enumerate()
                    .map(|(cell, &share)| error(share, cell))
                    .collect::<Vec<_>>(),
            );
        } else {
            errors
                .iter_mut()
                .enumerate()
                .for_each(|(cell, share)| *share = error((*share).into(), cell));
        }
        let last = columns.len() - 1;
        let (errors, span) =
            (Matrix::new(&errors, self.sizes[columns[last]]), self.span(columns[last]));
        multiply(
            1.0,
            errors.transposed(),
            Matrix::new(&products[last], components),
            1.0,
            &mut gradient[span.clone()],
        );
        // From here each product is overwritten by the derivative in it, the longest first.
        multiply(
            1.0,
            errors,
            Matrix::new(&self.shares[span], components),
            0.0,
            &mut products[last],
        );
        for length in (0..last).rev() {
            let ((shorter, longer), span) =
                (products.split_at_mut(length + 1), self.span(columns[length]));
            unwind_outer(
                &mut shorter[length],
                &self.shares[span.clone()],
                &longer[0],
                &mut gradient[span],
                components,
            );
        }
        products[0].fill(1.0);
    }

    /// Takes Adam steps at a rate that moves from `rates.0` to `rates.1`.
    pub fn fit(&mut self, total: f64, steps: usize, rates: (f32, f32), pull: f32) {
        let mut largest_first: Vec<_> = (0..self.measurements.len()).collect();
        let work = |index: usize| {
            self.measurements[index].columns.iter().map(|&c| self.sizes[c]).product::<usize>() + 100
        };
        largest_first.sort_by_key(|&index| std::cmp::Reverse(work(index)));
        let mut shards = vec![(0, Vec::new(), vec![0.0; self.shares.len()], Vec::new()); SHARDS];
        for index in largest_first {
            let shard = shards.iter_mut().min_by_key(|shard| shard.0).expect("there is a shard");
            shard.0 += work(index);
            shard.1.push(index);
        }
        pool::install(|| {
            for step in 0..steps {
                shards.par_iter_mut().for_each(|(_, members, gradient, products)| {
                    gradient.fill(0.0);
                    members.iter().for_each(|&index| {
                        self.differentiate(&self.measurements[index], total, gradient, products)
                    });
                });
                self.steps = self.steps.saturating_add(1);
                let rate = rates.0 + (rates.1 - rates.0) * step as f32 / steps as f32;
                let rate = rate * (1.0 - MEMORY.powi(self.steps)).sqrt()
                    / (1.0 - MOMENTUM.powi(self.steps));
                let mut rest = [
                    &mut self.log_shares[..],
                    &mut self.shares,
                    &mut self.moments.0,
                    &mut self.moments.1,
                ];
                let columns: Vec<_> = self
                    .starts
                    .windows(2)
                    .map(|at| {
                        (
                            at[0]..at[1],
                            rest.each_mut().map(|rest| {
                                rest.split_off_mut(..at[1] - at[0])
                                    .expect("the spans cover the arrays")
                            }),
                        )
                    })
                    .collect();
                columns.into_par_iter().for_each(|(span, arrays)| {
                    let gradients: [_; SHARDS] =
                        std::array::from_fn(|shard| &shards[shard].2[span.clone()]);
                    descend(
                        arrays,
                        gradients,
                        self.components,
                        rate,
                        pull / self.components as f32,
                    );
                });
            }
        });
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

#[derive(Clone, Copy)]
struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    strides: (isize, isize),
}

impl<'a> Matrix<'a> {
    fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, rows: values.len() / columns, columns, strides: (columns as isize, 1) }
    }

    fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            strides: (self.strides.1, self.strides.0),
            ..self
        }
    }
}

/// `out = scale * a * b + keep * out`.
fn multiply(scale: f32, a: Matrix, b: Matrix, keep: f32, out: &mut [f32]) {
    assert!(a.columns == b.rows && out.len() == a.rows * b.columns);
    let (a_values, b_values, width) = (a.values.as_ptr(), b.values.as_ptr(), b.columns as isize);
    // SAFETY: a `Matrix`'s shape and strides stay inside its slice, and `out` was just checked.
    unsafe {
        matrixmultiply::sgemm(
            a.rows,
            a.columns,
            b.columns,
            scale,
            a_values,
            a.strides.0,
            a.strides.1,
            b_values,
            b.strides.0,
            b.strides.1,
            keep,
            out.as_mut_ptr(),
            width,
            1,
        );
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn outer(a: &[f32], b: &[f32], product: &mut Vec<f32>, components: usize) {
    product.clear();
    for a in a.chunks_exact(components) {
        for b in b.chunks_exact(components) {
            product.extend(a.iter().zip(b).map(|(a, b)| a * b));
        }
    }
}

/// Given the derivative in `outer(a, b)`, adds that in `b` and replaces `a` by its own.
#[multiversion(targets("x86_64+avx2+fma"))]
fn unwind_outer(a: &mut [f32], b: &[f32], in_product: &[f32], in_b: &mut [f32], components: usize) {
    let mut in_a = vec![0.0; components];
    for (a, in_product) in a.chunks_exact_mut(components).zip(in_product.chunks_exact(b.len())) {
        in_a.fill(0.0);
        let rows = b.chunks_exact(components).zip(in_b.chunks_exact_mut(components));
        for ((b, in_b), in_product) in rows.zip(in_product.chunks_exact(components)) {
            for k in 0..components {
                in_a[k] += in_product[k] * b[k];
                in_b[k] += in_product[k] * a[k];
            }
        }
        a.copy_from_slice(&in_a);
    }
}

/// One Adam step on one column's logits.
#[multiversion(targets("x86_64+avx2+fma"))]
fn descend(
    arrays: [&mut [f32]; 4],
    gradients: [&[f32]; SHARDS],
    components: usize,
    rate: f32,
    pull: f32,
) {
    let [log_shares, shares, mean, square] = arrays;
    let (mut slopes, mut centres) = (vec![0.0; shares.len()], vec![0.0; components]);
    for start in (0..shares.len()).step_by(components) {
        let (shares, log_shares) =
            (&shares[start..][..components], &log_shares[start..][..components]);
        let (slopes, gradients) =
            (&mut slopes[start..][..components], gradients.map(|g| &g[start..][..components]));
        let overall =
            crate::math::sum_pairs(shares, shares, |share, _| share.into()) / components as f64;
        let log_overall = overall.ln() as f32;
        for k in 0..components {
            slopes[k] = gradients.iter().map(|gradient| gradient[k]).sum::<f32>()
                + pull * (log_shares[k] - log_overall);
            centres[k] += shares[k] * slopes[k];
        }
    }
    for start in (0..shares.len()).step_by(components) {
        let (shares, slopes) = (&shares[start..][..components], &slopes[start..][..components]);
        let (mean, square) = (&mut mean[start..][..components], &mut square[start..][..components]);
        let log_shares = &mut log_shares[start..][..components];
        for k in 0..components {
            let gradient = shares[k] * (slopes[k] - centres[k]);
            mean[k] = MOMENTUM * mean[k] + (1.0 - MOMENTUM) * gradient;
            // The floors keep every number away from denormals, which are slow.
            square[k] = MEMORY * square[k] + (1.0 - MEMORY) * (gradient * gradient + 1e-16);
            log_shares[k] = (log_shares[k] - rate * mean[k] / square[k].sqrt()).max(-20.0);
        }
    }
    softmax(log_shares, shares, components);
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn softmax(log_shares: &mut [f32], shares: &mut [f32], components: usize) {
    let mut sums = vec![0.0f32; components];
    for (log_shares, shares) in
        log_shares.chunks_exact(components).zip(shares.chunks_exact_mut(components))
    {
        for k in 0..components {
            shares[k] = exp32(log_shares[k]);
            sums[k] += shares[k];
        }
    }
    let logs: Vec<_> = sums.iter().map(|sum| sum.ln()).collect();
    for (log_shares, shares) in
        log_shares.chunks_exact_mut(components).zip(shares.chunks_exact_mut(components))
    {
        for k in 0..components {
            shares[k] /= sums[k];
            log_shares[k] -= logs[k];
        }
    }
}
