study: tour
seed: 1
replicates: 10
models:
  model5: {drift: "2*x - x**3", domain: [-2, 2]}
noises:
  none: {law: none}
  gaussian: {law: gaussian, sd: 1}
schemes:
  d3_T30: {delta: 1e-3, N: 3e4, block: delta^-1/2}
estimators:
  spline: {method: spline, diffusion_bound: 1, noise_variance: known, max_level: 4}
  polynomial: {function: "polynomial.py:fit", sweep: {degree: [3, 5]}}
