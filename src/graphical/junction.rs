//! The shape of a junction tree, known before any table is allocated.

use crate::elimination::Graph;
use crate::table::volume;

pub struct Clique {
    pub columns: Vec<usize>,
    /// An earlier clique, unless this one is a root.
    pub parent: Option<usize>,
    /// The columns shared with the parent.
    pub separator: Vec<usize>,
}

pub fn junction_tree(graph: Graph, sizes: &[usize]) -> Vec<Clique> {
    let mut cliques: Vec<Clique> = Vec::new();
    // For each column: how soon it was placed, and in which clique.
    let mut homes = vec![(0, 0); sizes.len()];
    for (turn, step) in
        graph.eliminate((0..sizes.len()).collect(), sizes).into_iter().rev().enumerate()
    {
        let parent = step.neighbours.iter().map(|&column| homes[column]).max().map(|home| home.1);
        let home = parent.filter(|&parent| cliques[parent].columns.len() == step.neighbours.len());
        let home = home.unwrap_or_else(|| {
            cliques.push(Clique {
                columns: step.neighbours.clone(),
                parent,
                separator: step.neighbours,
            });
            cliques.len() - 1
        });
        cliques[home].columns.push(step.column);
        homes[step.column] = (turn, home);
    }
    cliques
}

pub fn total_cells(cliques: &[Clique], sizes: &[usize]) -> f64 {
    cliques.iter().map(|clique| volume(&clique.columns, sizes)).sum()
}
