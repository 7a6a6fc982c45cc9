//! The one kind of model: conditional tables, perhaps with logits added, sampled in order.

mod balance;
mod draw;
mod inference;
pub(crate) mod logits;
mod resample;

use std::sync::Arc;

use crate::error::{Result, ensure};
use crate::table::{MAX_CELLS, checked_cells, project};
pub(crate) use draw::Drawer;
pub use draw::draw_given;
pub use inference::Evidence;
use logits::Logits;
pub use logits::Term;
use resample::Weighting;

#[derive(Clone)]
pub struct Node {
    /// The parents, then the child.
    pub family: Vec<usize>,
    /// For each cell of the parents, the child's distribution.
    pub table: Vec<f64>,
    /// Added to the logarithm of that distribution, which is then scaled to sum to one again.
    pub logits: Option<Arc<Logits>>,
}

impl Node {
    /// Scales each row of `table` to sum to one. A row with no mass becomes the child's marginal.
    pub fn normalised(family: Vec<usize>, mut table: Vec<f64>, sizes: &[usize]) -> Self {
        let child = &family[family.len() - 1..];
        let mut fallback = project(&table, &family, &[child], sizes).remove(0);
        if fallback.iter().sum::<f64>() < f64::MIN_POSITIVE {
            fallback.fill(1.0);
        }
        for row in table.chunks_exact_mut(fallback.len()) {
            if row.iter().sum::<f64>() < f64::MIN_POSITIVE {
                row.copy_from_slice(&fallback);
            }
            let scale = 1.0 / row.iter().sum::<f64>();
            // A row that already sums to one keeps its bits, so a saved model samples the same.
            if (scale - 1.0).abs() > 1e-10 {
                row.iter_mut().for_each(|share| *share *= scale);
            }
        }
        Self { family, table, logits: None }
    }

    pub fn child(&self) -> usize {
        self.family[self.family.len() - 1]
    }

    /// The child's code for each cell of the parents, if they leave no choice.
    pub fn only_codes(&self, sizes: &[usize]) -> Option<Vec<u16>> {
        let only = |row: &[f64]| row.iter().position(|&share| share == 1.0).map(|code| code as u16);
        self.table.chunks_exact(sizes[self.child()]).map(only).collect()
    }

    pub fn parents(&self) -> &[usize] {
        &self.family[..self.family.len() - 1]
    }
}

pub struct Network {
    pub sizes: Vec<usize>,
    /// Parents come before children. A column with no node is given by the caller.
    pub nodes: Vec<Node>,
    weighting: Option<Weighting>,
}

impl Network {
    pub fn of(sizes: Vec<usize>, nodes: Vec<Node>) -> Self {
        Self { sizes, nodes, weighting: None }
    }

    /// Whether it has tables alone, so that marginals and conditionals can be exact.
    pub fn is_exact(&self) -> bool {
        self.nodes.iter().all(|node| node.logits.is_none())
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.nodes.iter().flat_map(|node| &node.logits).flat_map(|logits| &logits.terms)
    }

    /// Checks terms from outside, and gives each to its child's node.
    pub fn with_terms(mut self, terms: Vec<Term>) -> Result<Self> {
        let mut places = vec![0; self.sizes.len()];
        self.nodes.iter().enumerate().for_each(|(place, node)| places[node.child()] = place);
        let (mut by_child, mut numbers) = (vec![Vec::new(); places.len()], 0.0);
        for term in terms {
            numbers += term.check(&self.sizes, |column| places[column] < places[term.child])?;
            by_child[term.child].push(term);
        }
        ensure(numbers <= 4.0 * MAX_CELLS, "the terms are too large")?;
        for (child, terms) in by_child.into_iter().enumerate().filter(|own| !own.1.is_empty()) {
            self.nodes[places[child]].logits =
                Some(Arc::new(Logits::new(terms, self.sizes[child])));
        }
        Ok(self)
    }

    /// Checks tables from outside, which may be counts: rows are scaled to sum to one.
    pub fn new(sizes: Vec<usize>, tables: Vec<(Vec<usize>, Vec<f64>)>) -> Result<Self> {
        let mut is_placed = vec![false; sizes.len()];
        let mut nodes = Vec::new();
        for (family, table) in tables {
            let is_shaped = !family.is_empty() && checked_cells(&family, &sizes)? == table.len();
            ensure(is_shaped, "a table has the wrong shape")?;
            ensure(
                table.iter().all(|value| (0.0..1e100).contains(value)),
                "a table holds an impossible value",
            )?;
            let node = Node::normalised(family, table, &sizes);
            let is_in_order =
                !is_placed[node.child()] && node.parents().iter().all(|&parent| is_placed[parent]);
            ensure(is_in_order, "the tables are out of order")?;
            is_placed[node.child()] = true;
            nodes.push(node);
        }
        ensure(nodes.len() == sizes.len(), "a column has no table")?;
        Ok(Self::of(sizes, nodes))
    }

    pub(crate) fn rows_in(&self, codes: &[u16]) -> Result<usize> {
        ensure(
            !self.sizes.is_empty() && codes.len().is_multiple_of(self.sizes.len()),
            "the codes do not match the sizes",
        )?;
        Ok(codes.len() / self.sizes.len())
    }
}

/// Splits a joint table into one conditional table for each column that is not `given`.
pub fn chain(joint: &[f64], columns: &[usize], given: &[usize], sizes: &[usize]) -> Vec<Node> {
    let order: Vec<_> = given
        .iter()
        .chain(columns.iter().filter(|column| !given.contains(column)))
        .copied()
        .collect();
    let families: Vec<_> = (given.len()..order.len()).map(|last| &order[..=last]).collect();
    let tables = project(joint, columns, &families, sizes);
    families
        .iter()
        .zip(tables)
        .map(|(family, table)| Node::normalised(family.to_vec(), table, sizes))
        .collect()
}
