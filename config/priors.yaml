# Are the likelihood's prior sizes and weights well set? Each is varied on twelve drifts, none of
# them Schmisser's. docs/likelihood.md has the result.
study: priors
seed: 12
replicates: 8
reference: calibrated

models:
  linear: {drift: "1 - 0.7*x", domain: [-2, 5]}
  quartic: {drift: "-x**3", domain: [-3, 3]}
  tilted: {drift: "0.3 + x - x**3", domain: [-3, 3]}
  quadratic: {drift: "-x - 0.4*x**2 - 0.15*x**3", domain: [-4, 3]}
  saturating: {drift: "-1.5*tanh(2*x)", domain: [-3, 3]}
  kinked: {drift: "-2*max(x, 0) - 0.5*min(x, 0)", domain: [-4, 2]}
  exponential: {drift: "1 - exp(x)", domain: [-4, 2]}
  bump: {drift: "-x + 1.5*exp(-4*x**2)", domain: [-3, 3]}
  washboard: {drift: "-x + sin(4*x)", domain: [-3, 3]}
  three_wells: {drift: "-x*(x**2 - 1)*(x**2 - 3)/2", domain: [-3, 3]}
  logistic: {drift: "x*(1 - x)", diffusion: "0.5*x", domain: [0, 4]}
  pearson: {drift: "-x", diffusion: "sqrt(0.6 + 0.3*x**2)", domain: [-4, 4]}

noises:
  gaussian: {law: gaussian, sd: 0.2}

schemes:
  lengths: {T: [30, 300], delta: 0.02}

estimators:
  calibrated: {method: likelihood}
  narrow_line: {method: likelihood, prior: {linear_sd: 0.25}}
  wide_line: {method: likelihood, prior: {linear_sd: 0.8}}
  slight_bends: {method: likelihood, prior: {typical_bend: 0.12}}
  strong_bends: {method: likelihood, prior: {typical_bend: 0.6}}
  less_polynomial: {method: likelihood, prior: {polynomial: 0.25}}
  more_polynomial: {method: likelihood, prior: {polynomial: 4}}
  less_smooth: {method: likelihood, prior: {smooth: 0.25}}
  more_smooth: {method: likelihood, prior: {smooth: 4}}
  more_rough: {method: likelihood, prior: {rough: 4}}
