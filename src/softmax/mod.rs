//! Fits logits on top of a network, to noisy tables and moments that it need not be able to hold.
//!
//! Columns are fitted in the order in which they are drawn, each on particles: rows drawn from the
//! columns before it. No table is summed out, so the model has no limit on its size. A column's
//! terms take turns, each moving toward its own measurement while the others stand still.

mod linear;
mod matrix;
mod particles;
mod table_term;

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::error::{Error, Result, ensure};
use crate::measurement::Measurement;
use crate::network::logits::Logits;
use crate::network::{Drawer, Network};
use linear::Linear;
use particles::{Fitting, Particles};
use table_term::TableTerm;

/// More of them bring the particles closer to the model, and take longer.
const BALANCED_TABLES: usize = 12;
/// Bins are settled once a turn changes none of their shares by this part of itself.
const SETTLED: f32 = 0.004;

/// A potential under a Student t prior is pulled toward zero by this much times its value.
#[inline(always)]
fn pull(potential: f32, scale: f32) -> f32 {
    3.0 / (2.0 * scale * scale + potential * potential)
}

pub struct Softmax {
    pub network: Network,
    /// The columns over which particles are balanced.
    balanced: Vec<usize>,
    /// By child.
    tables: Vec<Vec<TableTerm>>,
    linear: Linear,
    /// How many of each column's first codes are bins, and the turns that settle their shares.
    settling: (Vec<usize>, usize),
}

impl Softmax {
    pub fn new(base: &Network, balanced: Vec<usize>) -> Result<Self> {
        ensure(base.nodes.len() == base.sizes.len(), "a column has no table")?;
        let tables = base.sizes.iter().map(|_| Vec::new()).collect();
        let network = Network::of(base.sizes.clone(), base.nodes.clone());
        let settling = (vec![0; base.sizes.len()], 0);
        Ok(Self { network, balanced, tables, linear: Linear::default(), settling })
    }

    /// From now on, a column ends with up to `turns` that bring its `bins` to their own counts. The
    /// sweeps end in short steps, which leave a thin tail where its links have pushed it.
    pub fn settle_bins(&mut self, bins: Vec<usize>, turns: usize) -> Result<()> {
        let sizes = &self.network.sizes;
        let fit = bins.len() == sizes.len() && bins.iter().zip(sizes).all(|(own, all)| own <= all);
        ensure(fit, "the bins have the wrong shape")?;
        self.settling = (bins, turns);
        Ok(())
    }

    /// Takes in a measurement whose last column is `child`, with its codes mapped by `merge`. Each
    /// set of `potentials` has the one that each cell uses, and their expected size.
    pub fn add(
        &mut self,
        measurement: Measurement,
        (child, merge): (usize, Vec<u16>),
        potentials: Vec<(Vec<u32>, f32)>,
    ) -> Result<()> {
        let Network { sizes, nodes, .. } = &self.network;
        measurement.check(sizes)?;
        let (&last, context) =
            measurement.columns.split_last().ok_or(Error::Invalid("no columns"))?;
        let is_shaped = potentials.iter().all(|own| own.0.len() == measurement.counts.len())
            && sizes.get(child) == Some(&merge.len())
            && merge.iter().all(|&code| usize::from(code) < sizes[last]);
        ensure(is_shaped && measurement.groups.is_none(), "the term has the wrong shape")?;
        let place = |column: usize| nodes.iter().position(|node| node.child() == column);
        ensure(context.iter().all(|&own| place(own) < place(child)), "a table is out of order")?;
        let terms = &mut self.tables[child];
        match terms.iter_mut().find(|term| term.columns() == measurement.columns) {
            Some(term) => term.add(measurement, potentials),
            None => terms.push(TableTerm::new(measurement, merge, sizes[last], potentials)),
        }
        // The smallest tables are the most precise for each row, so they get the last word.
        terms.sort_by_key(|term| std::cmp::Reverse((term.columns().len(), term.cells())));
        Ok(())
    }

    /// The mean product of every two scores, as a square, with noise `sigma`. A column's scores are
    /// together, in the order of drawing. The coefficients are expected to be about `scale` in size.
    pub fn set_moments(
        &mut self,
        scores: Vec<(usize, Vec<f32>)>,
        means: &[f64],
        sigma_and_scale: (f64, f32),
        max_regressors: usize,
    ) -> Result<()> {
        self.linear.set(&self.network, scores, means, sigma_and_scale, max_regressors)
    }

    /// Refits for a table of `total` rows, with a sweep over each column's terms for each of the
    /// `steps`, which says how far the tables move. The particles are left in `codes`.
    pub fn fit(&mut self, total: f64, steps: &[f32], seed: u64, codes: &mut [u16]) -> Result<()> {
        let rows = self.network.rows_in(codes)?;
        ensure(rows > 0, "there are no particles")?;
        let mut particles =
            Particles::new(rows, self.network.sizes.len(), &mut SmallRng::seed_from_u64(seed));
        let mut earlier = Vec::new();
        crate::pool::install(|| {
            for place in 0..self.network.nodes.len() {
                self.fit_column(place, &mut particles, total as f32, steps);
                let Self { network, balanced, .. } = &*self;
                let node = &network.nodes[place];
                let contexts = network.contexts(node, &earlier, BALANCED_TABLES);
                particles.draw(&Drawer::new(node, &network.sizes, contexts));
                earlier.extend(Some(node.child()).filter(|child| balanced.contains(child)));
            }
        });
        particles.write(codes);
        Ok(())
    }

    fn fit_column(&mut self, place: usize, particles: &mut Particles, total: f32, steps: &[f32]) {
        let Self { network: Network { sizes, nodes, .. }, tables, linear, settling, .. } = self;
        let (child, node) = (nodes[place].child(), &mut nodes[place]);
        let (tables, mut regression) = (&mut tables[child], linear.regression(child));
        if tables.is_empty() && regression.is_none() {
            return;
        }
        let mut fitting = particles.fitting(node, sizes);
        let weight = total / fitting.rows() as f32;
        let linked = tables.partition_point(|term| !term.context().is_empty());
        for &step in steps {
            let turn = |fitting: &mut Fitting, term: &mut TableTerm| {
                let expected = fitting.expected(term.context());
                fitting.multiply(term.update(&expected, weight, step));
            };
            tables[..linked].iter_mut().for_each(|term| turn(&mut fitting, term));
            if let Some(regression) = &mut regression {
                regression.update(&mut fitting);
            }
            tables[linked..].iter_mut().for_each(|term| turn(&mut fitting, term));
        }
        let (bins, turns) = (settling.0[child], settling.1);
        if let Some(term) = tables[linked..].first_mut().filter(|_| bins > 1) {
            for _ in 0..turns {
                let expected = fitting.expected(&[]);
                let factors = term.settle(&expected, weight, bins);
                if factors.as_flattened()[..bins].iter().all(|own| (own - 1.0).abs() < SETTLED) {
                    break;
                }
                fitting.multiply(factors);
            }
        }
        let terms = tables.iter().map(|term| term.term(child));
        let terms = terms.chain(regression.and_then(|regression| regression.term())).collect();
        node.logits = Some(Arc::new(Logits::new(terms, sizes[child])));
    }
}
