//! L-BFGS with a diagonal preconditioner that follows the point.

use std::collections::VecDeque;

use multiversion::multiversion;

use crate::math::dot32;

const HISTORY: usize = 6;
/// The coordinates are logarithms, for which a quadratic model holds only this far.
const MAX_MOVE: f32 = 2.0;

/// The gradient at a point, and one over a guess at the Hessian's diagonal. Single precision is
/// enough for a search direction and halves the memory traffic, which is most of the cost.
#[derive(Clone)]
pub struct Slope {
    pub gradient: Vec<f32>,
    pub flexibility: Vec<f32>,
}

struct Pair {
    moved: Vec<f32>,
    change: Vec<f32>,
    product: f32,
}

#[inline(always)]
fn add_scaled(target: &mut [f32], scale: f32, source: &[f32]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += scale * source);
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn descent(history: &VecDeque<Pair>, slope: &Slope) -> Vec<f32> {
    let mut direction: Vec<_> = slope.gradient.iter().map(|gradient| -gradient).collect();
    let mut weights = Vec::new();
    for pair in history.iter().rev() {
        let weight = dot32(&pair.moved, &direction) / pair.product;
        add_scaled(&mut direction, -weight, &pair.change);
        weights.push(weight);
    }
    let mut scale = 0.5;
    if let Some(pair) = history.back() {
        let bent: Vec<_> = pair.change.iter().zip(&slope.flexibility).map(|(a, b)| a * b).collect();
        scale = pair.product / dot32(&bent, &pair.change);
    }
    direction
        .iter_mut()
        .zip(&slope.flexibility)
        .for_each(|(direction, flexibility)| *direction *= scale * flexibility);
    for (pair, weight) in history.iter().zip(weights.iter().rev()) {
        let correction = weight - dot32(&pair.change, &direction) / pair.product;
        add_scaled(&mut direction, correction, &pair.moved);
    }
    direction.iter_mut().for_each(|direction| *direction = direction.clamp(-MAX_MOVE, MAX_MOVE));
    direction
}

/// Lowers `objective` from `point` with at most `evaluations` calls after the first, or until ten
/// steps together gain less than `tolerance`. The objective may move the point to a better one
/// where its smooth part is the same.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn minimise<F: FnMut(&mut [f64], &mut Slope) -> f64>(
    point: &mut Vec<f64>,
    mut evaluations: usize,
    tolerance: f64,
    mut objective: F,
) {
    let mut slope = Slope { gradient: vec![0.0; point.len()], flexibility: vec![0.0; point.len()] };
    let (mut trial, mut trial_slope) = (point.clone(), slope.clone());
    let mut losses = vec![objective(point, &mut slope)];
    let mut history = VecDeque::new();
    while evaluations > 0 {
        let loss = losses[losses.len() - 1];
        if losses.len() > 10 && losses[losses.len() - 11] - loss < tolerance {
            return;
        }
        let mut moved = descent(&history, &slope);
        let mut promised = f64::from(dot32(&moved, &slope.gradient));
        let mut accepted = None;
        while accepted.is_none() && evaluations > 0 && promised < -1e-3 * tolerance {
            evaluations -= 1;
            trial
                .iter_mut()
                .zip(point.iter().zip(&moved))
                .for_each(|(trial, (from, &by))| *trial = from + f64::from(by));
            let reached = objective(&mut trial, &mut trial_slope);
            if reached <= loss + 1e-4 * promised {
                accepted = Some(reached);
            } else {
                // The bottom of the parabola through both losses.
                let bottom = -promised / (2.0 * (reached - loss - promised));
                let shrink = if bottom > 0.1 { bottom.min(0.5) } else { 0.1 };
                moved.iter_mut().for_each(|moved| *moved *= shrink as f32);
                promised *= shrink;
            }
        }
        let Some(reached) = accepted else {
            if history.is_empty() {
                return;
            }
            history.clear();
            continue;
        };
        let change: Vec<_> =
            trial_slope.gradient.iter().zip(&slope.gradient).map(|(new, old)| new - old).collect();
        let product = dot32(&moved, &change);
        if product > 0.0 {
            if history.len() == HISTORY {
                history.pop_front();
            }
            history.push_back(Pair { moved, change, product });
        }
        std::mem::swap(point, &mut trial);
        std::mem::swap(&mut slope, &mut trial_slope);
        losses.push(reached);
    }
}
