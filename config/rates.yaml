# Does the spline attain its rate? The drifts are β-smooth everywhere; docs/rates.md has the results.
study: rates
seed: 1
replicates: 32

# One Euler step a point leaves out the bias from δ, so that the slope is the estimator's own.
models:
  beta1: {family: rough, beta: 1, substeps: 1}
  beta2: {family: rough, beta: 2, substeps: 1}

noises:
  none: {law: none}
  gaussian: {law: gaussian, sd: 1}

schemes:
  # Dyadic splines gain a level each time T grows by 2^(2β + 1). This spans two such steps at β = 2.
  clean: {T: [25, 100, 400, 1600, 6400, 25600], delta: "min(0.004, 0.1/sqrt(T))", block: 1}
  # Schmisser's Remark 2: δ falls as a power of N.
  short_blocks: {N: &sizes [1e4, 1e5, 1e6, 1e7], delta: &step "N**-0.5", block: delta^-1/2}
  long_blocks: {N: *sizes, delta: *step, block: delta^-3/4}

estimators:
  spline: {method: spline, diffusion_bound: 1, noise_variance: known, max_level: 7}
  spline_theorem3: {method: spline, diffusion_bound: 1, penalty: theorem3, max_level: 7, lag: 1}

grid:
  - {noises: [none], schemes: [clean], estimators: [spline]}
  - {noises: [gaussian], schemes: [short_blocks], estimators: [spline]}
  - {noises: [gaussian], schemes: [long_blocks], estimators: [spline_theorem3]}
