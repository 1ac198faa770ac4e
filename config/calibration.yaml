# Do the likelihood's bands cover, and are its fixed points real, on data that is hard for it?
# docs/calibration.md has the results.
study: calibration
seed: 12
replicates: 20

models:
  well: {name: Double well, drift: "2*x - x**3", domain: [-3, 3]}
  cir: {name: Near a wall, drift: "0.3 - x", diffusion: "sqrt(x)", domain: [0, 6]}
  ou: {name: Ornstein–Uhlenbeck, drift: "-x", simulator: ornstein_uhlenbeck, domain: [-3, 3]}
  growth: {name: Logistic growth, drift: "x*(1 - x/100)", diffusion: "0.1*x", start: 2, domain: [0, 150]}
  rough: {name: Rough drift, family: rough, beta: 1}
  torsion:
    name: Torsion angle
    drift: "400*pi/180*(4.5*sin(3*x*pi/180) + 0.5*sin(x*pi/180))"
    diffusion: "sqrt(800)"
    period: 360
  rotation: {name: Rotation, drift: "1.5 - sin(x)", diffusion: 0.5, period: 6.283185307}
  free: {name: Free walk, drift: 0, start: 0, domain: [-100, 100]}

noises:
  none: {name: No noise, law: none}
  rounded: {name: Rounded to 0.4, law: none, round_to: 0.4}
  slight: {name: Noise 0.02, law: gaussian, sd: 0.02}
  light: {name: Noise 0.05, law: gaussian, sd: 0.05}
  counting: {name: Noise 2, law: gaussian, sd: 2}
  # Successive values correlate at 0.2, 0.5 and 0.8.
  filtered: {name: Noise 0.2, law: gaussian, sd: 0.2, sweep: {correlation_time: [0.00621, 0.01443, 0.04481]}}

schemes:
  n10k: {N: 1e4, delta: 0.01, block: 1}
  n20k: {N: 2e4, delta: 0.01, block: 1}
  n40k: {N: 4e4, delta: 0.01, block: 1}
  n50k: {N: 5e4, delta: 0.01, block: 1}
  coarse: {N: 1e4, block: 1, sweep: {delta: [0.5, 1]}}
  panel: {tracks: 100, N: 40, delta: 0.2, block: 1}
  ladder: {T: [50, 200, 800, 3200], delta: 0.002, block: 1}
  turning: {N: 2e4, delta: 0.02, block: 1}
  flipping: {N: 5e4, delta: 0.02, block: 1}

estimators:
  likelihood: {method: likelihood}

losses: {sigma: diffusion}

grid:
  - {models: [well], noises: [rounded], schemes: [n40k]}
  - {models: [well], noises: [light], schemes: [coarse]}
  - {models: [cir], noises: [slight], schemes: [n20k]}
  - {models: [ou], noises: [filtered], schemes: [n50k]}
  - {models: [growth], noises: [counting], schemes: [panel]}
  - {models: [rough], noises: [none], schemes: [ladder]}
  - {models: [torsion], noises: [none], schemes: [flipping]}
  - {models: [rotation], noises: [none], schemes: [turning]}
  - {models: [free], noises: [none], schemes: [n10k], replicates: 100}
