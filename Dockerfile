# The full image has a compiler: faust-streaming has no wheel for arm64.
FROM python:3.11-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY schemas schemas
COPY connectors connectors
COPY streams streams
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/gatecall && /opt/gatecall/bin/pip install --constraint constraints.txt .

FROM python:3.11-slim-bookworm
# A named volume takes its owner from the folder that it covers.
RUN groupadd --gid 10001 gatecall \
    && useradd --uid 10001 --gid 10001 --home-dir /data --shell /usr/sbin/nologin gatecall \
    && install --directory --owner 10001 --group 10001 --mode 0700 /data
COPY --from=build /opt/gatecall /opt/gatecall
ENV PATH=/opt/gatecall/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["gatecall"]
CMD ["run", "--config", "/etc/gatecall/gatecall.yaml", "--data-dir", "/data"]
