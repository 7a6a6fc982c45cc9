//! Evidence in a network with logits, by importance resampling.
//!
//! The tables alone can be conditioned exactly. Those posterior tables, with the logits, propose
//! the columns up to the last piece of evidence. A proposal's weight is its probability in the
//! network over its probability as proposed, so it only has to correct for the logits.

use std::ops::Range;

use multiversion::multiversion;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::draw::Drawer;
use super::logits::{BLOCK, Conditional, exponentiate};
use super::{Network, Node};
use crate::codes::{Codes, blocks, cells_of};
use crate::lanes::{ZEROS, dot};
use crate::math::{largest, systematic};
use crate::pool;

/// Rows of one pattern share a pool of proposals, this many at most.
const GROUP_ROWS: usize = 256;
const BATCH_PROPOSALS: usize = 1 << 12;
/// A pool starts at twice its rows and this many more. It is enough when its effective size
/// passes its rows by `SPARE`, and is otherwise drawn again, `GROWTH` times as large.
const EXTRA: usize = 14;
const SPARE: f64 = 4.0;
const GROWTH: usize = 4;
const MAX_GROWTH: usize = 256;
/// Pools stop growing when together they would pass both of these: in all, and for each row.
const MAX_PROPOSALS: (usize, usize) = (1 << 20, 32);

/// What a conditioned network needs in order to weigh its proposals.
pub struct Weighting {
    /// The nodes that are proposed come first, and are this many.
    pub head: usize,
    /// The unconditioned nodes with logits, up to the last piece of evidence.
    pub priors: Vec<Node>,
    /// Whether the proposals for one pattern can differ in weight.
    pub is_uneven: bool,
    /// Each fixed column, with its code in each pattern.
    pub fixed: Vec<(usize, Vec<u16>)>,
}

/// Proposals for one pattern, and the rows that they are for.
struct Pool<'a> {
    pattern: u16,
    proposals: usize,
    rows: &'a [u32],
}

struct Proposer<'a> {
    sizes: &'a [usize],
    fixed: &'a [(usize, Vec<u16>)],
    drawers: Vec<Drawer<'a>>,
    /// Each with the sign of its part in a weight's logarithm.
    factors: Vec<(Conditional<'a>, f64)>,
}

impl<'a> Proposer<'a> {
    fn new(network: &'a Network, weighting: &'a Weighting) -> Self {
        let (sizes, head) = (&network.sizes[..], &network.nodes[..weighting.head]);
        let proposed = head.iter().filter(|node| node.logits.is_some()).map(|node| (node, -1.0));
        let factors = weighting.priors.iter().map(|node| (node, 1.0)).chain(proposed);
        Self {
            sizes,
            fixed: &weighting.fixed,
            drawers: head.iter().map(|node| Drawer::new(node, sizes, Vec::new())).collect(),
            factors: factors.map(|(node, sign)| (Conditional::new(node, sizes), sign)).collect(),
        }
    }

    /// Draws the pools in parallel, and gives `read` each one's codes, place there and log-weights.
    fn map<T: Send>(
        &self,
        pools: &[Pool],
        seeds: &mut SmallRng,
        read: impl Fn(&Pool, Codes, usize, &[f64], &mut SmallRng) -> T + Sync,
    ) -> Vec<T> {
        let (mut batches, mut start, mut proposals) = (Vec::new(), 0, 0);
        for (index, pool) in pools.iter().enumerate() {
            proposals += pool.proposals;
            if proposals >= BATCH_PROPOSALS || index + 1 == pools.len() {
                batches.push((&pools[start..=index], proposals, SmallRng::from_rng(seeds)));
                (start, proposals) = (index + 1, 0);
            }
        }
        let run = |(pools, rows, mut rng): (&[Pool], usize, SmallRng)| {
            let patterns =
                pools.iter().flat_map(|own| std::iter::repeat_n(own.pattern, own.proposals));
            let mut values = vec![0; (self.sizes.len() - 1) * rows];
            values.extend(patterns.clone());
            for (column, codes) in self.fixed {
                let own = values[column * rows..].iter_mut().zip(patterns.clone());
                own.for_each(|(code, pattern)| *code = codes[usize::from(pattern)]);
            }
            self.drawers.iter().for_each(|drawer| drawer.fill(&mut values, rows, &mut rng));
            let (codes, mut logs, mut end) = (Codes { values: &values, rows }, vec![0.0; rows], 0);
            self.factors.iter().for_each(|(of, sign)| add_log_factors(of, *sign, codes, &mut logs));
            let read = |pool: &Pool| {
                end += pool.proposals;
                let own: Range<usize> = end - pool.proposals..end;
                read(pool, codes, own.start, &logs[own], &mut rng)
            };
            pools.iter().map(read).collect::<Vec<_>>()
        };
        pool::install(|| batches.into_par_iter().flat_map_iter(run).collect())
    }
}

