//! `cargo bench`: the kernels on made-up inputs shaped like a census table.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use hushtable::codes::Codes;
use hushtable::count::count;
use hushtable::graphical::Graphical;
use hushtable::measurement::Measurement;
use hushtable::network::Network;
use hushtable::noise::{Sampler, Shape};
use hushtable::softmax::Softmax;
use hushtable::weights::Weights;

const SIZES: [usize; 12] = [16, 32, 9, 32, 7, 15, 6, 5, 2, 32, 42, 2];
const ROWS: usize = 200_000;

/// Each column depends on the one before, with uneven weights.
fn chain(sizes: &[usize]) -> Network {
    let table = |column: usize| {
        let family: Vec<_> = (column.saturating_sub(1)..=column).collect();
        let cells: usize = family.iter().map(|&column| sizes[column]).product();
        (family, (0..cells).map(|cell| 0.5f64.powi((cell * 7 % 11) as i32)).collect())
    };
    Network::new(sizes.to_vec(), (0..sizes.len()).map(table).collect()).unwrap()
}

/// Every column and every three neighbours, as if measured with σ = 40.
fn measurements(sizes: &[usize]) -> Vec<Measurement> {
    let (network, all) = (chain(sizes), (0..sizes.len()).collect::<Vec<_>>());
    let measure = |columns: &[usize]| {
        let counts: Vec<_> =
            network.marginal(columns).unwrap().iter().map(|p| p * ROWS as f64).collect();
        Measurement {
            columns: columns.to_vec(),
            groups: None,
            precision: vec![1.0 / 1600.0; counts.len()],
            counts,
        }
    };
    all.windows(1).chain(all.windows(3)).map(measure).collect()
}

fn noise(criterion: &mut Criterion) {
    let (values, mut noisy, mut sampler) =
        (vec![0; ROWS * 5], vec![0; ROWS * 5], Sampler::new(None));
    let mut group = criterion.benchmark_group("noise");
    group.throughput(Throughput::Elements(values.len() as u64));
    for (name, shape, rate) in
        [("laplace", Shape::Laplace, 0.1), ("gaussian", Shape::Gaussian, 0.005)]
    {
        group.bench_function(name, |b| {
            b.iter(|| sampler.add_noise(shape, rate, &values, &mut noisy))
        });
    }
    let scores: Vec<_> = (0..ROWS as i64 * 5).collect();
    group.bench_function("choose", |b| b.iter(|| sampler.choose(&scores, 1e-3)));
}

fn rows(criterion: &mut Criterion) {
    let (network, mut values) = (chain(&SIZES), vec![0; ROWS * SIZES.len()]);
    let all: Vec<_> = (0..SIZES.len()).collect();
    let mut group = criterion.benchmark_group("rows");
    group.throughput(Throughput::Elements(ROWS as u64)).sample_size(20);
    group.bench_function("draw", |b| b.iter(|| network.draw(&mut values, 1)));
    group.bench_function("balance", |b| b.iter(|| network.balance(&mut values, &all, 30, 1)));
    network.draw(&mut values, 1).unwrap();
    let triples: Vec<_> = (0..SIZES.len())
        .flat_map(|c| (0..c).flat_map(move |b| (0..b).map(move |a| vec![a, b, c])))
        .collect();
    group.bench_function("count every triple", |b| {
        b.iter(|| count(Codes { values: &values, rows: ROWS }, &SIZES, &triples))
    });
}

fn estimators(criterion: &mut Criterion) {
    let (measured, binary) = (measurements(&SIZES), measurements(&[2; 16]));
    let mut group = criterion.benchmark_group("50 steps");
    group.sample_size(20).bench_function("graphical", |b| {
        b.iter(|| {
            let mut model = Graphical::new(SIZES.to_vec());
            measured.iter().for_each(|m| model.add(m.clone(), 1.0).unwrap());
            model.fit(ROWS as f64, 50, 0.0)
        })
    });
    group.bench_function("softmax", |b| {
        let (base, mut particles) = (chain(&SIZES), vec![0; 20_000 * SIZES.len()]);
        b.iter(|| {
            let mut model = Softmax::new(&base, (0..SIZES.len()).collect()).unwrap();
            for mut own in measured.clone() {
                own.columns.sort_unstable();
                let child = own.columns[own.columns.len() - 1];
                let potentials = vec![((0..own.counts.len() as u32).collect(), 1.0)];
                model.add(own, (child, (0..SIZES[child] as u16).collect()), potentials).unwrap();
            }
            model.fit(ROWS as f64, &[1.0; 4], 1, &mut particles)
        })
    });
    group.bench_function("multiplicative weights", |b| {
        b.iter(|| {
            let mut model = Weights::uniform(vec![2; 16], false).unwrap();
            binary.iter().for_each(|m| model.add(m.clone()).unwrap());
            model.fit(ROWS as f64, 50);
        })
    });
}

criterion_group!(kernels, noise, rows, estimators);
criterion_main!(kernels);
