# One image for all four services. Build it from the project's folder: docker build -f services/Dockerfile .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
# The lock also holds the development tools. All are fetched and checked, and only what the services need is installed.
COPY requirements.lock ./
RUN pip wheel --no-cache-dir --no-deps --require-hashes --requirement requirements.lock --wheel-dir /wheels
COPY . .
# hadolint ignore=DL3013
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheels . \
    && python -m venv /opt/rootward \
    && /opt/rootward/bin/pip install --no-cache-dir --no-index --find-links /wheels \
        "rootward[gemini,postgres,temporal,tracing]"

FROM python:3.11-slim-bookworm
# The evidence service needs git 2.36, and bookworm has 2.39. Debian drops old builds, so a pin would break.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home rootward \
    && install --directory --owner rootward /data
# A mounted repository belongs to a user outside the container, and git would refuse it for that.
RUN git config --file /home/rootward/.gitconfig safe.directory '*'
COPY --from=build /opt/rootward /opt/rootward
COPY services/healthcheck.py /opt/rootward/healthcheck.py
ENV PATH=/opt/rootward/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    ROOTWARD_DATA_DIR=/data
USER 10001
WORKDIR /evidence
VOLUME /data
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s CMD ["python", "/opt/rootward/healthcheck.py"]
ENTRYPOINT ["rootward"]
CMD ["serve"]
