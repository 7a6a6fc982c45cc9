//! The one kind of model: conditional tables, sampled in order.

mod balance;
mod draw;
mod inference;

use crate::error::{Result, ensure};
use crate::table::{checked_cells, project};
pub use draw::draw_given;
pub use inference::Evidence;

#[derive(Clone)]
pub struct Node {
    /// The parents, then the child.
    pub family: Vec<usize>,
    /// For each cell of the parents, the child's distribution.
    pub table: Vec<f64>,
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
        Self { family, table }
    }

    pub fn child(&self) -> usize {
        self.family[self.family.len() - 1]
    }

    pub fn parents(&self) -> &[usize] {
        &self.family[..self.family.len() - 1]
    }
}

pub struct Network {
    pub sizes: Vec<usize>,
    /// Parents come before children. A column with no node is given by the caller.
    pub nodes: Vec<Node>,
}

impl Network {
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
        Ok(Self { sizes, nodes })
    }

    fn rows_in(&self, codes: &[u16]) -> Result<usize> {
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
