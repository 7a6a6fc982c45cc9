//! Belief propagation on a junction tree.
//!
//! Each measured table is a node too, hung under the smallest node that holds its columns, so the
//! same two sweeps apply the potentials and produce the measured marginals.

use multiversion::multiversion;

use super::junction::Clique;
use crate::math::{exp, largest};
use crate::measurement::Measurement;
use crate::table::{Alignment, gather, is_subset, spread, sum_into, volume};

pub struct Node {
    /// Longest axis last. Empty for a table of pooled cells.
    pub columns: Vec<usize>,
    /// Which of them an earlier node holds too.
    pub separator: Vec<usize>,
    /// The parent, and the map from its cells to the separator's.
    parent: Option<(usize, Alignment)>,
    to_separator: Alignment,
    /// The node's marginal, after `calibrate`.
    pub belief: Vec<f64>,
    /// What `covary` turns from a function of the cell into its conditional expectation.
    pub effect: Vec<f64>,
    upward: Vec<f64>,
    downward: Vec<f64>,
    scratch: Vec<f64>,
}

#[derive(Default)]
pub struct Tree {
    /// Parents come before their children.
    pub nodes: Vec<Node>,
    /// The node of each measurement.
    pub measured: Vec<usize>,
}

pub fn longest_last(columns: &[usize], sizes: &[usize]) -> Vec<usize> {
    let mut columns = columns.to_vec();
    columns.sort_by_key(|&column| (sizes[column], column));
    columns
}

impl Tree {
    /// The measurements' columns must already be in `longest_last` order.
    pub fn new(cliques: &[Clique], measurements: &[Measurement], sizes: &[usize]) -> Self {
        let mut tree = Self { nodes: Vec::new(), measured: vec![0; measurements.len()] };
        for clique in cliques {
            tree.push(
                longest_last(&clique.columns, sizes),
                longest_last(&clique.separator, sizes),
                clique.parent,
                sizes,
            );
        }
        let mut widest_first: Vec<_> = (0..measurements.len()).collect();
        widest_first.sort_by_key(|&index| std::cmp::Reverse(measurements[index].columns.len()));
        for index in widest_first {
            let Measurement { columns, groups, counts, .. } = &measurements[index];
            let mut node =
                tree.smallest_holding(columns).expect("the cliques cover every measurement");
            if tree.nodes[node].columns != *columns {
                node = tree.push(columns.clone(), columns.clone(), Some(node), sizes);
            }
            if let Some(groups) = groups {
                let (link, cells) =
                    (Some((node, Alignment::from_map(groups.clone()))), counts.len());
                tree.nodes.push(Node::new(link, Alignment::identity(cells), cells, cells));
                node = tree.nodes.len() - 1;
            }
            tree.measured[index] = node;
        }
        tree
    }

    fn push(
        &mut self,
        columns: Vec<usize>,
        separator: Vec<usize>,
        parent: Option<usize>,
        sizes: &[usize],
    ) -> usize {
        let link = parent
            .map(|parent| (parent, Alignment::new(&self.nodes[parent].columns, &separator, sizes)));
        let (cells, shared) =
            (volume(&columns, sizes) as usize, volume(&separator, sizes) as usize);
        let node = Node::new(link, Alignment::new(&columns, &separator, sizes), cells, shared);
        self.nodes.push(Node { columns, separator, ..node });
        self.nodes.len() - 1
    }

    pub fn smallest_holding(&self, columns: &[usize]) -> Option<usize> {
        let holders =
            (0..self.nodes.len()).filter(|&node| is_subset(columns, &self.nodes[node].columns));
        holders.min_by_key(|&node| (self.nodes[node].belief.len(), self.nodes[node].columns.len()))
    }
}

