address:
  port: 5672
