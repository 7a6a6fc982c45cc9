//! A released table of noisy counts, as the estimators take it.

use crate::error::{Result, ensure};
use crate::table::checked_cells;

#[derive(Clone)]
pub struct Measurement {
    pub columns: Vec<usize>,
    /// If cells were pooled before the noise: which count each cell went into.
    pub groups: Option<Vec<u32>>,
    pub counts: Vec<f64>,
    /// One over each count's variance; zero where a count was not measured.
    pub precision: Vec<f64>,
}

impl Measurement {
    pub fn check(&self, sizes: &[usize]) -> Result<()> {
        let cells = checked_cells(&self.columns, sizes)?;
        let is_shaped = self.groups.as_ref().map_or(cells == self.counts.len(), |groups| {
            groups.len() == cells
                && groups.iter().all(|&group| (group as usize) < self.counts.len())
        });
        let is_whole = !self.columns.is_empty() && self.precision.len() == self.counts.len();
        ensure(is_shaped && is_whole, "the measurement has the wrong shape")
    }

    /// As if each count had a further variance of `temper` times its size. This stops the largest
    /// cells, and very precise empty ones, from ruling the loss and slowing the optimiser.
    pub fn tempered(&self, temper: f64, total: f64) -> Self {
        let eased = |(precision, count): (&f64, &f64)| {
            precision / (1.0 + temper * (count.max(0.0) + 5e-4 * total) * precision)
        };
        Self {
            precision: self.precision.iter().zip(&self.counts).map(eased).collect(),
            ..self.clone()
        }
    }

    /// Adds to `known`, averaging by precision with an earlier measurement of the same table.
    /// Returns whether the table is new.
    pub fn merge_into(self, known: &mut Vec<Self>) -> bool {
        let Some(same) =
            known.iter_mut().find(|m| m.columns == self.columns && m.groups == self.groups)
        else {
            known.push(self);
            return true;
        };
        same.average_with(&self);
        false
    }

    pub fn average_with(&mut self, other: &Self) {
        let earlier = self.counts.iter_mut().zip(&mut self.precision);
        for ((count, precision), (new_count, &new_precision)) in
            earlier.zip(other.counts.iter().zip(&other.precision))
        {
            *precision += new_precision;
            if new_precision > 0.0 {
                *count += (new_count - *count) * new_precision / *precision;
            }
        }
    }
}
