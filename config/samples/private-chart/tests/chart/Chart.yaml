apiVersion: v2
name: queue
version: 2.4.1
description: Stands in for the private chart in the tests.
