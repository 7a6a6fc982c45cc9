//! One marginal under the mixture, and the derivative of its error.

use multiversion::multiversion;

use super::Mixture;
use super::matrix::{Matrix, multiply};
use crate::measurement::Measurement;
use crate::table::{Alignment, sum_into};

/// A cell's variance grows by this much of the mean of its count and estimate. That bounds the
/// force of any one cell, or large errors would empty whole values for good.
const TEMPER: f64 = 0.4;

/// Some slices of a marginal. A slice fixes every column but the last.
pub struct Slices {
    last: usize,
    count: usize,
    /// For each slice, where the shares of each of its fixed values start.
    starts: Vec<usize>,
}

impl Slices {
    pub fn new(
        mixture: &Mixture,
        columns: &[usize],
        slices: impl ExactSizeIterator<Item = usize>,
    ) -> Self {
        let (&last, leading) = columns.split_last().expect("a marginal has a column");
        let (count, mut starts) = (slices.len(), Vec::new());
        for mut slice in slices {
            for &column in leading.iter().rev() {
                starts.push(
                    mixture.starts[column] + slice % mixture.sizes[column] * mixture.components,
                );
                slice /= mixture.sizes[column];
            }
        }
        Self { last, count, starts }
    }

    fn each(&self) -> impl Iterator<Item = &[usize]> {
        let width = self.starts.len() / self.count.max(1);
        (0..self.count).map(move |slice| &self.starts[slice * width..][..width])
    }

    /// The shares of the slices' cells. Leaves in `products` each component's share of each slice.
    pub fn shares(&self, mixture: &Mixture, products: &mut Vec<f32>) -> Vec<f32> {
        let components = mixture.components;
        multiply_out(self, &mixture.shares, products, components);
        let last = Matrix::new(&mixture.shares[mixture.span(self.last)], components);
        let mut shares = vec![0.0; self.count * mixture.sizes[self.last]];
        multiply(
            1.0 / components as f32,
            Matrix::new(products, components),
            last.transposed(),
            0.0,
            &mut shares,
        );
        shares
    }
}

/// A measurement, without the slices that both it and the model leave empty. Real tables are
/// mostly such slices, and they exert almost no force.
pub struct Term {
    slices: Slices,
    counts: Vec<f64>,
    precision: Vec<f64>,
    pooling: Option<Alignment>,
}

impl Term {
    pub fn new(
        mixture: &Mixture,
        measurement: &Measurement,
        total: f64,
        products: &mut Vec<f32>,
    ) -> Self {
        let Measurement { columns, groups, counts, precision } = measurement.clone();
        let (leading, width) =
            (&columns[..columns.len() - 1], mixture.sizes[columns[columns.len() - 1]]);
        if groups.is_some() || leading.is_empty() {
            let slices = Slices::new(
                mixture,
                &columns,
                0..groups.as_ref().map_or(1, |groups| groups.len() / width),
            );
            return Self { slices, counts, precision, pooling: groups.map(Alignment::from_map) };
        }
        let shares = mixture.marginal(leading, products);
        let matters = |&slice: &usize| {
            let cells = counts[slice * width..][..width].iter().zip(&precision[slice * width..]);
            let expected = total * f64::from(shares[slice]) / 0.3;
            cells
                .into_iter()
                .any(|(&count, precision)| (count / 3.5).max(expected).powi(2) * precision > 1.0)
        };
        let kept: Vec<_> = (0..shares.len()).filter(matters).collect();
        let keep = |cells: &[f64]| {
            kept.iter().flat_map(|slice| &cells[slice * width..][..width]).copied().collect()
        };
        let slices = Slices::new(mixture, &columns, kept.iter().copied());
        Self { slices, counts: keep(&counts), precision: keep(&precision), pooling: None }
    }

    pub fn work(&self) -> usize {
        self.counts.len() + 16 * self.slices.count + 100
    }

    /// Adds the derivative of the squared error in each of the mixture's shares.
    pub fn differentiate(
        &self,
        mixture: &Mixture,
        total: f64,
        gradient: &mut [f32],
        products: &mut Vec<f32>,
    ) {
        let (components, mut errors) = (mixture.components, self.slices.shares(mixture, products));
        let scale = total / components as f64;
        let error = |cell: usize, share: f64| {
            let (estimate, count, precision) =
                (total * share, self.counts[cell], self.precision[cell]);
            let eased = precision / (1.0 + 0.5 * TEMPER * (estimate + count.max(0.0)) * precision);
            ((estimate - count) * eased * scale) as f32
        };
        if let Some(pooling) = &self.pooling {
            let mut pooled = vec![0.0; self.counts.len()];
            sum_into(
                pooling,
                &errors.iter().map(|&share| share.into()).collect::<Vec<_>>(),
                &mut pooled,
            );
            errors = pooling.expand(
                &pooled
                    .iter()
                    .enumerate()
                    .map(|(cell, &share)| error(cell, share))
                    .collect::<Vec<_>>(),
            );
        } else {
            errors
                .iter_mut()
                .enumerate()
                .for_each(|(cell, share)| *share = error(cell, (*share).into()));
        }
        let (errors, last) =
            (Matrix::new(&errors, mixture.sizes[self.slices.last]), mixture.span(self.slices.last));
        multiply(
            1.0,
            errors.transposed(),
            Matrix::new(products, components),
            1.0,
            &mut gradient[last.clone()],
        );
        // From here `products` holds the derivative in each product.
        multiply(1.0, errors, Matrix::new(&mixture.shares[last], components), 0.0, products);
        share_out(&self.slices, &mixture.shares, products, gradient, components);
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn multiply_out(slices: &Slices, shares: &[f32], products: &mut Vec<f32>, components: usize) {
    products.resize(slices.count * components, 0.0);
    for (starts, product) in slices.each().zip(products.chunks_exact_mut(components)) {
        product_of(starts.iter(), shares, product);
    }
}

#[inline(always)]
fn product_of<'a>(
    mut starts: impl Iterator<Item = &'a usize>,
    shares: &[f32],
    product: &mut [f32],
) {
    match (starts.next(), starts.next()) {
        (Some(&a), Some(&b)) => {
            let pairs = shares[a..].iter().zip(&shares[b..]);
            product.iter_mut().zip(pairs).for_each(|(product, (a, b))| *product = a * b);
        }
        (Some(&a), None) => product.copy_from_slice(&shares[a..][..product.len()]),
        _ => product.fill(1.0),
    }
    for &start in starts {
        product.iter_mut().zip(&shares[start..]).for_each(|(product, share)| *product *= share);
    }
}

/// The product rule: each factor's derivative is the product's times the other factors.
#[multiversion(targets("x86_64+avx2+fma"))]
fn share_out(
    slices: &Slices,
    shares: &[f32],
    derivatives: &[f32],
    gradient: &mut [f32],
    components: usize,
) {
    let mut product = vec![0.0; components];
    for (starts, derivative) in slices.each().zip(derivatives.chunks_exact(components)) {
        for (place, &own) in starts.iter().enumerate() {
            let others = if let [a, b] = starts {
                &shares[a + b - own..]
            } else {
                product_of(
                    starts[..place].iter().chain(&starts[place + 1..]),
                    shares,
                    &mut product,
                );
                &product
            };
            let terms = derivative.iter().zip(others);
            gradient[own..]
                .iter_mut()
                .zip(terms)
                .for_each(|(sum, (derivative, other))| *sum += derivative * other);
        }
    }
}
