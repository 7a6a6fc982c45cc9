//! The loss that the graphical model minimises, and what makes it quick to minimise.

use std::ops::Range;

use multiversion::multiversion;

use super::lbfgs::Slope;
use super::tree::{Tree, calibrate, covary};
use crate::math::sum_pairs;
use crate::measurement::Measurement;
use crate::table::{Alignment, gather, is_subset, spread, sum_into};

const DEGREES_OF_FREEDOM: f64 = 2.0;

struct Term<'a> {
    measurement: &'a Measurement,
    span: Range<usize>,
    /// The degrees of freedom times the squared scale of the penalty.
    width: f64,
    /// Roughly, the precision with which overlapping measurements see this table's cells.
    borrowed: f64,
    /// The terms with one column fewer or with pooled cells, and the maps to their cells.
    margins: Vec<(usize, Alignment)>,
}

pub struct Objective<'a> {
    /// Widest first.
    terms: Vec<Term<'a>>,
    nodes: Vec<usize>,
    total: f64,
    pulls: Vec<f64>,
    shifts: Vec<f64>,
    stiffness: Vec<f64>,
}

impl<'a> Objective<'a> {
    pub fn new(
        tree: &Tree,
        measurements: &'a [Measurement],
        scales: &[f64],
        sizes: &[usize],
        total: f64,
    ) -> Self {
        let (mut start, collisions) = (0, collisions(measurements, sizes));
        let mut terms: Vec<_> = (measurements.iter().zip(scales).zip(&tree.measured))
            .map(|((measurement, scale), &node)| {
                let span = start..start + measurement.counts.len();
                start = span.end;
                let width = DEGREES_OF_FREEDOM * scale * scale;
                (Term { measurement, span, width, borrowed: 0.0, margins: Vec::new() }, node)
            })
            .collect();
        terms.sort_by_key(|(term, _)| std::cmp::Reverse(term.measurement.columns.len()));
        let (mut terms, nodes): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
        let mut users = vec![Vec::new(); sizes.len()];
        for (index, term) in terms.iter().enumerate() {
            term.measurement.columns.iter().for_each(|&column| users[column].push(index));
        }
        for index in 0..terms.len() {
            let own = terms[index].measurement;
            let mut overlapping: Vec<_> =
                own.columns.iter().flat_map(|&column| &users[column]).copied().collect();
            overlapping.sort_unstable();
            overlapping.dedup();
            for other in overlapping.into_iter().filter(|&other| other != index) {
                let Measurement { columns, groups, precision, .. } = terms[other].measurement;
                let apart = columns.iter().filter(|column| !own.columns.contains(column));
                let typical = precision
                    .iter()
                    .step_by(precision.len() / 16 + 1)
                    .fold(f64::INFINITY, |a, &b| a.min(b));
                terms[index].borrowed +=
                    typical * apart.map(|&column| collisions[column]).product::<f64>();
                if own.groups.is_some() || !is_subset(columns, &own.columns) {
                    continue;
                }
                let alignment = match (groups, own.columns.len() - columns.len()) {
                    (None, 1) => Alignment::new(&own.columns, columns, sizes),
                    (Some(groups), 0) => Alignment::from_map(groups.clone()),
                    _ => continue,
                };
                terms[index].margins.push((other, alignment));
            }
            if let Some(groups) = &own.groups {
                terms[index].borrowed *= own.counts.len() as f64 / groups.len() as f64;
            }
        }
        Self { terms, nodes, total, pulls: Vec::new(), shifts: Vec::new(), stiffness: Vec::new() }
    }
}

/// For each column, the chance that two rows agree on it.
fn collisions(measurements: &[Measurement], sizes: &[usize]) -> Vec<f64> {
    let mut chances: Vec<_> = sizes.iter().map(|&size| 1.0 / size as f64).collect();
    for Measurement { columns, counts, .. } in measurements.iter().filter(|m| m.groups.is_none()) {
        if let [column] = columns[..] {
            let positive = counts.iter().map(|count| count.max(1e-9));
            chances[column] = positive.clone().map(|count| count * count).sum::<f64>()
                / positive.sum::<f64>().powi(2);
        }
    }
    chances
}

