# What do jumps, noise with memory and other departures do to the two papers' estimators?
# docs/robustness.md has the results.
study: robustness
seed: 1
replicates: 8
reference: spline

models:
  well: &well {name: Double well, drift: "a*x - x**3", parameters: {a: 2}, domain: [-2, 2]}
  jumpy:
    <<: *well
    name: Double well with jumps
    jumps: {law: gaussian, sd: 0.5}
    substeps: 2 # the same Euler step at every rate
    sweep: {jumps.rate: [0, 1, 4]}
  ou: {name: Ornstein–Uhlenbeck, drift: "-theta*x", domain: [-2, 2], sweep: {theta: [0.5, 2]}}
  forced: {name: Forced well, drift: "2*x - x**3 + 0.5*sin(t)", start: 1, domain: [-2, 2]}
  angle: {name: Angle, drift: "-sin(3*x)", period: 6.283185307}
  swing: {name: Van der Pol, order: 2, drift: "2*(1 - x**2)*v - x", domain: [-3, 3]}
  switching:
    name: Switching volatility
    function: "departures.py:switching"
    time_limit: 60
    drift: "-x"
    domain: [-2, 2]
  # One Euler step a point leaves out the bias from δ, as in rates.yaml.
  rough: {name: Rough drift, family: rough, beta: 1, substeps: 1, slope: -0.6667}

noises:
  none: {name: No noise, law: none}
  filtered:
    name: Gaussian noise
    law: gaussian
    sd: 0.2
    sweep: {correlation_time: [0, 0.01, 0.05]}
  relative: {name: Relative noise, law: gaussian, sd: "0.1*abs(x)"}
  rounded: {name: Rounded, law: none, round_to: 0.4}
  saturated: {name: Saturating sensor, function: "departures.py:saturate", parameters: {limit: 3}}

schemes:
  long: {name: One series, T: 400, delta: 0.01}
  random: {name: Random times, T: 400, delta: 0.01, times: poisson, sweep: {missing: [0, 0.2]}}
  panel: {name: Short paths, tracks: [100, 400, 1600, 6400], T: 1, delta: 0.004, block: 1}

estimators:
  spline: {name: Spline, method: spline}
  network: {name: Network, method: network}
  paper: {name: Spline with known σ, method: spline, diffusion_bound: 1, noise_variance: known, max_level: 7}
  inertial: {name: Cubic acceleration, function: "inertial.py:fit"}

losses: {sup: sup, l1: l1, sigma: diffusion, median: "departures.py:median_error"}

grid:
  - {models: [jumpy], noises: [none], schemes: [long], estimators: [spline, network]}
  - {models: [well], noises: [filtered], schemes: [long], estimators: [spline, network]}
  - {models: [well], noises: [none, relative, rounded, saturated], schemes: [long], estimators: [spline]}
  - {models: [well], noises: [none], schemes: [random], estimators: [spline]}
  - {models: [ou, forced, angle, switching], noises: [none], schemes: [long], estimators: [spline]}
  - {models: [swing], noises: [none], schemes: [long], estimators: [inertial]}
  - {models: [rough], noises: [none], schemes: [panel], estimators: [paper], replicates: 32}
