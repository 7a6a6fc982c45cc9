//! Balanced draws, which keep a sample's low-order marginals close to the model's.
//!
//! Columns are filled one at a time. For each cell of some tables over earlier columns, the
//! sampler tracks how far each value is behind its expected count, and tilts draws toward it.

use multiversion::multiversion;
use rand::RngExt;
use rand::rngs::SmallRng;

use super::{Network, Node};
use crate::codes::{Codes, blocks, cells_of};
use crate::error::Result;
use crate::math::exp32;
use crate::table::volume;

const LANES: usize = 8;
const BLOCK: usize = 128;
const PART_ROWS: usize = 1 << 15;
const TILT: f32 = 1.0;
/// A value that is unlikely for this row stays unlikely, however far behind it is elsewhere.
const MAX_TILT: f32 = 4.0;
const MAX_TRACKED_CELLS: f64 = 2e5;

type Lanes = [f32; LANES];

impl Network {
    /// Like `draw`, balancing each column in at most `tables` tables over `columns`.
    pub fn balance(
        &self,
        codes: &mut [u16],
        columns: &[usize],
        tables: usize,
        seed: u64,
    ) -> Result<()> {
        let mut earlier: Vec<_> = columns
            .iter()
            .copied()
            .filter(|&c| self.nodes.iter().all(|node| node.child() != c))
            .collect();
        let mut plans = Vec::new();
        for node in &self.nodes {
            plans.push(self.contexts(node, &earlier, tables));
            if columns.contains(&node.child()) {
                earlier.push(node.child());
            }
        }
        self.fill_in_parts(codes, PART_ROWS, seed, |codes, rows, rng| {
            for (node, contexts) in self.nodes.iter().zip(&plans) {
                fill_column(node, contexts, &self.sizes, codes, rows, rng);
            }
        })
    }

    /// The parents, then single columns, then pairs, the most recently drawn first.
    fn contexts(&self, node: &Node, earlier: &[usize], tables: usize) -> Vec<Vec<usize>> {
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

#[multiversion(targets("x86_64+avx2+fma"))]
fn fill_column(
    node: &Node,
    contexts: &[Vec<usize>],
    sizes: &[usize],
    codes: &mut [u16],
    rows: usize,
    rng: &mut SmallRng,
) {
    let size = sizes[node.child()];
    let width = size.div_ceil(LANES);
    let mut expected = vec![[0.0; LANES]; node.table.len() / size * width];
    for (padded, row) in expected.chunks_exact_mut(width).zip(node.table.chunks_exact(size)) {
        padded
            .as_flattened_mut()
            .iter_mut()
            .zip(row)
            .for_each(|(padded, &share)| *padded = share as f32);
    }
    let mut starts = vec![0];
    for context in contexts {
        starts.push(starts[starts.len() - 1] + volume(context, sizes) as usize * width);
    }
    let mut behind: Vec<Lanes> = vec![[0.0; LANES]; starts[contexts.len()]];
    let (mut cells, mut places) = ([0u32; BLOCK], vec![0u32; BLOCK * contexts.len()]);
    let (mut tilted, mut masses) = (vec![[0.0; LANES]; width], vec![0.0f32; width]);
    for block in blocks(0..rows, BLOCK) {
        for (index, context) in contexts.iter().enumerate() {
            cells_of(
                Codes { values: codes, rows },
                context,
                sizes,
                block.clone(),
                &mut cells[..block.len()],
            );
            for (places, cell) in places.chunks_exact_mut(contexts.len()).zip(cells) {
                places[index] = starts[index] as u32 + cell * width as u32;
            }
        }
        for (code, places) in
            codes[node.child() * rows..][block].iter_mut().zip(places.chunks_exact(contexts.len()))
        {
            // The first context is the parents, so its place also finds the row's distribution.
            let shares = &expected[places[0] as usize..][..width];
            for (part, shares) in shares.iter().enumerate() {
                let mut lag = [0.0; LANES];
                for &place in places {
                    let behind = &mut behind[place as usize + part];
                    *behind = std::array::from_fn(|lane| behind[lane] + shares[lane]);
                    lag = std::array::from_fn(|lane| lag[lane] + behind[lane]);
                }
                let own = places.len() as f32;
                for lane in 0..LANES {
                    let tilt = (TILT * (lag[lane] - own * shares[lane])).clamp(-MAX_TILT, MAX_TILT);
                    tilted[part][lane] = shares[lane] * exp32(tilt);
                }
                let half: [f32; 4] =
                    std::array::from_fn(|lane| tilted[part][lane] + tilted[part][lane + 4]);
                masses[part] = (half[0] + half[2]) + (half[1] + half[3]);
            }
            let (part, rest) = pick(&masses, rng.random::<f32>() * masses.iter().sum::<f32>());
            let (lane, _) = pick(&tilted[part], rest);
            places.iter().for_each(|&place| behind[place as usize + part][lane] -= 1.0);
            *code = (part * LANES + lane) as u16;
        }
    }
}

/// The entry that `point` falls in, and how far into it. Rounding never lands on an empty entry.
#[inline(always)]
fn pick(masses: &[f32], point: f32) -> (usize, f32) {
    let (mut picked, mut before) = ((0, 0.0), 0.0);
    for (index, &mass) in masses.iter().enumerate() {
        picked = std::hint::select_unpredictable(
            (before <= point) & (mass > 0.0),
            (index, point - before),
            picked,
        );
        before += mass;
    }
    picked
}
