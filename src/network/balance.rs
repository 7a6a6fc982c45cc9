//! Balanced draws, which keep a sample's low-order marginals close to the model's.
//!
//! Columns are filled one at a time. For each cell of some tables over earlier columns, the
//! sampler tracks how far each value is behind its expected count, and tilts draws toward it.

use multiversion::multiversion;
use rand::RngExt;
use rand::rngs::SmallRng;

use super::logits::{BLOCK, Conditional, write_shares};
use super::{Network, Node};
use crate::codes::{Codes, blocks, cells_of};
use crate::error::Result;
use crate::lanes::{LANES, Lanes, ZEROS, lanes};
use crate::table::volume;

/// Parts are balanced apart, so there are only enough of them to keep threads busy.
const PART_ROWS: usize = 1 << 15;
const LEAST_PART_ROWS: usize = 1 << 12;
/// The parents' table counts as this share of all the tables, which keeps draws true to the row.
const PARENT_WEIGHT: f32 = 0.2;
const MAX_TRACKED_CELLS: f64 = 5e4;

impl Network {
    /// Like `draw`, balancing each column in at most `tables` tables over `columns`.
    pub fn balance(
        &self,
        codes: &mut [u16],
        columns: &[usize],
        tables: usize,
        seed: u64,
    ) -> Result<()> {
        let mut places = vec![None; self.sizes.len()];
        self.nodes.iter().enumerate().for_each(|(place, node)| places[node.child()] = Some(place));
        let mut ordered: Vec<_> = columns.iter().copied().filter(|&c| c < places.len()).collect();
        ordered.sort_by_key(|&column| places[column]);
        let part_rows = self.rows_in(codes)?.div_ceil(2).clamp(LEAST_PART_ROWS, PART_ROWS);
        self.fill_in_parts(codes, part_rows, seed, |node| {
            let earlier = ordered.partition_point(|&column| places[column] < places[node.child()]);
            self.contexts(node, &ordered[..earlier], tables)
        })
    }

    /// The parents, then single columns, then pairs, the most recently drawn first.
    pub(crate) fn contexts(
        &self,
        node: &Node,
        earlier: &[usize],
        tables: usize,
    ) -> Vec<Vec<usize>> {
        let recent = || earlier.iter().rev().copied().filter(|&column| self.sizes[column] > 1);
        let singles = recent().map(|column| vec![column]);
        let pairs = recent()
            .enumerate()
            .flat_map(|(place, a)| recent().take(place).map(move |b| vec![a, b]));
        let width = self.sizes[node.child()] as f64;
        let others = [vec![]].into_iter().chain(singles).chain(pairs);
        let others = others.filter(|context| {
            context != node.parents() && volume(context, &self.sizes) * width <= MAX_TRACKED_CELLS
        });
        [node.parents().to_vec()].into_iter().chain(others.take(tables)).collect()
    }
}

/// Draws each row's code from its own shares, balanced in a table for each of the `contexts`.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(super) fn fill_by_shares(
    conditional: &Conditional,
    contexts: &[Vec<usize>],
    codes: &mut [u16],
    rows: usize,
    rng: &mut SmallRng,
) {
    let Conditional { node, sizes, width, .. } = *conditional;
    let (rate, parent_weight) =
        (0.25 / (contexts.len() as f32).sqrt(), PARENT_WEIGHT * contexts.len() as f32);
    let mut starts = vec![0];
    for context in contexts {
        starts.push(starts[starts.len() - 1] + volume(context, sizes) as usize * width);
    }
    let mut behind = vec![ZEROS; starts[contexts.len()]];
    let mut places = vec![[0u32; BLOCK]; contexts.len()];
    let (mut shares, mut words) = (vec![ZEROS; BLOCK * width], [0u32; 2 * BLOCK]);
    for block in blocks(0..rows, BLOCK) {
        let (known, shares) = (Codes { values: codes, rows }, &mut shares[..block.len() * width]);
        write_shares(conditional, known, block.clone(), shares);
        for ((context, places), &start) in contexts.iter().zip(&mut places).zip(&starts) {
            cells_of(known, context, sizes, block.clone(), &mut places[..block.len()]);
            places.iter_mut().for_each(|place| {
                *place = (*place).wrapping_mul(width as u32).wrapping_add(start as u32)
            });
        }
        rng.fill(&mut words);
        let drawn = codes[node.child() * rows..][block].iter_mut();
        for (row, (code, cumulative)) in drawn.zip(shares.chunks_exact_mut(width)).enumerate() {
            // Running sums lane by lane, so that only eight totals need adding across lanes.
            let (row, mut running) = (row % BLOCK, ZEROS);
            for (part, cumulative) in cumulative.iter_mut().enumerate() {
                let mut shares = *cumulative;
                if let Some(parents) = places.first() {
                    let mut lag = behind[parents[row] as usize + part].map(|x| x * parent_weight);
                    for places in &places {
                        let behind = &mut behind[places[row] as usize + part];
                        let before = *behind;
                        *behind = lanes(before, shares, |behind, share| behind + share);
                        lag = lanes(lag, before, |lag, behind| lag + behind);
                    }
                    shares = lanes(shares, lag, |share, lag| share * tilt(rate * lag));
                }
                running = lanes(running, shares, |a, b| a + b);
                *cumulative = running;
            }
            let mut totals = running;
            (1..LANES).for_each(|lane| totals[lane] += totals[lane - 1]);
            // Both points are below their totals, so neither lands on a value with no share.
            let [first, second] = [0, BLOCK]
                .map(|half| (words[half + row] >> 8) as f32 * (0.999_999 / (1 << 24) as f32));
            let lane =
                totals.iter().filter(|&&total| total <= first * totals[LANES - 1]).count() % LANES;
            let part = cumulative[..width - 1]
                .iter()
                .filter(|sums| sums[lane] <= second * running[lane])
                .count();
            for places in &places {
                // A whole vector is stored, since a later load would stall on a single number.
                let behind = &mut behind[places[row] as usize + part];
                *behind = lanes(*behind, ONE_HOT[lane], |behind, drawn| behind - drawn);
            }
            *code = (part * LANES + lane) as u16;
        }
    }
}

const ONE_HOT: [Lanes; LANES] = {
    let (mut table, mut lane) = ([[0.0; LANES]; LANES], 0);
    while lane < LANES {
        table[lane][lane] = 1.0;
        lane += 1;
    }
    table
};

/// About `e^4x`, between 1/39 and 39: a value that is unlikely for this row stays unlikely,
/// however far behind it is elsewhere.
#[inline(always)]
fn tilt(x: f32) -> f32 {
    let root = (1.0 + x).clamp(0.4, 2.5);
    (root * root) * (root * root)
}
