//! Groups marginals under wider tables, so that one increment per row serves many of them.

use crate::table::volume;

pub struct Group {
    pub columns: Vec<usize>,
    pub members: Vec<usize>,
}

/// Grows each group greedily by the column that takes in most marginals, up to `max_cells`.
pub fn cover(marginals: &[Vec<usize>], sizes: &[usize], max_cells: f64) -> Vec<Group> {
    let mut users = vec![Vec::new(); sizes.len()];
    let mut singles = vec![0u32; sizes.len()];
    for (index, marginal) in marginals.iter().enumerate() {
        marginal.iter().for_each(|&column| users[column].push(index));
        if let [column] = marginal[..] {
            singles[column] += 1;
        }
    }
    let mut seeds: Vec<_> = (0..marginals.len()).collect();
    seeds.sort_by_cached_key(|&index| std::cmp::Reverse(volume(&marginals[index], sizes) as u64));

    let mut is_covered = vec![false; marginals.len()];
    let mut present = vec![0; marginals.len()];
    let mut groups = Vec::new();
    for seed in seeds {
        if is_covered[seed] {
            continue;
        }
        is_covered[seed] = true;
        let mut group = Group { columns: Vec::new(), members: vec![seed] };
        let mut gains = singles.clone();
        let mut pending = marginals[seed].clone();
        while let Some(column) = pending.pop() {
            group.columns.push(column);
            singles[column] = 0;
            users[column].retain(|&index| !is_covered[index]);
            for &index in &users[column] {
                present[index] += 1;
                match marginals[index].len() - present[index] {
                    0 => {
                        is_covered[index] = true;
                        group.members.push(index);
                    }
                    1 => marginals[index].iter().for_each(|&column| gains[column] += 1),
                    _ => {}
                }
            }
            if pending.is_empty() {
                group.columns.iter().for_each(|&column| gains[column] = 0);
                let room = max_cells / volume(&group.columns, sizes);
                let worth =
                    |column: usize| gains[column] as f32 / (1.0 + sizes[column] as f32).ln();
                let fitting = (0..sizes.len()).filter(|&c| gains[c] > 0 && sizes[c] as f64 <= room);
                pending.extend(fitting.max_by(|&a, &b| worth(a).total_cmp(&worth(b))));
            }
        }
        group
            .columns
            .iter()
            .flat_map(|&column| &users[column])
            .for_each(|&index| present[index] = 0);
        // The longest axis goes last, where projections are vectorised.
        group.columns.sort_by_key(|&column| sizes[column]);
        groups.push(group);
    }
    groups
}
