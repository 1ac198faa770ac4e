# The likelihood against the paper's spline and a kernel, on the paths of Schmisser's 96 cells.
study: shootout
seed: 2011
replicates: 50

models:
  model1: {drift: "-2*x", simulator: ornstein_uhlenbeck, domain: [-2, 2]}
  model2: {drift: "-x/sqrt(1 + x**2)", simulator: beskos_roberts, domain: [-2, 2]}
  model3: {drift: "-x/sqrt(1 + x**2)", simulator: beskos_roberts, transform: "asinh(x)", domain: [-2, 2]}
  model4: {drift: "-2*x + 3*sin(x)", substeps: 1, domain: [-2, 2]} # plain Euler, as in the paper
  model5: {drift: "2*x - x**3", substeps: 1, domain: [-2, 2]}

noises:
  gaussian: {law: gaussian, sd: 1}
  uniform: {law: uniform, sd: 0.5773502691896258}   # on [-1, 1]
  laplace: {law: laplace, sd: 1.4142135623730951}   # density exp(-|x|)/2

schemes:
  d4_T1000: {delta: 1e-4, N: 1e7, block: delta^-1/2}
  d4_T100: {delta: 1e-4, N: 1e6, block: delta^-1/2}
  d4_T10: {delta: 1e-4, N: 1e5, block: delta^-1/2}
  d3_T3000: {delta: 1e-3, N: 3e6, block: delta^-1/2}
  d3_T300: {delta: 1e-3, N: 3e5, block: delta^-1/2}
  d3_T30: {delta: 1e-3, N: 3e4, block: delta^-1/2}
  d2_T1000: {delta: 1e-2, N: 1e5, block: delta^-1/2}
  d2_T100: {delta: 1e-2, N: 1e4, block: delta^-1/2}
  d2_T10: {delta: 1e-2, N: 1e3, block: delta^-1/2}
  d6_T30_long: {delta: 1e-6, N: 3e7, block: delta^-3/4}
  d4_T100_long: {delta: 1e-4, N: 1e6, block: delta^-3/4}
  d4_T10_long: {delta: 1e-4, N: 1e5, block: delta^-3/4}

estimators:
  likelihood: {method: likelihood}
  spline: {method: spline, diffusion_bound: 1, noise_variance: known, max_level: 4, lag: 1}
  kernel: {method: kernel, lag: 1}

grid:
  - {models: [model1]}
  - {schemes: [d4_T100, d3_T30, d2_T10, d4_T100_long, d4_T10_long]}
