//! A graphical model estimated from noisy marginals.
//!
//! It has one log-potential for each measured count, and minimises the squared error weighted by
//! 1/σ² plus a Student t penalty on the potentials. Large cells then follow their measurements,
//! and cells lost in the noise follow the rest of the model.

mod junction;
mod lbfgs;
mod objective;
mod tree;

use rayon::prelude::*;

use crate::codes::Codes;
use crate::count::count;
use crate::elimination::Graph;
use crate::error::{Error, Result};
use crate::measurement::Measurement;
use crate::network::{Network, chain};
use crate::pool;
use crate::table::{Alignment, MAX_CELLS, checked_cells, is_subset, project, volume};
use junction::{junction_tree, total_cells};
use lbfgs::minimise;
use objective::{Objective, evaluate, regauge};
use tree::{Tree, calibrate, longest_last};

/// In units of log-likelihood, so it means the same at any noise scale.
const TOLERANCE: f64 = 0.02;

pub struct Graphical {
    sizes: Vec<usize>,
    measurements: Vec<Measurement>,
    /// The penalty's scale for each measurement.
    scales: Vec<f64>,
    potentials: Vec<f64>,
    /// Calibrated; absent when a new table has made it stale.
    tree: Option<Tree>,
}

impl Graphical {
    pub fn new(sizes: Vec<usize>) -> Self {
        Self {
            sizes,
            measurements: Vec::new(),
            scales: Vec::new(),
            potentials: Vec::new(),
            tree: None,
        }
    }

    /// Takes in a measurement, whose potentials are expected to be about `scale` in size.
    pub fn add(&mut self, mut measurement: Measurement, scale: f64) -> Result<()> {
        measurement.check(&self.sizes)?;
        let columns = longest_last(&measurement.columns, &self.sizes);
        let transpose = Alignment::new(&columns, &measurement.columns, &self.sizes);
        measurement.columns = columns;
        match &mut measurement.groups {
            Some(groups) => *groups = transpose.expand(groups),
            None => {
                measurement.counts = transpose.expand(&measurement.counts);
                measurement.precision = transpose.expand(&measurement.precision);
            }
        }
        // A single column starts at its counts. A wider table starts by changing nothing.
        let is_single = measurement.columns.len() == 1 && measurement.groups.is_none();
        let is_first = is_single
            && !self.measurements.iter().any(|m| m.columns.contains(&measurement.columns[0]));
        let mut start = vec![0.0; measurement.counts.len()];
        if is_first {
            let floor =
                0.3 / measurement.precision.iter().fold(1e-12, |a: f64, &b| a.max(b)).sqrt();
            let mean = (measurement.counts.iter().sum::<f64>() / start.len() as f64).max(floor);
            start = measurement.counts.iter().map(|count| (count.max(floor) / mean).ln()).collect();
        }
        if measurement.merge_into(&mut self.measurements) {
            self.potentials.extend(start);
            self.scales.push(scale);
            self.tree = None;
        }
        Ok(())
    }

    fn graph(&self) -> Graph {
        Graph::new(self.sizes.len(), self.measurements.iter().map(|m| &m.columns[..]))
    }

    /// For each candidate, the cells of the junction tree if it were added; zero if it is covered.
    pub fn cells_with(&self, candidates: &[Vec<usize>]) -> Result<Vec<f64>> {
        let graph = self.graph();
        let cells = |candidate: &Vec<usize>| {
            checked_cells(candidate, &self.sizes)?;
            if self.measurements.iter().any(|m| is_subset(candidate, &m.columns)) {
                return Ok(0.0);
            }
            let mut graph = graph.clone();
            graph.connect(candidate);
            Ok(total_cells(&junction_tree(graph, &self.sizes), &self.sizes))
        };
        pool::install(|| candidates.par_iter().with_min_len(16).map(cells).collect())
    }

    fn take_tree(&mut self) -> Result<Tree> {
        if let Some(tree) = self.tree.take() {
            return Ok(tree);
        }
        let cliques = junction_tree(self.graph(), &self.sizes);
        let cells = total_cells(&cliques, &self.sizes);
        if cells > MAX_CELLS {
            return Err(Error::TooLarge(cells));
        }
        Ok(Tree::new(&cliques, &self.measurements, &self.sizes))
    }

    /// Refits for a table of `total` rows, starting from the last fit.
    pub fn fit(&mut self, total: f64, evaluations: usize, temper: f64) -> Result<()> {
        let mut tree = self.take_tree()?;
        let Self { measurements, scales, potentials, sizes, .. } = self;
        let measurements: Vec<_> = measurements.iter().map(|m| m.tempered(temper, total)).collect();
        let mut objective = Objective::new(&tree, &measurements, scales, sizes, total);
        minimise(potentials, evaluations, TOLERANCE, |potentials, slope| {
            regauge(&mut objective, potentials);
            evaluate(&objective, &mut tree, potentials, slope)
        });
        calibrate(&mut tree, potentials);
        self.tree = Some(tree);
        Ok(())
    }

    fn fitted(&self) -> Result<&Tree> {
        self.tree.as_ref().ok_or(Error::Invalid("fit the model first"))
    }

    pub fn network(&self) -> Result<Network> {
        let cliques =
            self.fitted()?.nodes.iter().filter(|node| node.columns.len() > node.separator.len());
        let nodes = cliques
            .flat_map(|node| chain(&node.belief, &node.columns, &node.separator, &self.sizes));
        Ok(Network::of(self.sizes.clone(), nodes.collect()))
    }

