//! Exact marginals and conditionals of a network's tables, by variable elimination.

use super::resample::Weighting;
use super::{Network, Node};
use crate::codes::{Codes, cells_of};
use crate::elimination::{Graph, Step};
use crate::error::{Error, Result, ensure};
use crate::math::largest;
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

    /// Under the tables alone.
    pub fn marginal(&self, columns: &[usize]) -> Result<Vec<f64>> {
        checked_cells(columns, &self.sizes)?;
        let (nodes, _) = self.split_ancestors(columns.iter().copied());
        let others = nodes
            .iter()
            .map(|node| node.child())
            .filter(|child| !columns.contains(child))
            .collect();
        let graph = Graph::new(self.sizes.len(), nodes.iter().map(|node| &node.family[..]));
        let steps = affordable(graph.eliminate(others, &self.sizes), &self.sizes, MAX_CELLS)?;
        let mut factors = nodes
            .iter()
            .map(|node| Factor { columns: node.family.clone(), table: node.table.clone() })
            .collect();
        steps.iter().for_each(|step| drop(sum_out(&mut factors, step, &self.sizes)));
        Ok(product(&factors, columns, &self.sizes))
    }

    /// The network given the evidence, and each pattern's probability under the tables alone. The
    /// result has one more column, each row's pattern number, which the caller fills in with the
    /// fixed columns.
    pub fn condition(&self, evidence: &Evidence, max_cells: f64) -> Result<(Self, Vec<f64>)> {
        let (fixed, patterns) = (evidence.columns, evidence.patterns);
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

        let (columns, values) = self.with_implied(evidence);
        let patterns = Codes { values: &values, rows: patterns.rows };
        let widened = Evidence { columns: &columns, patterns, weights: evidence.weights };
        let lookups: usize = columns[fixed.len()..].iter().map(|&own| self.sizes[own]).sum();
        let lookups = (lookups * patterns.rows) as f64;
        if lookups > max_cells {
            return Err(Error::TooLarge(lookups));
        }
        let (mut posterior, probabilities) = self.posterior(&widened, max_cells)?;
        let lookup = |place: usize| {
            let size = self.sizes[columns[place]];
            let mut table = vec![0.0; patterns.rows * size];
            let rows = table.chunks_exact_mut(size).zip(patterns.column(place));
            rows.for_each(|(row, &code)| row[usize::from(code)] = 1.0);
            Node { family: vec![self.sizes.len(), columns[place]], table, logits: None }
        };
        posterior.nodes.splice(..0, (fixed.len()..columns.len()).map(lookup));
        if let Some(weighting) = &mut posterior.weighting {
            weighting.head += columns.len() - fixed.len();
        }
        Ok((posterior, probabilities))
    }

    /// The fixed columns and their patterns, then those of the columns that they leave no choice
    /// in, such as their coarser copies. Summing those out would take a table for each pattern.
    fn with_implied(&self, evidence: &Evidence) -> (Vec<usize>, Vec<u16>) {
        let (mut columns, mut values) =
            (evidence.columns.to_vec(), evidence.patterns.values.to_vec());
        let (upward, rows) =
            (self.nodes.iter().rev().map(|node| (node, true)), evidence.patterns.rows);
        for (node, is_upward) in upward.chain(self.nodes.iter().map(|node| (node, false))) {
            let [parent, child] = node.family[..] else { continue };
            let (known, other) = if is_upward { (child, parent) } else { (parent, child) };
            let Some(place) = columns.iter().position(|&own| own == known) else { continue };
            let is_open =
                !columns.contains(&other) && evidence.weights.iter().all(|own| own.0 != other);
            let only = |code: usize| {
                let cell = |own| {
                    if is_upward {
                        own * self.sizes[child] + code
                    } else {
                        code * self.sizes[child] + own
                    }
                };
                let mut possible =
                    (0..self.sizes[other]).filter(|&own| node.table[cell(own)] > 0.0);
                let first = possible.next().unwrap_or_default() as u16;
                possible.next().is_none().then_some(first)
            };
            if is_open
                && let Some(map) = (0..self.sizes[known]).map(only).collect::<Option<Vec<_>>>()
            {
                values.extend_from_within(place * rows..(place + 1) * rows);
                values[columns.len() * rows..]
                    .iter_mut()
                    .for_each(|code| *code = map[usize::from(*code)]);
                columns.push(other);
            }
        }
        (columns, values)
    }

    fn posterior(&self, evidence: &Evidence, max_cells: f64) -> Result<(Self, Vec<f64>)> {
        let (fixed, pattern) = (evidence.columns, self.sizes.len());
        let sizes = [&self.sizes[..], &[evidence.patterns.rows]].concat();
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
        let unknown: Vec<_> =
            nodes.iter().map(|node| node.child()).filter(|child| !fixed.contains(child)).collect();
        let graph = Graph::new(sizes.len(), shapes.iter().map(Vec::as_slice));
        // Logits read earlier columns, so the posterior must keep their order.
        let steps = if self.is_exact() {
            graph.eliminate(unknown, &sizes)
        } else {
            graph.eliminate_in_order(unknown.into_iter().rev())
        };
        let steps = affordable(steps, &sizes, max_cells)?;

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
        let probabilities = product(&factors, &[pattern], &sizes);
        if !self.is_exact() {
            return Ok((self.proposing(joints, evidence, sizes), probabilities));
        }
        let posterior = joints
            .into_iter()
            .rev()
            .map(|joint| Node::normalised(joint.columns, joint.table, &sizes));
        let nodes = posterior.chain(untouched.into_iter().cloned()).collect();
        Ok((Self::of(sizes, nodes), probabilities))
    }

    /// This network with posterior tables in place of its own, and what it takes to weigh its rows.
    fn proposing(&self, mut joints: Vec<Factor>, evidence: &Evidence, sizes: Vec<usize>) -> Self {
        let fixed = evidence.columns.iter().enumerate();
        let fixed =
            fixed.map(|(place, &c)| (c, evidence.patterns.column(place).to_vec())).collect();
        let mut weighting = Weighting { head: 0, priors: Vec::new(), is_uneven: false, fixed };
        let is_evidence = |node: &Node| {
            evidence.columns.contains(&node.child())
                || evidence.weights.iter().any(|own| own.0 == node.child())
        };
        let end = self.nodes.iter().rposition(is_evidence).map_or(0, |last| last + 1);
        let (mut nodes, mut is_random) = (Vec::new(), false);
        for node in &self.nodes[..end] {
            if !evidence.columns.contains(&node.child()) {
                let Factor { columns, table } = joints
                    .pop_if(|joint| joint.columns.last() == Some(&node.child()))
                    .unwrap_or_else(|| Factor {
                        columns: node.family.clone(),
                        table: node.table.clone(),
                    });
                is_random |= table
                    .chunks_exact(sizes[node.child()])
                    .any(|row| largest(row) < (1.0 - 1e-9) * row.iter().sum::<f64>());
                nodes.push(Node {
                    logits: node.logits.clone(),
                    ..Node::normalised(columns, table, &sizes)
                });
            }
            if node.logits.is_some() {
                weighting.priors.push(node.clone());
                weighting.is_uneven |= is_random;
            }
        }
        weighting.head = nodes.len();
        nodes.extend_from_slice(&self.nodes[end..]);
        Self { sizes, nodes, weighting: Some(weighting) }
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

fn affordable(steps: Vec<Step>, sizes: &[usize], max_cells: f64) -> Result<Vec<Step>> {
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
