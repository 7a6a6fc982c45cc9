//! Float helpers written so that the compiler can vectorise the loops around them.

/// The sum of `term` over two slices, in eight lanes since float sums cannot be reordered for us.
#[inline(always)]
pub fn sum_pairs<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f64) -> f64 {
    let ((a_lanes, a_rest), (b_lanes, b_rest)) =
        (a.as_chunks::<8>(), b[..a.len()].as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        for lane in 0..8 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    let half: [f64; 4] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 4]);
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    (half[0] + half[2]) + (half[1] + half[3]) + rest
}

#[inline(always)]
pub fn dot32(a: &[f32], b: &[f32]) -> f32 {
    let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let mut lanes = [0.0; 32];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        (0..32).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// `count` places in proportion to the weights, at even steps from `first`, which is below one.
pub fn systematic(weights: &[f64], count: usize, first: f64) -> Vec<usize> {
    let (step, mut place, mut reached) =
        (weights.iter().sum::<f64>() / count as f64, 0, weights[0]);
    let next = |index: usize| {
        while reached < (first + index as f64) * step && place + 1 < weights.len() {
            place += 1;
            reached += weights[place];
        }
        place
    };
    (0..count).map(next).collect()
}

#[inline(always)]
pub fn largest(values: &[f64]) -> f64 {
    let larger = |a: f64, b: f64| if b > a { b } else { a };
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [f64::NEG_INFINITY; 8];
    for chunk in chunks {
        for lane in 0..8 {
            lanes[lane] = larger(lanes[lane], chunk[lane]);
        }
    }
    lanes.iter().chain(rest).fold(f64::NEG_INFINITY, |a, &b| larger(a, b))
}

/// `e^x` to twelve digits, for x clamped to ±700.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let x = x.clamp(-700.0, 700.0);
    let shifted = x * std::f64::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f64::consts::LN_2;
    let series =
        (1..=10).rev().fold(1.0, |tail, order| 1.0 + tail * (rest * (1.0 / f64::from(order))));
    f64::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 52))
}

/// `e^x` to five digits, for x clamped to ±60.
#[inline(always)]
pub fn exp32(x: f32) -> f32 {
    const ROUNDER: f32 = 1.5 * (1u32 << 23) as f32;
    let x = x.clamp(-60.0, 60.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let r = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let series =
        1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponentials_match_the_standard_library() {
        for x in (-5000..5000).map(|step| f64::from(step) * 0.0117) {
            assert!((exp(x * 10.0) / (x * 10.0).exp() - 1.0).abs() < 1e-12);
            assert!((f64::from(exp32(x as f32)) / x.exp() - 1.0).abs() < 2e-5);
        }
    }
}
