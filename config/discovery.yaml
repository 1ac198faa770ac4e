# The clean cases of PASTIS (Gerardos and Ronceray). Read `exact_selection` in the summary.
study: discovery
seed: 2025
replicates: 100

models:
  ou: # b = -Ax, where A is the identity plus nine entries of ±1, drawn once
    drift:
      - "-x1 - x3 + x5 + x8"
      - "-x2 - x8"
      - "-x3 - x6 + x10"
      - "-x4"
      - "-x5 - x8"
      - "-x6 - x9"
      - "-x7"
      - "-x8 - x7"
      - "-x9"
      - "-x10"
    diffusion: "sqrt(200)"
    simulator: ornstein_uhlenbeck
    domain: [-40, 40]
  lorenz:
    drift: ["10*(x3 - x1)", "x1*x3 - 7*x2/3", "28*x1 - x3 - x1*x2"]
    diffusion: "sqrt(200)"
    start: [1, 25, 1]
    burn_in: 10
    domain: [[-25, 25], [-5, 55], [-35, 35]]

noises:
  clean: {law: none}

schemes:
  ou_times: {delta: 0.01, T: [48, 78, 127, 207], block: 1}
  lorenz_times: {delta: 1e-4, T: [92, 132, 273, 1170], block: 10}

estimators:
  linear: {method: equation, degree: 1}
  quadratic: {method: equation, degree: 2}

grid:
  - {models: [ou], schemes: [ou_times], estimators: [linear]}
  - {models: [lorenz], schemes: [lorenz_times], estimators: [quadratic]}
