fields:
  - path: tier
    value: gold