impl Node {
    fn new(
        parent: Option<(usize, Alignment)>,
        to_separator: Alignment,
        cells: usize,
        shared: usize,
    ) -> Self {
        let (table, message) = (vec![0.0; cells], vec![0.0; shared]);
        Self {
            columns: Vec::new(),
            separator: Vec::new(),
            parent,
            to_separator,
            belief: table.clone(),
            effect: table,
            upward: message.clone(),
            downward: message.clone(),
            scratch: message,
        }
    }
}

/// Zero over zero is zero here: a state with no mass stays without.
#[inline(always)]
fn ratio(numerator: f64, denominator: f64) -> f64 {
    numerator / (denominator + 1e-290)
}

fn split(nodes: &mut [Node], index: usize) -> (&mut [Node], &mut Node) {
    let (earlier, rest) = nodes.split_at_mut(index);
    (earlier, &mut rest[0])
}

/// Sets every node's belief from the measurements' log-potentials, laid end to end.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn calibrate(tree: &mut Tree, mut potentials: &[f64]) {
    tree.nodes.iter_mut().for_each(|node| node.belief.fill(1.0));
    for &node in &tree.measured {
        let belief = &mut tree.nodes[node].belief;
        let own;
        (own, potentials) = potentials.split_at(belief.len());
        let peak = largest(own);
        belief.iter_mut().zip(own).for_each(|(belief, potential)| *belief = exp(potential - peak));
    }
    for index in (0..tree.nodes.len()).rev() {
        let (earlier, node) = split(&mut tree.nodes, index);
        sum_into(&node.to_separator, &node.belief, &mut node.upward);
        if let Some((parent, link)) = &node.parent {
            // Rescaled at every node, so that long products neither vanish nor overflow.
            let scale = ratio(1.0, largest(&node.upward));
            spread(link, &mut earlier[*parent].belief, &node.upward, |belief, message| {
                *belief *= message * scale
            });
        }
    }
    for index in 0..tree.nodes.len() {
        let (earlier, node) = split(&mut tree.nodes, index);
        match &node.parent {
            Some((parent, link)) => sum_into(link, &earlier[*parent].belief, &mut node.downward),
            None => node.downward.fill(1.0),
        }
        let messages = node.downward.iter().zip(&node.upward);
        node.scratch
            .iter_mut()
            .zip(messages)
            .for_each(|(factor, (&down, &up))| *factor = ratio(down, up));
        spread(&node.to_separator, &mut node.belief, &node.scratch, |belief, factor| {
            *belief *= factor
        });
    }
}

/// Let g be the sum of all nodes' `effect`. Replaces each by `E[g | cell] - E[g]`, which times the
/// belief is the derivative of `E[g]` in that cell's log-potential.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn covary(tree: &mut Tree) {
    for index in (0..tree.nodes.len()).rev() {
        let (earlier, node) = split(&mut tree.nodes, index);
        gather(&node.to_separator, &node.belief, &node.effect, &mut node.upward, |p, effect| {
            p * effect
        });
        node.upward
            .iter_mut()
            .zip(&node.downward)
            .for_each(|(sum, &mass)| *sum = ratio(*sum, mass));
        if let Some((parent, link)) = &node.parent {
            spread(link, &mut earlier[*parent].effect, &node.upward, |effect, below| {
                *effect += below
            });
        }
    }
    for index in 0..tree.nodes.len() {
        let (earlier, node) = split(&mut tree.nodes, index);
        match &node.parent {
            Some((parent, link)) => {
                let Node { belief, effect, .. } = &earlier[*parent];
                gather(link, belief, effect, &mut node.scratch, |p, effect| p * effect);
            }
            None => node.scratch.fill(0.0),
        }
        let messages = node.downward.iter().zip(&node.upward);
        node.scratch
            .iter_mut()
            .zip(messages)
            .for_each(|(sum, (&mass, below))| *sum = ratio(*sum, mass) - below);
        spread(&node.to_separator, &mut node.effect, &node.scratch, |effect, above| {
            *effect += above
        });
    }
}