    /// Shares for many marginals: exact inside a clique or on a small domain, and otherwise from
    /// `sample_rows` draws, which is far cheaper than summing across the tree for each.
    pub fn marginals(
        &self,
        marginals: &[Vec<usize>],
        sample_rows: usize,
        seed: u64,
    ) -> Result<Vec<Vec<f64>>> {
        let (tree, sizes) = (self.fitted()?, &self.sizes[..]);
        marginals.iter().try_for_each(|marginal| checked_cells(marginal, sizes).map(drop))?;
        let subsets = |indices: &[usize]| {
            indices.iter().map(|&index| &marginals[index][..]).collect::<Vec<_>>()
        };
        let (mut inside, mut outside) = (vec![Vec::new(); tree.nodes.len()], Vec::new());
        for (index, marginal) in marginals.iter().enumerate() {
            tree.smallest_holding(marginal)
                .map_or(&mut outside, |node| &mut inside[node])
                .push(index);
        }
        let mut shares = vec![Vec::new(); marginals.len()];
        let mut place = |indices: &[usize], tables: Vec<Vec<f64>>| {
            indices.iter().zip(tables).for_each(|(&index, table)| shares[index] = table);
        };
        for (node, indices) in
            tree.nodes.iter().zip(&inside).filter(|(_, indices)| !indices.is_empty())
        {
            place(indices, project(&node.belief, &node.columns, &subsets(indices), sizes));
        }
        let everything: Vec<_> = (0..sizes.len()).collect();
        if outside.is_empty() {
            return Ok(shares);
        }
        if volume(&everything, sizes) <= sample_rows as f64 {
            let joint = self.network()?.marginal(&everything)?;
            place(&outside, project(&joint, &everything, &subsets(&outside), sizes));
        } else {
            let mut values = vec![0; sample_rows * sizes.len()];
            self.network()?.draw(&mut values, seed)?;
            let wanted: Vec<_> = outside.iter().map(|&index| marginals[index].clone()).collect();
            let counts = count(Codes { values: &values, rows: sample_rows }, sizes, &wanted)?;
            let share = |count: &u32| f64::from(*count) * (1.0 / sample_rows as f64);
            place(&outside, counts.iter().map(|table| table.iter().map(share).collect()).collect());
        }
        Ok(shares)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::lbfgs::Slope;
    use super::*;
    use crate::table::spread;

    /// A 4-cycle with a tail, a lone column and a pooled table, at random potentials.
    fn random_model() -> Graphical {
        let mut rng = SmallRng::seed_from_u64(3);
        let mut model = Graphical::new(vec![2, 9, 3, 4, 2, 3]);
        for columns in [&[0, 1][..], &[1, 2], &[3, 2], &[3, 0], &[4, 3], &[1], &[5], &[2, 0]] {
            let cells = volume(columns, &model.sizes) as usize;
            let groups = (columns == [2, 0]).then(|| vec![0, 1, 1, 0, 1, 1]);
            let cells = if groups.is_some() { 2 } else { cells };
            let counts = (0..cells).map(|_| rng.random_range(-5.0..50.0)).collect();
            model
                .add(
                    Measurement {
                        columns: columns.to_vec(),
                        groups,
                        counts,
                        precision: vec![0.1; cells],
                    },
                    0.7,
                )
                .unwrap();
        }
        model.potentials.iter_mut().for_each(|potential| *potential = rng.random_range(-2.0..2.0));
        model.fit(100.0, 0, 0.0).unwrap();
        model
    }

    #[test]
    fn marginals_match_the_listed_joint() {
        let model = random_model();
        let (sizes, all) = (&model.sizes, [0, 1, 2, 3, 4, 5]);
        let mut joint = vec![1.0; volume(&all, sizes) as usize];
        let mut potentials = &model.potentials[..];
        for measurement in &model.measurements {
            let own = potentials.split_off(..measurement.counts.len()).unwrap();
            let own = measurement
                .groups
                .clone()
                .map_or(own.to_vec(), |groups| Alignment::from_map(groups).expand(own));
            spread(
                &Alignment::new(&all, &measurement.columns, sizes),
                &mut joint,
                &own,
                |p, own| *p *= own.exp(),
            );
        }
        let mass: f64 = joint.iter().sum();
        let wanted = [vec![1, 0], vec![4, 1], vec![5, 2, 0], vec![3]];
        for (rows, tolerance) in [(1 << 20, 1e-10), (1200, 0.05)] {
            for (marginal, shares) in wanted.iter().zip(model.marginals(&wanted, rows, 0).unwrap())
            {
                let expected = &project(&joint, &all, &[marginal], sizes)[0];
                assert!(
                    shares
                        .iter()
                        .zip(expected)
                        .all(|(share, expected)| (share - expected / mass).abs() < tolerance)
                );
            }
        }
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut model = random_model();
        let (mut tree, length) = (model.take_tree().unwrap(), model.potentials.len());
        let objective =
            Objective::new(&tree, &model.measurements, &model.scales, &model.sizes, 100.0);
        let mut evaluate = |point: &[f64]| {
            let mut slope = Slope { gradient: vec![0.0; length], flexibility: vec![0.0; length] };
            (super::evaluate(&objective, &mut tree, point, &mut slope), slope.gradient)
        };
        let (loss, gradient) = evaluate(&model.potentials);
        for index in 0..length {
            let mut moved = model.potentials.clone();
            moved[index] += 1e-6;
            assert!(((evaluate(&moved).0 - loss) / 1e-6 - f64::from(gradient[index])).abs() < 1e-2);
        }
    }
}
