apiVersion: v2
name: postgres
version: 1.0.0
description: Stands in for the database's chart in the tests.
