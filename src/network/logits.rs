//! What a node adds to the logarithm of its table: small tables over any earlier columns.

use std::ops::Range;

use multiversion::multiversion;

use super::Node;
use crate::codes::{Codes, cells_of};
use crate::error::{Result, ensure};
use crate::lanes::{LANES, Lanes, ZEROS, add, combine_to_shares, lanes, padded};
use crate::math::exp32;
use crate::table::{checked_cells, volume};

/// The most rows that are evaluated at once.
pub const BLOCK: usize = 128;
const MAX_LOGIT: f32 = 1e4;

/// Tables whose rows add up to a few numbers, which the loadings turn into a logit for each code.
#[derive(Clone)]
pub struct Term {
    pub child: usize,
    /// A row for each of those numbers. Without any, each number is one code's logit.
    pub loadings: Vec<f32>,
    /// Some earlier columns, and those numbers for each of their cells.
    pub tables: Vec<(Vec<usize>, Vec<f32>)>,
}

impl Term {
    fn rank(&self, size: usize) -> usize {
        if self.loadings.is_empty() { size } else { self.loadings.len() / size }
    }

    /// Many tables of a few numbers are added before the loadings, and others after.
    fn is_factored(&self, size: usize) -> bool {
        !self.loadings.is_empty()
            && self.rank(size) <= LANES
            && self.tables.iter().all(|(context, _)| context.len() == 1)
    }

    /// Checks a term from outside, and returns how many numbers it takes in memory.
    pub(super) fn check(&self, sizes: &[usize], is_earlier: impl Fn(usize) -> bool) -> Result<f64> {
        let size = checked_cells(&[self.child], sizes)?;
        let is_sound = |values: &[f32]| values.iter().all(|value| value.abs() < MAX_LOGIT);
        let is_shaped = self.loadings.len().is_multiple_of(size);
        ensure(is_shaped && is_sound(&self.loadings), "a term's loadings are impossible")?;
        let width = if self.is_factored(size) { LANES } else { size.next_multiple_of(LANES) };
        let mut numbers = 0.0;
        for (context, table) in &self.tables {
            let cells = checked_cells(context, sizes)?;
            ensure(context.iter().all(|&column| is_earlier(column)), "a term is out of order")?;
            ensure(
                cells * self.rank(size) == table.len() && is_sound(table),
                "a term is impossible",
            )?;
            numbers += volume(context, sizes) * width as f64;
        }
        Ok(numbers)
    }
}

struct Factored {
    loadings: Vec<Lanes>,
    tables: Vec<(usize, Vec<Lanes>)>,
}

/// One node's terms, laid out for vector code.
pub struct Logits {
    pub terms: Vec<Term>,
    width: usize,
    tables: Vec<(Vec<usize>, Vec<Lanes>)>,
    factored: Vec<Factored>,
}

impl Logits {
    pub fn new(terms: Vec<Term>, size: usize) -> Self {
        let (mut tables, mut factored) = (Vec::new(), Vec::new());
        for term in &terms {
            let (rank, own) = (term.rank(size), term.tables.iter());
            if term.is_factored(size) {
                factored.push(Factored {
                    loadings: padded(&term.loadings, size, |x| x),
                    tables: own.map(|(one, table)| (one[0], padded(table, rank, |x| x))).collect(),
                });
            } else {
                let loaded = |table| loaded(table, &term.loadings, rank, size);
                tables.extend(own.map(|(context, table)| (context.clone(), loaded(table))));
            }
        }
        Self { terms, width: size.div_ceil(LANES), tables, factored }
    }

    /// Each row's logits, for at most `BLOCK` rows.
    #[inline(always)]
    pub fn write(&self, codes: Codes, sizes: &[usize], rows: Range<usize>, logits: &mut [Lanes]) {
        let (width, cells) = (self.width, &mut [0; BLOCK][..rows.len()]);
        logits.fill(ZEROS);
        for (context, table) in &self.tables {
            cells_of(codes, context, sizes, rows.clone(), cells);
            for (row, &cell) in logits.chunks_exact_mut(width).zip(cells.iter()) {
                add(row, &table[cell as usize * width..][..width]);
            }
        }
        for Factored { loadings, tables } in &self.factored {
            let mut sums = [ZEROS; BLOCK];
            for (column, table) in tables {
                for (sum, &code) in sums.iter_mut().zip(&codes.column(*column)[rows.clone()]) {
                    *sum = lanes(*sum, table[usize::from(code)], |a, b| a + b);
                }
            }
            for (lane, loading) in loadings.chunks_exact(width).enumerate() {
                for (row, sum) in logits.chunks_exact_mut(width).zip(&sums) {
                    let by = sum[lane % LANES];
                    for (logit, &loading) in row.iter_mut().zip(loading) {
                        *logit = lanes(*logit, loading, |logit, loading| logit + by * loading);
                    }
                }
            }
        }
    }
}

/// The table times the loadings, most of which are zero.
fn loaded(table: &[f32], loadings: &[f32], rank: usize, size: usize) -> Vec<Lanes> {
    if loadings.is_empty() {
        return padded(table, size, |x| x);
    }
    let places = (0..loadings.len()).filter(|&place| loadings[place] != 0.0);
    let used: Vec<_> = places.map(|place| (place / size, place % size, loadings[place])).collect();
    let width = size.div_ceil(LANES);
    let mut product = vec![ZEROS; table.len() / rank * width];
    for (logits, row) in product.chunks_exact_mut(width).zip(table.chunks_exact(rank)) {
        let logits = logits.as_flattened_mut();
        used.iter().for_each(|&(from, code, loading)| logits[code] += row[from] * loading);
    }
    product
}

/// A node's distribution, row by row.
pub struct Conditional<'a> {
    pub node: &'a Node,
    pub sizes: &'a [usize],
    /// The vectors in one row.
    pub width: usize,
    table: Vec<Lanes>,
}

impl<'a> Conditional<'a> {
    pub fn new(node: &'a Node, sizes: &'a [usize]) -> Self {
        let size = sizes[node.child()];
        let table = padded(&node.table, size, |share| share as f32);
        Self { node, sizes, width: size.div_ceil(LANES), table }
    }

    pub fn table_row(&self, parent: u32) -> &[Lanes] {
        &self.table[parent as usize * self.width..][..self.width]
    }
}

/// Each row's distribution, for at most `BLOCK` rows.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn write_shares(of: &Conditional, codes: Codes, rows: Range<usize>, shares: &mut [Lanes]) {
    let parents = &mut [0; BLOCK][..rows.len()];
    cells_of(codes, of.node.parents(), of.sizes, rows.clone(), parents);
    let Some(logits) = &of.node.logits else {
        let own = shares.chunks_exact_mut(of.width).zip(parents);
        return own.for_each(|(row, parent)| row.copy_from_slice(of.table_row(*parent)));
    };
    logits.write(codes, of.sizes, rows, shares);
    exponentiate(shares);
    for (row, parent) in shares.chunks_exact_mut(of.width).zip(parents) {
        combine_to_shares(row, of.table_row(*parent), |factor, share| factor * share);
    }
}

#[inline(always)]
pub fn exponentiate(logits: &mut [Lanes]) {
    logits.as_flattened_mut().iter_mut().for_each(|logit| *logit = exp32(*logit));
}
