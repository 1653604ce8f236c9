//! PCA against spectra that are known, on whichever back end is built.

use super::*;

fn pca(vectors: &[Vec<f64>]) -> Result<Pca> {
    Pca::new(&vectors.iter().map(Vec::as_slice).collect::<Vec<_>>(), 1e-12)
}

#[test]
fn variances_are_right_with_more_features_than_cases_and_with_fewer() {
    for length in [2, 50] {
        let corner = |[a, b]: [f64; 2]| {
            (0..length).map(|i| 7.0 + [0.6 * a - 0.8 * b, 0.8 * a + 0.6 * b, 0.0][i.min(2)]).collect()
        };
        let vectors = [[3.0, 1.0], [3.0, -1.0], [-3.0, 1.0], [-3.0, -1.0]].map(corner);
        let pca = pca(&vectors).unwrap();
        assert_eq!(pca.variances().len(), 2);
        assert!((pca.variances()[0] - 12.0).abs() < 1e-11);
        assert!((pca.variances()[1] - 4.0 / 3.0).abs() < 1e-11);
        let weights = pca.project(&vectors[0], usize::MAX);
        assert!((weights[0].abs() - 0.75f64.sqrt()).abs() < 1e-11);
        assert!(pca.features(&weights).iter().zip(&vectors[0]).all(|(a, b)| (a - b).abs() < 1e-12));
    }
}

#[test]
fn modes_stop_at_the_numerical_rank() {
    assert!(pca(&vec![vec![0.1, 0.7, 0.3]; 5]).unwrap().variances().is_empty());
    assert_eq!(pca(&[vec![0.1, 0.7, 0.3], vec![0.2, 0.5, 0.9]]).unwrap().variances().len(), 1);
    assert!(pca(&[vec![0.1, 0.7]]).is_err());
    assert!(pca(&[vec![0.1, 0.7], vec![0.1, f64::NAN]]).is_err());
}

#[test]
fn the_leading_modes_of_many_cases_are_those_of_exact_pca() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut vectors: Vec<Vec<f64>> = (0..150)
        .map(|_| (1..=400).map(|i| rng.random_range(-1.0..1.0) / f64::from(i * i)).collect())
        .collect();
    // A mode that only one case has.
    vectors[77][399] = 2.0;
    let slices: Vec<_> = vectors.iter().map(Vec::as_slice).collect();
    let (exact, quick) = (pca(&vectors).unwrap(), Pca::leading(&slices, 1e-12, 10).unwrap());
    assert_eq!(quick.variances().len(), 10);
    assert!((quick.total_variance - exact.total_variance).abs() < 1e-12);
    for k in 0..10 {
        assert!((quick.variances()[k] / exact.variances()[k] - 1.0).abs() < 1e-3);
        assert!(quick.components.col(k).transpose() * exact.components.col(k) > 0.999);
    }
}

#[cfg(feature = "lapack")]
#[test]
fn lapack_agrees_with_faer() {
    let data = Mat::from_fn(30, 50, |i, j| ((i * i + 7 * j * j + i * j) as f64).sin());
    let product = &data * data.transpose();
    let (ours, theirs) = (faer_eigen(&product).unwrap(), lapack_eigen(&product).unwrap());
    for k in 0..30 {
        assert!((ours.0[k] - theirs.0[k]).abs() < 1e-10);
        assert!(((ours.1.col(k).transpose() * theirs.1.col(k)).abs() - 1.0).abs() < 1e-8);
    }
}
