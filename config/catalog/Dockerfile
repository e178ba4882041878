# The catalog's image, built from a folder that holds catalog/. Unlike the Dockerfile that opm generates, this one
# runs nothing, so it builds for every platform without an emulator.
FROM quay.io/operator-framework/opm:v1.59.0
COPY catalog /configs
LABEL operators.operatorframework.io.index.configs.v1=/configs
ENTRYPOINT ["/bin/opm"]
CMD ["serve", "/configs"]
