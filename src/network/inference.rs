//! Exact marginals and conditionals of a network, by variable elimination.

use super::{Network, Node};
use crate::codes::{Codes, cells_of};
use crate::elimination::{Graph, Step};
use crate::error::{Error, Result, ensure};
use crate::table::{Alignment, MAX_CELLS, checked_cells, project, spread, volume};

struct Factor {
    columns: Vec<usize>,
    table: Vec<f64>,
}

/// What is known about the rows to be drawn.
pub struct Evidence<'a> {
    /// Columns whose codes are fixed, and one row of `patterns` for each distinct setting of them.
    pub columns: &'a [usize],
    pub patterns: Codes<'a>,
    /// Other columns, each with the chance that each of its codes meets a condition.
    pub weights: &'a [(usize, Vec<f64>)],
}

impl Network {
    /// The nodes that `columns` depend on, and the rest, which sum to one and can be ignored.
    fn split_ancestors(&self, columns: impl Iterator<Item = usize>) -> (Vec<&Node>, Vec<&Node>) {
        let mut is_needed = vec![false; self.sizes.len()];
        columns.for_each(|column| is_needed[column] = true);
        for node in self.nodes.iter().rev() {
            if is_needed[node.child()] {
                node.parents().iter().for_each(|&parent| is_needed[parent] = true);
            }
        }
        self.nodes.iter().partition(|node| is_needed[node.child()])
    }

    pub fn marginal(&self, columns: &[usize]) -> Result<Vec<f64>> {
        checked_cells(columns, &self.sizes)?;
        let (nodes, _) = self.split_ancestors(columns.iter().copied());
        let others = nodes
            .iter()
            .map(|node| node.child())
            .filter(|child| !columns.contains(child))
            .collect();
        let steps =
            plan(nodes.iter().map(|node| &node.family[..]), others, &self.sizes, MAX_CELLS)?;
        let mut factors = nodes
            .iter()
            .map(|node| Factor { columns: node.family.clone(), table: node.table.clone() })
            .collect();
        steps.iter().for_each(|step| drop(sum_out(&mut factors, step, &self.sizes)));
        Ok(product(&factors, columns, &self.sizes))
    }

    /// The network given the evidence, and each pattern's probability. The result has one more
    /// column, each row's pattern number, which the caller fills in with the fixed columns.
    pub fn condition(&self, evidence: &Evidence, max_cells: f64) -> Result<(Self, Vec<f64>)> {
        let (fixed, patterns, pattern) = (evidence.columns, evidence.patterns, self.sizes.len());
        let is_valid = |(place, &column): (usize, &usize)| {
            self.sizes.get(column).is_some_and(|&size| {
                patterns.column(place).iter().all(|&code| usize::from(code) < size)
            })
        };
        ensure(
            (1..=1 << 16).contains(&patterns.rows)
                && patterns.values.len() == patterns.rows * fixed.len(),
            "the patterns have the wrong shape",
        )?;
        ensure(fixed.iter().enumerate().all(is_valid), "a fixed code is out of range")?;
        let fits = |(column, weights): &(usize, Vec<f64>)| {
            self.sizes.get(*column) == Some(&weights.len()) && !fixed.contains(column)
        };
        ensure(evidence.weights.iter().all(fits), "the weights have the wrong shape")?;

        let sizes = [&self.sizes[..], &[patterns.rows]].concat();
        let (nodes, untouched) =
            self.split_ancestors(fixed.iter().copied().chain(evidence.weights.iter().map(|w| w.0)));
        let open = |node: &Node| -> Vec<usize> {
            let open = node.family.iter().copied().filter(|column| !fixed.contains(column));
            node.family
                .iter()
                .any(|column| fixed.contains(column))
                .then_some(pattern)
                .into_iter()
                .chain(open)
                .collect()
        };
        let shapes: Vec<_> = nodes.iter().map(|node| open(node)).collect();
        let unknown =
            nodes.iter().map(|node| node.child()).filter(|child| !fixed.contains(child)).collect();
        let steps = plan(shapes.iter().map(Vec::as_slice), unknown, &sizes, max_cells)?;

        let mut factors: Vec<_> = nodes
            .iter()
            .zip(shapes)
            .map(|(node, columns)| self.slice(node, columns, evidence))
            .collect();
        factors.extend(
            evidence
                .weights
                .iter()
                .map(|(column, weights)| Factor { columns: vec![*column], table: weights.clone() }),
        );
        let joints: Vec<_> = steps.iter().map(|step| sum_out(&mut factors, step, &sizes)).collect();
        let posterior = joints
            .into_iter()
            .rev()
            .map(|joint| Node::normalised(joint.columns, joint.table, &sizes));
        let nodes = posterior.chain(untouched.into_iter().cloned()).collect();
        let probabilities = product(&factors, &[pattern], &sizes);
        Ok((Self { sizes, nodes }, probabilities))
    }

    /// A node's table with its fixed columns replaced by the pattern number, which leads `columns`.
    fn slice(&self, node: &Node, columns: Vec<usize>, evidence: &Evidence) -> Factor {
        if columns == node.family {
            return Factor { columns, table: node.table.clone() };
        }
        let places: Vec<_> = (0..evidence.columns.len())
            .filter(|&place| node.family.contains(&evidence.columns[place]))
            .collect();
        let fixed_first: Vec<_> = places
            .iter()
            .map(|&place| evidence.columns[place])
            .chain(columns[1..].iter().copied())
            .collect();
        let table = Alignment::new(&fixed_first, &node.family, &self.sizes).expand(&node.table);
        let fixed_sizes: Vec<_> =
            evidence.columns.iter().map(|&column| self.sizes[column]).collect();
        let mut cells = vec![0; evidence.patterns.rows];
        cells_of(evidence.patterns, &places, &fixed_sizes, 0..cells.len(), &mut cells);
        let width = volume(&columns[1..], &self.sizes) as usize;
        Factor {
            columns,
            table: cells
                .iter()
                .flat_map(|&cell| &table[cell as usize * width..][..width])
                .copied()
                .collect(),
        }
    }
}

fn plan<'a>(
    tables: impl Iterator<Item = &'a [usize]>,
    columns: Vec<usize>,
    sizes: &[usize],
    max_cells: f64,
) -> Result<Vec<Step>> {
    let steps = Graph::new(sizes.len(), tables).eliminate(columns, sizes);
    let cells: f64 =
        steps.iter().map(|step| volume(&step.neighbours, sizes) * sizes[step.column] as f64).sum();
    if cells > max_cells { Err(Error::TooLarge(cells)) } else { Ok(steps) }
}

fn product(factors: &[Factor], columns: &[usize], sizes: &[usize]) -> Vec<f64> {
    let mut table = vec![1.0; volume(columns, sizes) as usize];
    for factor in factors {
        spread(
            &Alignment::new(columns, &factor.columns, sizes),
            &mut table,
            &factor.table,
            |cell, by| *cell *= by,
        );
    }
    table
}

/// Replaces the factors on a column by their product summed over it, and returns the product.
fn sum_out(factors: &mut Vec<Factor>, step: &Step, sizes: &[usize]) -> Factor {
    let touching: Vec<_> =
        factors.extract_if(.., |factor| factor.columns.contains(&step.column)).collect();
    let columns = [&step.neighbours[..], &[step.column]].concat();
    let table = product(&touching, &columns, sizes);
    let summed = project(&table, &columns, &[&step.neighbours], sizes).remove(0);
    factors.push(Factor { columns: step.neighbours.clone(), table: summed });
    Factor { columns, table }
}
