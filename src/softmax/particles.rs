//! Rows drawn from the columns fitted so far, and their shares of the next column's codes.

use std::ops::Range;

use multiversion::multiversion;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rayon::prelude::*;

use crate::codes::{Codes, blocks, cells_of};
use crate::lanes::{LANES, Lanes, ZEROS, add, combine_to_shares, dot, lanes, padded};
use crate::math::systematic;
use crate::network::logits::{BLOCK, Conditional, Logits, exponentiate, write_shares};
use crate::network::{Drawer, Node, Term};

/// Parts are fixed by the number of rows, so a seed gives the same fit on any number of threads.
const PART_ROWS: usize = 1 << 15;
/// A column with many codes is fitted on fewer particles, to keep their shares within this.
const MAX_SHARES: usize = 1 << 24;
/// Products of many factors stay above this, where floats are quick and can grow back.
const LEAST_SHARE: f32 = 1e-20;

struct Part {
    codes: Vec<u16>,
    rows: usize,
    rng: SmallRng,
    shares: Vec<Lanes>,
    /// Each row's cell in the last table that was counted.
    cells: Vec<u32>,
}

pub struct Particles(Vec<Part>);

impl Particles {
    pub fn new(rows: usize, columns: usize, seeds: &mut SmallRng) -> Self {
        let part_rows = rows.div_ceil(rows.div_ceil(PART_ROWS).next_multiple_of(2));
        let part = |own: Range<usize>| Part {
            codes: vec![0; own.len() * columns],
            rows: own.len(),
            rng: SmallRng::from_rng(seeds),
            shares: Vec::new(),
            cells: vec![0; own.len()],
        };
        Self(blocks(0..rows, part_rows).map(part).collect())
    }

    pub fn draw(&mut self, drawer: &Drawer) {
        self.0
            .par_iter_mut()
            .for_each(|part| drawer.fill(&mut part.codes, part.rows, &mut part.rng));
    }

    /// All the parts as one table, column by column.
    pub fn write(&self, mut codes: &mut [u16]) {
        for column in 0..self.0[0].codes.len() / self.0[0].rows {
            for Part { codes: own, rows, .. } in &self.0 {
                codes
                    .split_off_mut(..*rows)
                    .unwrap_or_default()
                    .copy_from_slice(&own[column * rows..][..*rows]);
            }
        }
    }

    /// Starts on a column, at the shares that its node gives now.
    pub fn fitting<'a>(&'a mut self, node: &Node, sizes: &'a [usize]) -> Fitting<'a> {
        let conditional = Conditional::new(node, sizes);
        let width = conditional.width;
        let most = (MAX_SHARES / LANES / width / self.0.len()).max(1);
        self.0.par_iter_mut().for_each(|Part { codes, rows, shares, .. }| {
            let (codes, used) = (Codes { values: codes, rows: *rows }, most.min(*rows));
            shares.resize(used * width, ZEROS);
            for (block, shares) in blocks(0..used, BLOCK).zip(shares.chunks_mut(BLOCK * width)) {
                write_shares(&conditional, codes, block, shares);
            }
        });
        Fitting {
            parts: &mut self.0,
            sizes,
            size: sizes[node.child()],
            width,
            change: Change::None,
        }
    }
}

/// A change to the shares. It waits for the next pass over them, since memory is the bottleneck.
enum Change {
    None,
    /// For each cell of the last table that was counted.
    Factors(Vec<Lanes>),
    Logits(Logits),
}

/// What a pass adds up.
enum Reading<'a> {
    Expected(&'a [usize]),
    Scores(&'a [Lanes], &'a [usize]),
}

pub struct Fitting<'a> {
    parts: &'a mut [Part],
    sizes: &'a [usize],
    pub size: usize,
    width: usize,
    change: Change,
}

