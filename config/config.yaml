# The tour: every estimator, six of Schmisser's cells, and a rate.
study: tour
seed: 1
replicates: 16
printed: schmisser2011

models:
  model1: {drift: "-2*x", simulator: ornstein_uhlenbeck, domain: [-2, 2]}
  model4: {drift: "-2*x + 3*sin(x)", substeps: 1, domain: [-2, 2]} # plain Euler, as in the paper
  model5: {drift: "2*x - x**3", substeps: 1, domain: [-2, 2]}
  rough: {family: rough, beta: 1}
  sparse: {family: single_index, dimension: 5, beta: 1}

noises:
  none: {law: none}
  gaussian: {law: gaussian, sd: 1}

schemes:
  T100: {delta: 1e-4, N: 1e6, block: delta^-1/2}
  T30: {delta: 1e-3, N: 3e4, block: delta^-1/2}
  ladder: {T: [50, 200, 800, 3200], delta: 0.002, block: 1}
  T500: {T: 500, delta: 0.02, block: 1}

estimators:
  likelihood: {method: likelihood}
  spline: {method: spline, diffusion_bound: 1, noise_variance: known}
  paper: {method: spline, diffusion_bound: 1, noise_variance: known, max_level: 4, lag: 1}
  kernel: {method: kernel}
  network: {method: network}
  polynomial: {function: "polynomial.py:fit"} # your own estimator joins like this

grid:
  - models: [model1, model4, model5]
    noises: [gaussian]
    schemes: [T100, T30]
    estimators: [likelihood, paper, kernel, polynomial]
  - {models: [rough], noises: [none], schemes: [ladder], estimators: [likelihood, spline]}
  - {models: [sparse], noises: [none], schemes: [T500], estimators: [network, spline, kernel]}
