//! Small symmetric matrices, as lists of rows.

use multiversion::multiversion;

use crate::math::{dot32, sum_pairs};

/// The product of every two vectors.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn gram(vectors: &[Vec<f32>]) -> Vec<Vec<f64>> {
    let mut products = vec![vec![0.0; vectors.len()]; vectors.len()];
    for (a, own) in vectors.iter().enumerate() {
        for (b, other) in vectors[..=a].iter().enumerate() {
            products[a][b] = f64::from(dot32(own, other));
            products[b][a] = products[a][b];
        }
    }
    products
}

/// Solves a positive definite system in place, by Cholesky's method on its lower half.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn solve(matrix: &mut [Vec<f64>], values: &mut [f64]) {
    for a in 0..values.len() {
        let (above, below) = matrix.split_at_mut(a);
        let row = &mut below[0];
        for (b, other) in above.iter().enumerate() {
            row[b] = (row[b] - sum_pairs(&row[..b], other, |a, b| a * b)) / other[b];
        }
        row[a] = (row[a] - sum_pairs(&row[..a], row, |a, b| a * b)).max(1e-12).sqrt();
        values[a] = (values[a] - sum_pairs(&row[..a], values, |a, b| a * b)) / row[a];
    }
    for (a, row) in matrix.iter().enumerate().rev() {
        let value = values[a] / row[a];
        values[a] = value;
        values.iter_mut().zip(&row[..a]).for_each(|(other, factor)| *other -= factor * value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gram_system_is_solved() {
        let matrix = gram(&[vec![1.0, 2.0, 0.0], vec![0.0, 1.0, 3.0], vec![4.0, 0.0, 1.0]]);
        assert_eq!(matrix[2], [4.0, 3.0, 17.0]);
        let wanted = [0.5, -2.0, 3.0];
        let mut values: Vec<_> =
            matrix.iter().map(|row| sum_pairs(row, &wanted, |a, b| a * b)).collect();
        solve(&mut matrix.clone(), &mut values);
        assert!(values.iter().zip(wanted).all(|(value, wanted)| (value - wanted).abs() < 1e-9));
    }
}