/// Adds the logarithm of how much likelier the logits make each row's code than the table does.
#[multiversion(targets("x86_64+avx2+fma"))]
fn add_log_factors(of: &Conditional, sign: f64, codes: Codes, logs: &mut [f64]) {
    let Some(logits) = &of.node.logits else { return };
    let (mut factors, mut parents) = (vec![ZEROS; BLOCK * of.width], [0; BLOCK]);
    for block in blocks(0..codes.rows, BLOCK) {
        let factors = &mut factors[..block.len() * of.width];
        cells_of(codes, of.node.parents(), of.sizes, block.clone(), &mut parents[..block.len()]);
        logits.write(codes, of.sizes, block.clone(), factors);
        exponentiate(factors);
        for ((factors, &parent), row) in factors.chunks_exact(of.width).zip(&parents).zip(block) {
            let mean = dot(factors, of.table_row(parent));
            let own = factors.as_flattened()[usize::from(codes.column(of.node.child())[row])];
            logs[row] += sign * (f64::from(own) / f64::from(mean)).ln();
        }
    }
}

/// Weights whose largest is one.
fn scaled(logs: &[f64]) -> Vec<f64> {
    let top = largest(logs);
    logs.iter().map(|log| (log - top).exp()).collect()
}

impl Network {
    /// For each pattern, an estimate of its probability over that under the tables alone.
    pub fn evidence_factors(&self, proposals: usize, seed: u64) -> Vec<f64> {
        let patterns = self.sizes.last().copied().unwrap_or_default();
        let Some(weighting) = &self.weighting else { return vec![1.0; patterns] };
        let proposals = if weighting.is_uneven { proposals.max(1) } else { 1 };
        let pools: Vec<_> = (0..patterns)
            .flat_map(|pattern| {
                let own = move |part: Range<usize>| Pool {
                    pattern: pattern as u16,
                    proposals: part.len(),
                    rows: &[],
                };
                blocks(0..proposals, BATCH_PROPOSALS).map(own)
            })
            .collect();
        let seeds = &mut SmallRng::seed_from_u64(seed);
        let sums = Proposer::new(self, weighting).map(&pools, seeds, |_, _, _, logs, _| {
            logs.iter().map(|log| log.clamp(-300.0, 300.0).exp()).sum::<f64>()
        });
        let parts = sums.chunks_exact(sums.len() / patterns);
        parts.map(|sums| sums.iter().sum::<f64>() / proposals as f64).collect()
    }

    /// Fills the columns that need resampling, if any, and returns the nodes that are left.
    pub(super) fn resample_head(&self, codes: &mut [u16], rows: usize, seed: u64) -> &[Node] {
        let Some(weighting) = self.weighting.as_ref().filter(|own| own.is_uneven) else {
            return &self.nodes;
        };
        let (head, tail) = self.nodes.split_at(weighting.head);
        let patterns = codes[codes.len() - rows..].to_vec();
        let mut order: Vec<_> = (0..rows as u32).collect();
        let (proposer, seeds) =
            (Proposer::new(self, weighting), &mut SmallRng::seed_from_u64(!seed));
        order.shuffle(seeds);
        order.sort_by_key(|&row| patterns[row as usize]);
        let mut pools: Vec<_> = order
            .chunk_by(|&a, &b| patterns[a as usize] == patterns[b as usize])
            .flat_map(|rows| rows.chunks(GROUP_ROWS))
            .map(|rows| Pool {
                pattern: patterns[rows[0] as usize],
                proposals: 2 * rows.len() + EXTRA,
                rows,
            })
            .collect();
        let (mut growth, most) = (1, MAX_PROPOSALS.0.max(MAX_PROPOSALS.1 * rows));
        while !pools.is_empty() {
            let chosen = proposer.map(&pools, seeds, |pool, proposed, start, logs, rng| {
                let weights = scaled(logs);
                let effective = weights.iter().sum::<f64>().powi(2)
                    / weights.iter().map(|w| w * w).sum::<f64>();
                let places = systematic(&weights, pool.rows.len(), rng.random());
                let columns = head.iter().map(|node| &proposed.column(node.child())[start..]);
                let values = columns.flat_map(|column| places.iter().map(|&place| column[place]));
                (values.collect::<Vec<_>>(), effective >= pool.rows.len() as f64 + SPARE)
            });
            for (pool, (values, _)) in pools.iter().zip(&chosen) {
                for (node, values) in head.iter().zip(values.chunks_exact(pool.rows.len())) {
                    let column = &mut codes[node.child() * rows..][..rows];
                    pool.rows
                        .iter()
                        .zip(values)
                        .for_each(|(&row, &code)| column[row as usize] = code);
                }
            }
            let mut are_enough = chosen.iter().map(|(_, is_enough)| *is_enough);
            pools.retain(|_| are_enough.next() == Some(false));
            pools.iter_mut().for_each(|pool| pool.proposals *= GROWTH);
            growth *= GROWTH;
            if growth > MAX_GROWTH || pools.iter().map(|pool| pool.proposals).sum::<usize>() > most
            {
                break;
            }
        }
        tail
    }
}
