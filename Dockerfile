# Any Debian-like image with Python 3.11 or newer will do. Pin it by digest in your own builds.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/topk
COPY requirements-image.txt /source/
RUN /opt/topk/bin/pip install --no-deps --only-binary :all: -r /source/requirements-image.txt
COPY . /source
RUN /opt/topk/bin/pip install --no-deps /source \
    && /opt/topk/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
COPY --from=build /opt/topk /opt/topk
ENV PATH=/opt/topk/bin:/usr/local/bin:/usr/bin:/bin \
    PYTHONDONTWRITEBYTECODE=1 \
    TOPK_HOST=0.0.0.0 \
    TOPK_LOG_FORMAT=json
# By number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 50051 8080
# No shell in between: the server is process 1 and receives SIGTERM itself.
ENTRYPOINT ["topk"]
CMD ["serve"]
