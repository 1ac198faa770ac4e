study: system
seed: 5
replicates: 4
models:
  well: {drift: "2*x - x**3", domain: [-2, 2]}
  plane: {drift: ["-x1 + sin(x2)", "-x2"], domain: [-2, 2]}
noises:
  none: {law: none}
  gaussian: {law: gaussian, sd: 0.2}
schemes:
  short: {delta: 0.01, N: 2e4, block: 2}
estimators:
  spline: {method: spline}
  likelihood: {method: likelihood}
  network: {method: network}
  fragile: {function: "fragile.py:fit"}
grid:
  - {models: [well], estimators: [spline, likelihood]}
  - {models: [plane], noises: [none], estimators: [spline, network, fragile]}