impl Fitting<'_> {
    pub fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.shares.len() / self.width).sum()
    }

    /// For each cell of `context`, the expected number of particles with each code.
    pub fn expected(&mut self, context: &[usize]) -> Vec<Lanes> {
        let cells: usize = context.iter().map(|&column| self.sizes[column]).product();
        self.pass(&Reading::Expected(context), cells * self.width)
    }

    /// Sums of the particles' expected `scores`, one to a lane: for each code of each `earlier`
    /// column, then of their squares, and last the expected number with each code.
    pub fn score_sums(&mut self, scores: &[Lanes], earlier: &[usize]) -> Vec<Lanes> {
        let codes: usize = earlier.iter().map(|&column| self.sizes[column]).sum();
        self.pass(&Reading::Scores(scores, earlier), codes + 1 + self.width)
    }

    /// By a table shaped like the one that `expected` has just returned.
    pub fn multiply(&mut self, factors: Vec<Lanes>) {
        self.change = Change::Factors(factors);
    }

    pub fn add_logits(&mut self, term: Term) {
        self.change = Change::Logits(Logits::new(vec![term], self.size));
    }

    /// Some particles, and `count` of their rows in proportion to a score's variance within each.
    pub fn uncertain(&self, score: &[f32], count: usize) -> (Codes<'_>, Vec<usize>) {
        let Part { codes, rows, shares, .. } = &self.parts[0];
        let squares: Vec<_> = score.iter().map(|value| value * value).collect();
        let [score, squares] = [score, &squares].map(|own| padded(own, self.size, |x| x));
        let variance =
            |row: &[Lanes]| f64::from(dot(row, &squares) - dot(row, &score).powi(2)).max(1e-9);
        let variances: Vec<_> =
            shares.chunks_exact(self.width).take(8 * count).map(variance).collect();
        (Codes { values: codes, rows: *rows }, systematic(&variances, count, 0.5))
    }

    fn pass(&mut self, reading: &Reading, length: usize) -> Vec<Lanes> {
        let change = std::mem::replace(&mut self.change, Change::None);
        let run = |part: &mut Part| {
            let mut sums = vec![ZEROS; length];
            pass(part, self.sizes, self.width, &change, reading, &mut sums);
            sums
        };
        let mut sums: Vec<_> = self.parts.par_iter_mut().map(run).collect();
        let mut first = sums.swap_remove(0);
        sums.iter().for_each(|other| add(&mut first, other));
        first
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn pass(
    part: &mut Part,
    sizes: &[usize],
    width: usize,
    change: &Change,
    reading: &Reading,
    sums: &mut [Lanes],
) {
    let codes = Codes { values: &part.codes, rows: part.rows };
    let mut factors = vec![ZEROS; BLOCK * width];
    let multiply = |share: f32, factor: f32| share * factor + LEAST_SHARE;
    let used = blocks(0..part.shares.len() / width, BLOCK);
    for (block, shares) in used.zip(part.shares.chunks_mut(BLOCK * width)) {
        let cells = &mut part.cells[block.clone()];
        match change {
            Change::None => {}
            Change::Factors(table) => {
                for (row, &cell) in shares.chunks_exact_mut(width).zip(cells.iter()) {
                    combine_to_shares(row, &table[cell as usize * width..][..width], multiply);
                }
            }
            Change::Logits(logits) => {
                let factors = &mut factors[..shares.len()];
                logits.write(codes, sizes, block.clone(), factors);
                exponentiate(factors);
                for (row, factors) in
                    shares.chunks_exact_mut(width).zip(factors.chunks_exact(width))
                {
                    combine_to_shares(row, factors, multiply);
                }
            }
        }
        match reading {
            Reading::Expected(context) => {
                cells_of(codes, context, sizes, block, cells);
                for (row, &cell) in shares.chunks_exact(width).zip(cells.iter()) {
                    add(&mut sums[cell as usize * width..][..width], row);
                }
            }
            Reading::Scores(scores, earlier) => {
                let mut means = [ZEROS; BLOCK];
                for (lane, scores) in scores.chunks_exact(width).enumerate() {
                    for (mean, row) in means.iter_mut().zip(shares.chunks_exact(width)) {
                        mean[lane % LANES] = dot(row, scores);
                    }
                }
                let mut rest = &mut *sums;
                for &column in *earlier {
                    let own = rest.split_off_mut(..sizes[column]).unwrap_or_default();
                    for (&code, &mean) in codes.column(column)[block.clone()].iter().zip(&means) {
                        let sum = &mut own[usize::from(code)];
                        *sum = lanes(*sum, mean, |a, b| a + b);
                    }
                }
                let (squares, counts) = rest.split_at_mut(1);
                squares[0] =
                    means.iter().fold(squares[0], |sum, &mean| lanes(sum, mean, |a, b| a + b * b));
                shares.chunks_exact(width).for_each(|row| add(counts, row));
            }
        }
    }
}
