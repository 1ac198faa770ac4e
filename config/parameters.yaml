# Do the intervals of a formula's parameters cover, through measurement noise? The summary has the
# bias and the coverage of each parameter that a fit and its model call by the same name.
study: parameters
seed: 13
replicates: 200

models:
  ou:
    name: Ornstein–Uhlenbeck
    drift: "k*(m - x)"
    diffusion: "s"
    parameters: {k: 1, m: 0.5, s: 1}
    domain: [-2.5, 3.5]
  cir:
    name: Cox–Ingersoll–Ross
    drift: "k*(m - x)"
    diffusion: "s*sqrt(x)"
    parameters: {k: 1, m: 2, s: 0.5}
    start: 2
    domain: [0, 5]
  well:
    name: Double well
    drift: "a*x - b*x**3"
    diffusion: "s"
    parameters: {a: 2, b: 1, s: 1}
    domain: [-3, 3]
  swing:
    name: Van der Pol
    order: 2
    drift: "mu*(1 - x**2)*v - k*x"
    diffusion: "s"
    parameters: {mu: 2, k: 1, s: 1}
    domain: [-3, 3]

noises:
  gauss: {name: Noise 0.1, law: gaussian, sd: 0.1}

schemes:
  long: {T: 200, delta: 0.02, block: 1}

estimators:
  ou: {method: likelihood, drift: "k*(m - x)", diffusion: "s"}
  cir: {method: likelihood, drift: "k*(m - x)", diffusion: "s*sqrt(x)"}
  well: {method: likelihood, drift: "a*x - b*x**3", diffusion: "s"}
  swing: {method: likelihood, drift: "mu*(1 - x**2)*v - k*x", diffusion: "s"}

grid:
  - {models: [ou], estimators: [ou]}
  - {models: [cir], estimators: [cir]}
  - {models: [well], estimators: [well]}
  - {models: [swing], estimators: [swing]}
