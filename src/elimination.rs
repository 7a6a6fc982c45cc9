//! Plans the order in which columns are summed out, from the graph alone: no table is allocated.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A column, and those it still touches when its turn comes.
pub struct Step {
    pub column: usize,
    pub neighbours: Vec<usize>,
}

/// Which columns share a table, as one bit set per column.
#[derive(Clone)]
pub struct Graph {
    words: usize,
    bits: Vec<u64>,
}

impl Graph {
    pub fn new<'a>(columns: usize, tables: impl IntoIterator<Item = &'a [usize]>) -> Self {
        let words = columns.div_ceil(64);
        let mut graph = Self { words, bits: vec![0; words * columns] };
        (0..columns).for_each(|column| graph.connect(&[column]));
        tables.into_iter().for_each(|table| graph.connect(table));
        graph
    }

    pub fn connect(&mut self, columns: &[usize]) {
        for a in columns {
            columns.iter().for_each(|b| self.bits[a * self.words + b / 64] |= 1 << (b % 64));
        }
    }

    fn row(&self, column: usize) -> &[u64] {
        &self.bits[column * self.words..][..self.words]
    }

    /// The column's neighbours and itself.
    fn around(&self, column: usize) -> impl Iterator<Item = usize> {
        self.row(column).iter().enumerate().flat_map(|(word, &bits)| {
            let nonzero = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(nonzero(bits), move |bits| nonzero(bits & (bits - 1)))
                .map(move |bits| word * 64 + bits.trailing_zeros() as usize)
        })
    }

    /// Zero if removing the column joins nothing new, else the cells of the table it makes.
    fn cost(&self, column: usize, sizes: &[usize]) -> f64 {
        let sees_all = |other| {
            self.row(column).iter().zip(self.row(other)).all(|(own, other)| own & !other == 0)
        };
        if self.around(column).all(sees_all) {
            0.0
        } else {
            self.around(column).map(|c| sizes[c] as f64).product()
        }
    }

    /// Joins a column's neighbours to each other, in its place.
    fn remove(&mut self, column: usize) -> Step {
        let neighbours: Vec<_> = self.around(column).filter(|&other| other != column).collect();
        self.connect(&neighbours);
        for other in &neighbours {
            self.bits[other * self.words + column / 64] &= !(1 << (column % 64));
        }
        Step { column, neighbours }
    }

    pub fn eliminate_in_order(mut self, columns: impl Iterator<Item = usize>) -> Vec<Step> {
        columns.map(|column| self.remove(column)).collect()
    }

    /// Removes `columns` greedily, cheapest first.
    pub fn eliminate(mut self, columns: Vec<usize>, sizes: &[usize]) -> Vec<Step> {
        // The bits of non-negative floats sort as the floats do. Outdated entries are skipped.
        let mut costs = vec![None; sizes.len()];
        columns.iter().for_each(|&column| costs[column] = Some(self.cost(column, sizes).to_bits()));
        let mut queue: BinaryHeap<_> =
            columns.iter().map(|&column| Reverse((costs[column], column))).collect();
        let mut steps = Vec::with_capacity(columns.len());
        while let Some(Reverse((cost, column))) = queue.pop() {
            if costs[column].take_if(|current| Some(*current) == cost).is_none() {
                continue;
            }
            let step = self.remove(column);
            for &other in &step.neighbours {
                let cost = costs[other].map(|_| self.cost(other, sizes).to_bits());
                if std::mem::replace(&mut costs[other], cost) != cost {
                    queue.push(Reverse((cost, other)));
                }
            }
            steps.push(step);
        }
        steps
    }
}
