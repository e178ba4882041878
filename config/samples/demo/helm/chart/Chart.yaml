apiVersion: v2
name: cache
version: 1.0.0
description: An address and a password for a cache.
