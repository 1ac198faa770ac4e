# Do networks escape the curse of dimensionality? b₁ = −2x₁ + g(x₁ + x₂), with g rough at β = 1.
study: networks
seed: 1
replicates: 4

# One Euler step a point leaves out the bias from δ, so that the slope is the estimator's own.
models:
  d2: {family: single_index, dimension: 2, beta: 1, substeps: 1}
  d5: {family: single_index, dimension: 5, beta: 1, substeps: 1}
  d10: {family: single_index, dimension: 10, beta: 1, substeps: 1}
  d20: {family: single_index, dimension: 20, beta: 1, substeps: 1}

noises:
  none: {law: none}

schemes:
  ladder: {T: [200, 800, 3200, 12800], delta: 0.02, block: 1}

estimators:
  network: {method: network}
  network_paper: {method: network, setting: paper, smoothness: known, members: 2}
  spline: {method: spline}
  kernel: {method: kernel}
