//! Draws rows, a column at a time. Only released values are used, so any generator will do.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::balance::fill_by_shares;
use super::logits::Conditional;
use super::{Network, Node};
use crate::codes::{Codes, blocks, cells_of};
use crate::error::Result;
use crate::pool;
use crate::table::checked_cells;

const BLOCK: usize = 2048;

/// A slot keeps its own code when a random word is below `threshold`, and otherwise gives `alias`.
#[derive(Clone, Copy)]
struct Slot {
    threshold: u32,
    alias: u16,
}

fn alias_slots(table: &[f64], size: usize) -> Vec<Slot> {
    let mut slots = Vec::with_capacity(table.len());
    let (mut mass, mut light, mut heavy) = (Vec::new(), Vec::new(), Vec::new());
    for row in table.chunks_exact(size) {
        let start = slots.len();
        slots.extend((0..size).map(|code| Slot { threshold: 0, alias: code as u16 }));
        mass.clear();
        mass.extend(row.iter().map(|share| share * size as f64));
        light.clear();
        heavy.clear();
        (0..size)
            .for_each(|code| if mass[code] < 1.0 { light.push(code) } else { heavy.push(code) });
        while let (Some(code), Some(&donor)) = (light.pop(), heavy.last()) {
            slots[start + code] =
                Slot { threshold: (mass[code] * 2f64.powi(32)) as u32, alias: donor as u16 };
            mass[donor] -= 1.0 - mass[code];
            if mass[donor] < 1.0 {
                light.extend(heavy.pop());
            }
        }
    }
    slots
}

/// For each of `given`, a draw from that row of a table of weights with `width` columns.
pub fn draw_given(
    given: &[u16],
    table: &[f64],
    width: usize,
    seed: u64,
    drawn: &mut [u16],
) -> Result<()> {
    let sizes = vec![table.len() / width.max(1), width];
    checked_cells(&[0, 1], &sizes)?;
    let node = Node::normalised(vec![0, 1], table.to_vec(), &sizes);
    let network = Network::of(sizes, vec![node]);
    let mut codes = [given, drawn].concat();
    network.draw(&mut codes, seed)?;
    drawn.copy_from_slice(&codes[given.len()..]);
    Ok(())
}

enum Method<'a> {
    /// The one possible code for each cell of the parents.
    Lookup(Vec<u16>),
    Alias(Vec<Slot>),
    /// From each row's own shares, balanced in the tables over these contexts.
    Shares(Conditional<'a>, Vec<Vec<usize>>),
}

/// Fills one node's column, in the quickest way that the node allows.
pub struct Drawer<'a> {
    node: &'a Node,
    sizes: &'a [usize],
    method: Method<'a>,
}

impl<'a> Drawer<'a> {
    /// With no `contexts`, the draws are independent.
    pub fn new(node: &'a Node, sizes: &'a [usize], contexts: Vec<Vec<usize>>) -> Self {
        let size = sizes[node.child()];
        let method = if let Some(codes) = node.only_codes(sizes) {
            Method::Lookup(codes)
        } else if node.logits.is_none() && contexts.is_empty() {
            Method::Alias(alias_slots(&node.table, size))
        } else {
            Method::Shares(Conditional::new(node, sizes), contexts)
        };
        Self { node, sizes, method }
    }

    pub fn fill(&self, codes: &mut [u16], rows: usize, rng: &mut SmallRng) {
        if let Method::Shares(conditional, contexts) = &self.method {
            return fill_by_shares(conditional, contexts, codes, rows, rng);
        }
        let (mut cells, mut words) = ([0u32; BLOCK], [0u32; BLOCK]);
        let (node, size) = (self.node, self.sizes[self.node.child()]);
        for block in blocks(0..rows, BLOCK) {
            let (cells, words) = (&mut cells[..block.len()], &mut words[..block.len()]);
            cells_of(
                Codes { values: codes, rows },
                node.parents(),
                self.sizes,
                block.clone(),
                cells,
            );
            let drawn = codes[node.child() * rows..][block].iter_mut().zip(cells.iter());
            match &self.method {
                Method::Lookup(only) => drawn.for_each(|(code, &cell)| *code = only[cell as usize]),
                Method::Alias(slots) => {
                    rng.fill(words);
                    for ((code, &cell), &word) in drawn.zip(words.iter()) {
                        // The high half picks the slot, and the low half is uniform within it.
                        let scaled = u64::from(word) * size as u64;
                        let own = (scaled >> 32) as usize;
                        let slot = slots[cell as usize * size + own];
                        let keeps = (scaled as u32) < slot.threshold;
                        *code = std::hint::select_unpredictable(keeps, own as u16, slot.alias);
                    }
                }
                Method::Shares(..) => {}
            }
        }
    }
}

impl Network {
    /// Fills the columns that have nodes, in codes stored column by column.
    pub fn draw(&self, codes: &mut [u16], seed: u64) -> Result<()> {
        self.fill_in_parts(codes, 1 << 14, seed, |_| Vec::new())
    }

    /// Fills equal parts of at most `part_rows`, in parallel. Each part has its own
    /// generator, so a seed gives the same rows on any number of threads.
    pub(super) fn fill_in_parts(
        &self,
        codes: &mut [u16],
        part_rows: usize,
        seed: u64,
        contexts: impl Fn(&Node) -> Vec<Vec<usize>>,
    ) -> Result<()> {
        let rows = self.rows_in(codes)?;
        if rows == 0 {
            return Ok(());
        }
        let nodes = self.resample_head(codes, rows, seed).iter();
        let drawers: Vec<_> =
            nodes.map(|node| Drawer::new(node, &self.sizes, contexts(node))).collect();
        let part_rows = rows.div_ceil(rows.div_ceil(part_rows));
        let mut seeds = SmallRng::seed_from_u64(seed);
        let mut parts: Vec<_> = blocks(0..rows, part_rows)
            .map(|_| (Vec::new(), SmallRng::from_rng(&mut seeds)))
            .collect();
        for column in codes.chunks_exact_mut(rows) {
            parts
                .iter_mut()
                .zip(column.chunks_mut(part_rows))
                .for_each(|(part, piece)| part.0.push(piece));
        }
        pool::install(|| {
            parts.into_par_iter().for_each(|(mut columns, mut rng)| {
                let (mut part, rows) = (Vec::new(), columns[0].len());
                columns.iter().for_each(|column| part.extend_from_slice(column));
                drawers.iter().for_each(|drawer| drawer.fill(&mut part, rows, &mut rng));
                columns
                    .iter_mut()
                    .zip(part.chunks_exact(rows))
                    .for_each(|(column, drawn)| column.copy_from_slice(drawn));
            });
        });
        Ok(())
    }
}