/// The penalty's slope over the potential, which also bounds its curvature.
#[inline(always)]
fn pull(potential: f64, width: f64) -> f64 {
    f64::from((DEGREES_OF_FREEDOM + 1.0) as f32 / (width + potential * potential) as f32)
}

/// Moves effects between each table and its margins to lower the penalty. The distribution does
/// not change, so the data exert no force along these moves and gradient steps would crawl.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn regauge(objective: &mut Objective, potentials: &mut [f64]) {
    let Objective { terms, pulls, shifts, stiffness, .. } = objective;
    for term in terms.iter().filter(|term| !term.margins.is_empty()) {
        pulls.clear();
        pulls.extend(
            potentials[term.span.clone()].iter().map(|&potential| pull(potential, term.width)),
        );
        for (margin, alignment) in &term.margins {
            let margin = &terms[*margin];
            shifts.resize(margin.span.len(), 0.0);
            stiffness.resize(margin.span.len(), 0.0);
            gather(alignment, pulls, &potentials[term.span.clone()], shifts, |pull, potential| {
                pull * potential
            });
            sum_into(alignment, pulls, stiffness);
            for ((shift, stiffness), potential) in
                shifts.iter_mut().zip(stiffness.iter()).zip(&mut potentials[margin.span.clone()])
            {
                let own = pull(*potential, margin.width);
                *shift = (*shift - own * *potential) / (stiffness + own);
                *potential += *shift;
            }
            spread(alignment, &mut potentials[term.span.clone()], shifts, |potential, shift| {
                *potential -= shift
            });
        }
    }
}

/// The loss at `potentials`, with its slope.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn evaluate(
    objective: &Objective,
    tree: &mut Tree,
    potentials: &[f64],
    slope: &mut Slope,
) -> f64 {
    calibrate(tree, potentials);
    tree.nodes.iter_mut().for_each(|node| node.effect.fill(0.0));
    let (mut loss, total) = (0.0, objective.total);
    for (Term { measurement, .. }, &node) in objective.terms.iter().zip(&objective.nodes) {
        let node = &mut tree.nodes[node];
        let cells = node.belief.iter().zip(&measurement.counts);
        node.effect
            .iter_mut()
            .zip(cells)
            .for_each(|(residual, (share, count))| *residual = total * share - count);
        loss += sum_pairs(&node.effect, &measurement.precision, |residual, precision| {
            0.5 * residual * residual * precision
        });
        node.effect
            .iter_mut()
            .zip(&measurement.precision)
            .for_each(|(residual, precision)| *residual *= precision);
    }
    covary(tree);
    for (term, &node) in objective.terms.iter().zip(&objective.nodes) {
        let (length, potentials) = (term.span.len(), &potentials[term.span.clone()]);
        let (shares, effects) =
            (&tree.nodes[node].belief[..length], &tree.nodes[node].effect[..length]);
        let (counts, precision) =
            (&term.measurement.counts[..length], &term.measurement.precision[..length]);
        let (gradient, flexibility) =
            (&mut slope.gradient[term.span.clone()], &mut slope.flexibility[term.span.clone()]);
        for cell in 0..length {
            let (estimate, pull) = (total * shares[cell], pull(potentials[cell], term.width));
            gradient[cell] = (estimate * effects[cell] + pull * potentials[cell]) as f32;
            // Where a cell is far from its count, the residual is what bends the loss.
            let reach = estimate + (counts[cell] - estimate).abs() * 0.5;
            flexibility[cell] = 1.0
                / (estimate * (reach * precision[cell] + estimate * term.borrowed) + pull) as f32;
        }
        // One logarithm for each 64 factors.
        let factor = |potential: f64| 1.0 + potential * potential * (1.0 / term.width);
        for chunk in potentials.chunks(64) {
            let ((eights, rest), mut lanes) = (chunk.as_chunks::<8>(), [1.0; 8]);
            eights
                .iter()
                .for_each(|eight| (0..8).for_each(|lane| lanes[lane] *= factor(eight[lane])));
            let product = lanes.iter().product::<f64>()
                * rest.iter().map(|&potential| factor(potential)).product::<f64>();
            loss += 0.5 * (DEGREES_OF_FREEDOM + 1.0) * product.ln();
        }
    }
    loss
}
